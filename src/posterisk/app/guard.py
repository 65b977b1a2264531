"""Middleware that checks each request's token, host and origin, and adds security headers."""

import logging
import traceback
from dataclasses import dataclass
from secrets import compare_digest
from typing import final

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, a browser would also withhold the origin of our own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_REFUSED = "Open the address that posterisk printed when it started. It is new each time."
_FAILED = "posterisk has a fault here, and its terminal says where. Your answers are kept."


@final
@dataclass(frozen=True)
class Guard:
    """The token goes in every URL, since a cookie would also be sent to other local ports."""

    app: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_answered = False

        async def with_headers(message: Message) -> None:
            nonlocal is_answered
            if message["type"] == "http.response.start":
                is_answered, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self.app if self._admits(Request(scope)) else PlainTextResponse(_REFUSED, 403)
        try:
            await answer(scope, receive, with_headers)
        except ClientDisconnect:
            await PlainTextResponse("", 400)(scope, receive, with_headers)
        except Exception as error:  # noqa: BLE001
            logging.getLogger("posterisk").error(without_values(error))
            if not is_answered:
                await PlainTextResponse(_FAILED, 500)(scope, receive, with_headers)

    def _admits(self, request: Request) -> bool:
        host, given = request.headers.get("host", ""), request.query_params.get("token", "")
        return (
            host.partition(":")[0] in _HOSTS
            and request.headers.get("origin") in (None, f"http://{host}")
            and compare_digest(given.encode(), self.token.encode())
        )


def without_values(error: BaseException) -> str:
    """Format a traceback without the error's message, which may quote a patient's cell."""
    return "".join([*traceback.format_tb(error.__traceback__), type(error).__name__])
