"""Neither server reports to OpenTelemetry, even on a machine that has set it up."""

import asyncio
from multiprocessing import get_context
from unittest.mock import MagicMock

import httpx
from fastapi import FastAPI
from opentelemetry import logs, metrics, trace

from posterisk.app import server
from posterisk.app.pages import AppContext
from posterisk.app.workspace import Workspace
from posterisk.service.app import create_app
from tests.scoring import examples

TOKEN = "sesame"


async def status_of(app, path):
    transport = httpx.ASGITransport(app)
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
        return (await client.get(path, params={"token": TOKEN})).status_code


def recordings(folder):
    """For each server: its answer's status, and every call that the providers got."""
    recorder = MagicMock()
    recorder.tracers.get_tracer().start_span.return_value = trace.INVALID_SPAN
    trace.set_tracer_provider(recorder.tracers)
    metrics.set_meter_provider(recorder.meters)
    logs.set_logger_provider(recorder.loggers)
    servers = {
        "plain": (FastAPI(), "/openapi.json"),
        "app": (server.create_app(AppContext(Workspace(folder), TOKEN, str)), "/assets/app.css"),
        "service": (create_app(examples.model(draws=1)), "/v1/model"),
    }
    found = {}
    for name, (app, path) in servers.items():
        recorder.reset_mock()
        found[name] = asyncio.run(status_of(app, path)), list(map(str, recorder.mock_calls))
    return found


def test_a_recorder_that_gets_the_token_from_a_plain_server_gets_nothing_from_ours(tmp_path):
    # A process can set its providers only once, so that is not done in this one.
    with get_context("spawn").Pool(1) as pool:
        found = pool.apply(recordings, [tmp_path])
    assert TOKEN in "".join(found["plain"][1])
    assert found["app"] == found["service"] == (200, [])
