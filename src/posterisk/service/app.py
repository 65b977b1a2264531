"""The HTTP service's routes, and who may use them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address
from secrets import compare_digest
from typing import Any, final

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.telemetry import TelemetryConfig
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from posterisk.core.version import __version__
from posterisk.core.wording import when
from posterisk.scoring.describing.statements import threshold_meaning
from posterisk.scoring.model import RiskModel
from posterisk.service import messages
from posterisk.service.calculator import render_calculator
from posterisk.service.example import example_request
from posterisk.service.messages import (
    MOST_BYTES,
    Refusal,
    RefusalResponse,
    ScoreRequest,
    ScoreResponse,
)
from posterisk.service.visit_requests import meaning_of_visits

# FastAPI would give each request's address and errors to any OpenTelemetry exporter that the
# machine has set up. The app's token is in every address, and an error may quote a patient.
NO_TELEMETRY = TelemetryConfig(tracing=False, metrics=False, logs=False, auto_configure=False)
_MOST_BYTES_WHEN_SMALL = 32 * 2**10
_PRIVATE = {"Cache-Control": "no-store"}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _admit(request: Request, token: str | None) -> None:
    if token:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not compare_digest(given.encode(), token.encode()):
            raise Refusal(401, "Send the service's bearer token.", "header", "Authorization")
        return
    # Any web page can point a name of its own at this machine, and then read the answers.
    host = request.headers.get("host", "")
    if not is_loopback(host[1:].partition("]")[0] if host[:1] == "[" else host.partition(":")[0]):
        raise Refusal(403, "Without a token, only localhost is answered.", "header", "Host")


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > MOST_BYTES:
                raise Refusal(413, f"Send at most {MOST_BYTES // 2**20} MiB at a time.", "body")
    except ClientDisconnect:
        raise Refusal(400, "The request ended early.", "body") from None
    return bytes(body)


@final
class _Queues:
    """All work on a request is done off the event loop, and quick work never waits for slow.

    Each queue has one thread, which bounds memory.
    """

    def __init__(self, model: RiskModel) -> None:
        self._model = model
        self._small, self._large, self._explained = (ThreadPoolExecutor(1) for _ in range(3))

    async def answer(self, body: bytes) -> JSONResponse:
        queue = self._small if len(body) <= _MOST_BYTES_WHEN_SMALL else self._large
        result = await asyncio.wrap_future(queue.submit(self._scored_if_plain, body))
        if isinstance(result, ScoreRequest):
            return await asyncio.wrap_future(self._explained.submit(self._scored, result))
        return result

    def _scored_if_plain(self, body: bytes) -> JSONResponse | ScoreRequest:
        request = messages.parse_request(body)
        return request if request.explain else self._scored(request)

    def _scored(self, request: ScoreRequest) -> JSONResponse:
        return JSONResponse(messages.answer(self._model, request), headers=_PRIVATE)


async def _refused(request: Request, error: Exception) -> JSONResponse:
    """Every failure in the one documented shape."""
    refusal, headers = Refusal(500, "The service failed. Its log says where."), None
    if isinstance(error, HTTPException):
        refusal, headers = Refusal(error.status_code, error.detail, "path"), error.headers
    elif isinstance(error, Refusal):
        refusal, headers = error, {"WWW-Authenticate": "Bearer"} if error.status == 401 else None
    response = RefusalResponse(detail=(refusal.reason,))
    return JSONResponse(response.model_dump(), refusal.status, headers)


def create_app(model: RiskModel, token: str | None = None) -> FastAPI:
    """The routes for one model. With a token, all but the health check ask for it."""
    # FastAPI's own documentation pages load scripts from the internet, so they are left out.
    app = FastAPI(
        title="posterisk",
        summary="Risk scores from one saved model. Research software, not a medical device.",
        description=model.about.caution
        + when(model.about.threshold_stands_in, f" {threshold_meaning(model.about)}"),
        version=__version__,
        openapi_url=None,
        telemetry=NO_TELEMETRY,
        exception_handlers=dict.fromkeys((Refusal, HTTPException, Exception), _refused),
    )
    calculator = render_calculator(model, example_request(model, token=bool(token))).encode()
    description, queues = messages.description(model), _Queues(model)

    async def admit(request: Request) -> None:
        _admit(request, token)

    documented = [Depends(HTTPBearer(auto_error=False))] if token else []
    guarded = APIRouter(dependencies=[Depends(admit), *documented])

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    body = {"application/json": {"schema": messages.request_schema(model)}}

    @guarded.post(
        "/v1/score",
        description="Score patients, in order. Give every column. "
        + when(model.schema.has_visits, f"{meaning_of_visits(model.schema)} ")
        + messages.meaning_of_null(model),
        response_model=ScoreResponse,
        responses={413: {"model": RefusalResponse}, 422: {"model": RefusalResponse}},
        openapi_extra={"requestBody": {"required": True, "content": body}},
    )
    async def score(request: Request) -> JSONResponse:
        try:
            return await queues.answer(await _body(request))
        except asyncio.CancelledError:
            raise Refusal(503, "The service is stopping.") from None

    @guarded.head("/v1/model", include_in_schema=False)
    @guarded.get("/v1/model")
    async def describe_model() -> dict[str, Any]:
        """The study's conclusion, the outcome, the columns, the threshold and the referral rule."""
        return description

    @guarded.head("/openapi.json", include_in_schema=False)
    @guarded.get("/openapi.json", include_in_schema=False)
    async def openapi() -> JSONResponse:
        return JSONResponse(app.openapi())

    @guarded.head("/", include_in_schema=False)
    @guarded.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(calculator)

    app.include_router(guarded)
    return app
