"""A ticket carries its own row, signed. So giving one touches neither the disk nor memory, and it outlives a crash."""

import hmac
import itertools
import os
import time
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from pydantic_core import from_json, to_json

from nearkin.apps.server.refusal import Refusal

SEAL = 16  # bytes
LONGEST_UNPACKED = 2_048


@dataclass(frozen=True)
class Ticket:
    key: str  # no two tickets share one
    is_expired: bool
    about: dict[str, Any]


class Tickets:
    def __init__(self, secret: bytes, model: str, seconds: float) -> None:
        self._signer = blake2b(f"{model}\0".encode(), key=secret, digest_size=SEAL)
        self._seconds = seconds
        self._serials = itertools.count(int.from_bytes(os.urandom(7)))

    def issued(self, about: dict[str, Any]) -> str:
        content = to_json([int((time.time() + self._seconds) * 1000), next(self._serials), about])
        if len(content) > LONGEST_UNPACKED:
            content = zlib.compress(content, 1)
        return urlsafe_b64encode(self._seal(content) + content).rstrip(b"=").decode()

    def read(self, ticket: str) -> Ticket:
        try:
            sealed = urlsafe_b64decode(ticket + "==")
        except ValueError:
            sealed = b""
        seal, content = sealed[:SEAL], sealed[SEAL:]
        if not hmac.compare_digest(seal, self._seal(content)):
            raise Refusal(422, "ticket", "This model did not give it; send one that came with its prediction, whole.")
        expiry, _, about = from_json(content if content.startswith(b"[") else zlib.decompress(content))
        return Ticket(f"ticket {seal.hex()}", expiry < time.time() * 1000, about)

    def _seal(self, content: bytes) -> bytes:
        signer = self._signer.copy()
        signer.update(content)
        return signer.digest()
