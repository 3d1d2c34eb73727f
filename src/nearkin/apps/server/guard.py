"""Who may ask. A web page elsewhere must not reach a server on loopback, even through a name that resolves to it."""

import hmac
import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass

from nearkin.apps.server.refusal import Refusal
from nearkin.errors import InputError

SHORTEST_TOKEN = 16
OPEN_PATHS = ("/", "/page.js", "/health", "/docs", "/openapi.json")  # these show no model


@dataclass(frozen=True)
class Guard:
    address: str = "127.0.0.1"
    token: str | None = None
    names: tuple[str, ...] = ()  # other hosts that it may be called by, in lower case

    def __post_init__(self) -> None:
        if self.token is None and not is_loopback(self.address):
            raise InputError(f"{self.address} can be reached from elsewhere; set NEARKIN_TOKEN, or give --token-file.")
        if self.token is not None and (len(self.token) < SHORTEST_TOKEN or not self.token.isascii()):
            raise InputError(f"The token is too weak; give {SHORTEST_TOKEN} or more ASCII characters.")

    def check(self, path: str, headers: Mapping[bytes, bytes]) -> None:
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if not self._is_ours(_without_port(host)):
            raise Refusal(403, "Host", "This server does not go by that name; start it with --allow-host NAME.")
        if (origin := headers.get(b"origin")) is not None:
            scheme, _, place = origin.decode("latin-1").lower().partition("://")
            if scheme not in ("http", "https") or (place != host and place not in self.names):
                raise Refusal(403, "Origin", "Pages from elsewhere may not call this server; call it from your own.")
        if self.token is not None and path not in OPEN_PATHS and not path.startswith("/docs/"):
            scheme_given, _, given = headers.get(b"authorization", b"").partition(b" ")
            if not hmac.compare_digest(given, self.token.encode()) or scheme_given.lower() != b"bearer":
                raise Refusal(401, "Authorization", "The token is missing or wrong; send 'Bearer TOKEN'.")

    def _is_ours(self, name: str) -> bool:
        """Beyond loopback any numeric address passes, since nobody can make one stand for another machine."""
        if name in ("127.0.0.1", "localhost", "::1", self.address.lower()) or name in self.names:
            return True
        return not is_loopback(self.address) and _numeric(name) is not None


def is_loopback(address: str) -> bool:
    return address == "localhost" or ((numeric := _numeric(address)) is not None and numeric.is_loopback)


def _numeric(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _without_port(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return (name if colon and port.isdecimal() else host).removeprefix("[").removesuffix("]")
