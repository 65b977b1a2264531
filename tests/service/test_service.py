import json
import os
import re
import shlex
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pandas as pd
import pytest
import uvicorn

from posterisk import PosteriskError
from posterisk.service import messages
from posterisk.service.app import create_app
from posterisk.service.calculator import render_calculator
from posterisk.service.example import example_request
from posterisk.service.messages import MOST_BYTES
from posterisk.service.server import serve
from tests.scoring import examples
from tests.service.pages import enter, with_joint

MODEL = examples.model()
VALUES = examples.cohort(rows=30, seed=1)[1]
TABLE = examples.table(MODEL.schema, VALUES)
PATIENTS = json.loads(TABLE.to_json(orient="records"))
FIRST = PATIENTS[0]
ONE = json.dumps({"patients": [FIRST]}).encode()
SCRIPT = "import posterisk, posterisk.service.server as s; s.serve(posterisk.load('m'), port=0)"
NEVER = 120  # seconds after which a wait counts as a hang


@contextmanager
def started(folder, model, token=""):
    """The real service's process and its port, on loopback."""
    model.save(folder / "m")
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT],
        cwd=folder,
        env=os.environ | {"POSTERISK_TOKEN": token},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as server:
        try:
            yield server, int(re.search(r"http://127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
        finally:
            server.kill()


def client_of(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=NEVER)


@contextmanager
def running(folder, model, token=""):
    """Whatever the service is sent, it must log nothing but its address."""
    with started(folder, model, token) as (server, port):
        with client_of(port) as client:
            yield client
        server.terminate()
        assert server.stdout.read() == ""


@pytest.fixture
def in_process():
    """A client of a service in a thread, whose work a test can replace."""
    server = uvicorn.Server(uvicorn.Config(create_app(MODEL), log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        with client_of(listener.getsockname()[1]) as client:
            thread.submit(server.run, [listener])
            yield client
        server.should_exit = True


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with running(tmp_path_factory.mktemp("service"), MODEL) as client:
        yield client


@pytest.mark.parametrize(("rows", "explain"), [(1, False), (30, False), (2, True)])
def test_scores_are_those_of_the_python_api(client, rows, explain):
    response = client.post("/v1/score", json={"patients": PATIENTS[:rows], "explain": explain})
    assert list(response.json()) == ["patients"]
    found = pd.DataFrame(response.json()["patients"])
    pd.testing.assert_frame_equal(found, MODEL.score(TABLE[:rows], explain), rtol=1e-12)


def test_odd_values_are_flagged_and_a_shifted_batch_has_a_finding(client):
    patients = [patient | {"height": 1.7, "stage": "V", "other": 1} for patient in PATIENTS]
    answer = client.post("/v1/score?height=1.7", json={"patients": patients}).json()
    assert re.fullmatch("stage: .*'V'.*height: far below.*", answer["patients"][0]["flags"])
    assert answer["findings"][0]["columns"] == ["height"]


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (b"", 422, "JSON"),
        (b'{"patients": [secret', 422, "JSON"),
        (b"\xff\xfe", 422, "JSON"),
        (b'{"patients": [{"height": ' + b"[" * 5000, 422, "JSON"),
        ([FIRST], 422, "object"),
        ({}, 422, "patients"),
        ({"patients": []}, 422, "patients"),
        ({"patients": ["secret"]}, 422, '"patients",0'),
        ({"patients": [FIRST], "explain": "secret"}, 422, "explain"),
        ({"patients": [FIRST], "explian": True}, 422, "explian"),
        ({"patients": [FIRST, {"height": 170}]}, 422, "Patient 2 lacks.*weight"),
        ({"patients": [FIRST, FIRST | {"weight": "secret"}]}, 422, '1,"weight"'),
        ({"patients": [FIRST | {"weight": ["secret"]}]}, 422, '0,"weight"'),
        ({"patients": [FIRST | {"weight": float("inf")}]}, 422, '0,"weight"'),
        ({"patients": [FIRST | {"weight": 10**400}]}, 422, '0,"weight"'),
        (ONE.replace(b'"weight"', b'"weight": "secret", "weight"'), 422, '0,"weight".*once'),
        (ONE.replace(b'"weight"', b'"\\u0077eight": 1, "weight"'), 422, '0,"weight".*once'),
        (b'{"patients": [{}], ' + ONE[1:], 422, '"patients".*once'),
        ({"patients": [FIRST | {"WEIGHT": "secret"}]}, 422, "(?i)weight"),
        ({"patients": [FIRST], "horizon": 5}, 422, '"horizon".*has no time'),
        ({"patients": [FIRST] * 1001}, 413, "1,000 patients"),
        ({"patients": [FIRST] * 101, "explain": True}, 413, "100 patients"),
        ({"patients": [FIRST | {"other": [[]] * 100_000}]}, 413, "lists and objects"),
        (b" " * (MOST_BYTES + 1), 413, "4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_the_field_and_repeats_no_value(client, body, status, named):
    response = client.post(
        "/v1/score", content=body if isinstance(body, bytes) else json.dumps(body)
    )
    assert response.status_code == status
    assert re.search(named, response.text)
    assert "secret" not in response.text


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [("GET", "/v2/secret", 404), ("GET", "/v1/score", 405), ("POST", "/health", 405)],
)
def test_a_wrong_address_is_refused_in_the_documented_shape(client, method, path, status):
    response = client.request(method, path)
    assert response.status_code == status
    assert response.json() == {"detail": [{"loc": ["path"], "msg": response.reason_phrase}]}
    assert ("allow" in response.headers) == (status == 405)


def test_a_fault_of_ours_has_the_documented_shape(in_process, monkeypatch):
    monkeypatch.setattr(messages, "answer", lambda *_: {}["secret"])
    response = in_process.post("/v1/score", content=ONE)
    assert (response.status_code, list(response.json()["detail"][0])) == (500, ["loc", "msg"])
    assert "secret" not in response.text


@pytest.mark.parametrize("path", ["/health", "/", "/v1/model", "/openapi.json"])
def test_head_is_get_without_the_body(client, path):
    head = client.head(path)
    assert (head.status_code, head.content) == (200, b"")
    assert int(head.headers["content-length"]) == len(client.get(path).content)


SLOW = {
    "small": {"patients": [FIRST | {"slow": 1}]},
    "many keys": {"patients": [FIRST | {"slow": 1} | {f"k{n}": [] for n in range(10_000)}]},
    "explained": {"patients": [FIRST | {"slow": 1}], "explain": True},
}


@pytest.mark.parametrize(
    ("kind", "step", "meanwhile"),
    [
        ("small", "parse_request", ()),
        ("small", "answer", ()),
        ("many keys", "parse_request", (1,)),
        ("many keys", "answer", (1,)),
        ("explained", "answer", (1, 1000)),
    ],
)
def test_slow_requests_hold_up_neither_health_nor_quicker_ones(
    in_process, monkeypatch, kind, step, meanwhile
):
    begun, released, work = threading.Event(), threading.Event(), getattr(messages, step)

    def held(*arguments):
        if "slow" in repr(arguments[-1]):
            begun.set()
            assert released.wait(NEVER)
        return work(*arguments)

    monkeypatch.setattr(messages, step, held)
    with ThreadPoolExecutor(2) as callers:
        slow = [callers.submit(in_process.post, "/v1/score", json=SLOW[kind]) for _ in range(2)]
        assert begun.wait(NEVER)
        assert in_process.get("/health").is_success
        for rows in meanwhile:
            assert in_process.post("/v1/score", json={"patients": [FIRST] * rows}).is_success
        released.set()
    assert [each.result().status_code for each in slow] == [200, 200]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_stalled_upload_does_not_keep_the_service_from_stopping(tmp_path):
    with (
        started(tmp_path, MODEL) as (server, port),
        socket.create_connection(("127.0.0.1", port), NEVER) as upload,
    ):
        upload.sendall(
            b"POST /v1/score HTTP/1.1\r\nHost: localhost\r\n"
            b"Content-Length: 100\r\nExpect: 100-continue\r\n\r\n"
        )
        assert b"100 Continue" in upload.recv(1024)
        server.terminate()
        assert "Traceback" not in server.communicate(timeout=NEVER)[0]
        assert upload.recv(1024).startswith(b"HTTP/1.1 503")


def test_the_model_is_described_and_the_calculator_is_served(client):
    described = client.get("/v1/model").json()
    assert (described["threshold"], described["outcome"]["event"]) == (0.15, "yes")
    assert described["columns"][3]["levels"] == ["female", "male"]
    operation = client.get("/openapi.json").json()["paths"]["/v1/score"]["post"]
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    assert schema["properties"]["patients"]["items"]["required"] == list(TABLE)[1:]
    assert "$ref" not in json.dumps(schema)
    assert client.get("/").text == render_calculator(MODEL, example_request(MODEL, token=False))


@pytest.mark.parametrize(
    ("model", "said", "is_drawn"),
    [
        (MODEL, "reads a null as not measured", False),
        (with_joint(MODEL), "a null means not measured", False),
        (with_joint(MODEL).with_blanks("unknown"), "A null is an unknown value", True),
    ],
)
def test_the_description_of_null_is_how_it_is_scored(model, said, is_drawn):
    assert said in create_app(model).openapi()["paths"]["/v1/score"]["post"]["description"]
    body = json.dumps({"patients": [FIRST | {"marker": None, "stage": "I"}]}).encode()
    (score,) = messages.answer(model, messages.parse_request(body))["patients"]
    coded = VALUES[:1].copy()
    coded[0, [2, 5]] = float("nan"), 0
    as_not_measured = model.posterior.risk_draws(coded).mean()
    assert (score["risk"] != pytest.approx(as_not_measured)) == is_drawn


@pytest.mark.skipif(os.name != "posix", reason="it reads the request as a POSIX shell does")
def test_the_served_page_gives_a_request_that_returns_the_examples_risk(tmp_path, chromium):
    with running(tmp_path, with_joint(MODEL)) as client:
        page = chromium.new_page()
        page.goto(str(client.base_url))
        page.click("#example")
        program, address, option, body = shlex.split(page.inner_text("#request"))
        assert (program, option) == ("curl", "-d")
        (score,) = client.post(address, content=body).json()["patients"]
        assert score["risk"] == pytest.approx(enter(page)["risk"], abs=1e-9)
        for link in page.locator("#api a").all():
            assert client.get(link.get_attribute("href")).status_code == 200
    assert "$POSTERISK_TOKEN" in example_request(MODEL, token=True)


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:1", 200), ("[::1]:1", 200), ("a.test", 403)]
)
def test_without_a_token_only_local_names_are_answered(client, host, status):
    assert client.get("/v1/model", headers={"Host": host}).status_code == status


def test_a_time_to_event_is_scored_by_the_horizon_that_is_asked_for(tmp_path):
    model = examples.timed_model()
    with running(tmp_path, model) as client:

        def post(**fields):
            return client.post("/v1/score", content=json.dumps({"patients": PATIENTS, **fields}))

        for asked, horizon in (({"horizon": 7.5}, 7.5), ({}, 5), ({"horizon": None}, 5)):
            answer = post(**asked).json()
            assert (answer["horizon"], answer["time_unit"]) == (horizon, "years")
            risks = model.posterior.at(horizon).risk_draws(VALUES).mean(axis=0)
            assert [each["risk"] for each in answer["patients"]] == pytest.approx(risks)
            codes = [finding["code"] for finding in answer["findings"]]
            assert ("other-horizon" in codes) == (horizon != 5)
        for wrong in (0, -1, 10.01, float("nan"), float("inf"), True, "5", [5]):
            refused = post(horizon=wrong)
            assert refused.status_code == 422
            assert refused.json()["detail"][0]["loc"] == ["body", "horizon"]
        assert "up to 10 years." in post(horizon=11).text
        described = client.get("/v1/model").json()
        times = [described[name] for name in ("horizon", "horizons", "time_unit", "competing")]
        assert times == [5, [5, 10], "years", ["died"]]
        assert '"maximum":10.0' in client.get("/openapi.json").text


def test_a_token_guards_everything_but_health(tmp_path):
    with running(tmp_path, examples.model(draws=1), token="sesame") as client:
        assert client.get("/health").json() == {"status": "ok"}
        for given in (b"", b"Bearer wrong", b"Basic sesame", b"Bearer \xe9"):
            client.headers = {b"Authorization": given}
            refused = [client.get(path) for path in ("/", "/v1/model", "/openapi.json")]
            refused.append(client.head("/v1/model"))
            assert {r.status_code for r in (*refused, client.post("/v1/score"))} == {401}
        client.headers = {"Authorization": "Bearer sesame"}
        answer = client.post("/v1/score", json={"patients": [FIRST]}).json()
    assert answer["patients"][0]["low"] is None
    assert answer["findings"][0]["code"] == "no-limits"


def test_another_address_needs_a_token_before_anything_listens(monkeypatch):
    monkeypatch.delenv("POSTERISK_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It listened."))
    with pytest.raises(PosteriskError, match="POSTERISK_TOKEN"):
        serve(MODEL, host="0.0.0.0")


def test_a_busy_port_is_a_plain_error():
    with (
        socket.create_server(("127.0.0.1", 0)) as busy,
        pytest.raises(PosteriskError, match="Choose another port"),
    ):
        serve(MODEL, port=busy.getsockname()[1])
