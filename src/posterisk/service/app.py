"""The HTTP service's routes, and who may use them."""

import asyncio
from ipaddress import ip_address
from secrets import compare_digest
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect

from posterisk import __version__
from posterisk.scoring.model import RiskModel
from posterisk.service import messages
from posterisk.service.calculator import render_calculator
from posterisk.service.messages import MOST_BYTES, Refusal, RefusalResponse, ScoreResponse

# Up to here, handing work to a thread costs more than doing it.
_MOST_PATIENTS_INLINE = 16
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


def create_app(model: RiskModel, token: str | None = None) -> FastAPI:
    """The routes for one model. With a token, all but the health check ask for it."""
    # FastAPI's own documentation pages load scripts from the internet, so they are left out.
    app = FastAPI(
        title="posterisk",
        summary="Risk scores from one saved model. Research software, not a medical device.",
        version=__version__,
        openapi_url=None,
    )
    calculator, description = render_calculator(model).encode(), messages.description(model)
    # One large batch at a time bounds memory, and leaves a core for the small ones.
    turn = asyncio.Lock()

    async def admit(request: Request) -> None:
        _admit(request, token)

    documented = [Depends(HTTPBearer(auto_error=False))] if token else []
    guarded = APIRouter(dependencies=[Depends(admit), *documented])

    @app.exception_handler(Refusal)
    async def refuse(request: Request, refusal: Refusal) -> JSONResponse:
        headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
        response = RefusalResponse(detail=(refusal.reason,))
        return JSONResponse(response.model_dump(), refusal.status, headers)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    body = {"application/json": {"schema": messages.request_schema(model)}}

    @guarded.post(
        "/v1/score",
        response_model=ScoreResponse,
        responses={413: {"model": RefusalResponse}, 422: {"model": RefusalResponse}},
        openapi_extra={"requestBody": {"required": True, "content": body}},
    )
    async def score(request: Request) -> JSONResponse:
        """Score patients, in order. Give every column, with null for an unknown value."""
        asked = messages.parse_request(await _body(request))
        if len(asked.patients) <= _MOST_PATIENTS_INLINE and not asked.explain:
            return JSONResponse(messages.answer(model, asked), headers=_PRIVATE)
        async with turn:
            answer = await run_in_threadpool(messages.answer, model, asked)
        return JSONResponse(answer, headers=_PRIVATE)

    @guarded.get("/v1/model")
    async def describe_model() -> dict[str, Any]:
        """The outcome, the columns to send, the threshold and the referral rule."""
        return description

    @guarded.get("/openapi.json", include_in_schema=False)
    async def openapi() -> JSONResponse:
        return JSONResponse(app.openapi())

    @guarded.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(calculator)

    app.include_router(guarded)
    return app
