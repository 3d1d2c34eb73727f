"""What every request passes first: the guard, the limit on bodies, and a short cut for questions. Plain ASGI."""

import time
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json, to_json
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nearkin.apps.server.guard import Guard
from nearkin.apps.server.messages import MOST_BYTES, QUESTIONS, Question
from nearkin.apps.server.metrics import Metrics
from nearkin.apps.server.refusal import Refusal
from nearkin.apps.server.service import Service

JSON = (b"content-type", b"application/json")
NO_SNIFFING = (b"x-content-type-options", b"nosniff")


def as_json(reply: Any) -> bytes:
    return to_json(reply, inf_nan_mode="null", bytes_mode="base64", fallback=str)


@dataclass(frozen=True)
class Front:
    api: ASGIApp
    service: Service
    guard: Guard
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.api(scope, receive, send)
        began, status, headers = time.perf_counter(), 499, dict(scope["headers"])
        name, _, route = scope["path"].removeprefix("/models/").partition("/")

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], NO_SNIFFING]
            await send(message)

        try:
            self.guard.check(scope["path"], headers)
            body = await _body(receive, headers, MOST_BYTES * (2 if route == "feedback" else 1))  # it holds a ticket
            if route in QUESTIONS and scope["method"] == "POST" and (asked := _well_formed(route, body)):
                reply = as_json(await self.service.answer(name, route, asked, len(body)))
                status, own = 200, [JSON, NO_SNIFFING, (b"content-length", b"%d" % len(reply))]
                await send({"type": "http.response.start", "status": 200, "headers": own})
                await send({"type": "http.response.body", "body": reply})
            else:
                await self._passed_on(scope, body, receive, sending)
        except Refusal as refusal:
            await refusal.response()(scope, receive, sending)
        except ClientDisconnect:
            pass
        served = self.service.models.get(name)
        labels = (name, route if route in served.routes else "other") if served else ("", "other")
        return self.metrics.series(*labels, status).observe(time.perf_counter() - began)

    async def _passed_on(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """A body is JSON whatever it is called; and strictly so, though Python would take NaN, or half a character."""
        try:
            from_json(body or b"0", allow_inf_nan=False)
        except ValueError as error:
            raise Refusal(400, "body", f"It is not JSON ({error}); send an object, in UTF-8.") from None
        unread = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        await self.api({**scope, "headers": [JSON, *scope["headers"]]}, again, send)


def _well_formed(route: str, body: bytes) -> Question | None:
    """FastAPI's routing costs more than most answers do, so it is left only the mistakes to explain."""
    try:
        return QUESTIONS[route].model_validate_json(body)
    except ValidationError:
        return None


async def _body(receive: Receive, headers: dict[bytes, bytes], most: int) -> bytes:
    parts, size = [], 0
    while max(size, int(headers.get(b"content-length", 0))) <= most:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        parts.append(message["body"])
        size += len(message["body"])
        if size <= most and not message.get("more_body"):
            return b"".join(parts)
    raise Refusal(413, "body", f"It is over {most:,} bytes; send fewer rows at a time.")
