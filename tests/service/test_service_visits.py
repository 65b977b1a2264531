"""The service takes a patient's visits."""

import json
import shlex

import pytest

from posterisk.service.example import example_request
from posterisk.service.messages import Refusal, answer, parse_request
from tests.service.test_service import running
from tests.service.visits import CLOCKS, HISTORY, known_risks, model_of, records

VISITS = records(HISTORY)
ELAPSED = "days_since_first_visit"


def scored(clock, visits, **more):
    body = json.dumps({"patients": visits, "blanks": "unknown", **more}).encode()
    return answer(model_of(clock), parse_request(body))["patients"]


def risks(clock, visits):
    return [each["risk"] for each in scored(clock, visits)]


def without(name, visits=VISITS):
    return [{key: x for key, x in each.items() if key != name} for each in visits]


@pytest.mark.parametrize("clock", CLOCKS)
def test_each_visit_gets_the_risk_of_what_was_known_by_then(clock):
    expected, other = known_risks(model_of(clock)), VISITS[1] | {"patient": "B", "marker": 9}
    assert risks(clock, [other, *VISITS[::-1]])[:0:-1] == pytest.approx(expected, abs=1e-9)
    assert risks(clock, VISITS[:3]) == pytest.approx(expected[:3], abs=1e-9)


@pytest.mark.parametrize("clock", ["days", "dates"])
def test_an_explanation_is_of_the_values_carried_forward(clock):
    visit = scored(clock, VISITS, explain=True)[2]
    parts = sum(x for name, x in visit.items() if name.startswith("shap:"))
    assert visit["baseline"] + parts == pytest.approx(known_risks(model_of(clock))[2], abs=1e-6)
    assert "from an earlier visit: marker and sex" in visit["notes"]


@pytest.mark.parametrize("clock", ["days", "dates"])
def test_without_an_id_each_record_stands_alone(clock):
    alone = [each | {ELAPSED: each["day"]} for each in without("patient")]
    together = risks(clock, alone)
    assert together == pytest.approx([risks(clock, [each])[0] for each in alone], abs=1e-12)
    assert together[2] != pytest.approx(known_risks(model_of(clock))[2])


def test_dates_count_on_from_the_days_that_a_record_gives():
    later = [VISITS[1] | {ELAPSED: 152, "sex": "M"}, *VISITS[2:]]
    assert risks("dates", later) == pytest.approx(known_risks(model_of("dates"))[1:], abs=1e-9)


@pytest.mark.parametrize(
    ("clock", "change", "field", "said"),
    [
        ("days", {"marker": "secret"}, "marker", "Give a number, or null."),
        ("dropped", {"day": "secret"}, "day", "Give a number, or null."),
        ("dates", {"seen": "secret"}, "seen", "Give a date (YYYY-MM-DD), or null."),
        ("dates", {"seen": "03/04/2020"}, "seen", "Give a date (YYYY-MM-DD), or null."),
        ("dates", {"seen": ["secret"]}, "seen", "Give a number, text or null."),
        ("dates", {"seen": None}, ELAPSED, "Give this, or else `patient` and `seen`"),
        ("dates", {"patient": None}, ELAPSED, "Give this, or else `patient` and `seen`"),
    ],
)
def test_a_wrong_value_is_refused_where_it_was_sent(clock, change, field, said):
    with pytest.raises(Refusal) as refused:
        scored(clock, [VISITS[2], VISITS[1] | change])
    assert refused.value.status == 422
    assert refused.value.reason.loc == ("body", "patients", 1, field)
    assert refused.value.reason.msg.startswith(said)


@pytest.mark.parametrize("clock", ["days", "dates", "dropped", "age-from-dates"])
def test_the_example_request_has_two_visits_of_one_patient(clock, monkeypatch):
    monkeypatch.setattr("posterisk.core.shell.users_shell", lambda: "posix")
    body = json.loads(shlex.split(example_request(model_of(clock), token=False))[-1])
    first, second = scored(clock, body["patients"])
    assert first["patient"] == second["patient"]
    assert "from an earlier visit" in second["notes"]


def test_the_service_says_how_to_send_visits(tmp_path):
    with running(tmp_path, model := model_of("dates")) as client:
        visits = client.get("/v1/model").json()["visits"]
        route = client.get("/openapi.json").json()["paths"]["/v1/score"]["post"]
        reply = client.post("/v1/score", json={"patients": VISITS, "blanks": "unknown"}).json()
    assert (visits["id"], visits["time"], visits["worked_out"]) == ("patient", "seen", [ELAPSED])
    assert visits["how_to_send"] in route["description"]
    schema = route["requestBody"]["content"]["application/json"]["schema"]
    item = schema["properties"]["patients"]["items"]
    assert {*item["properties"]} - {*item["required"]} == {"patient", "seen", ELAPSED}
    assert item["properties"]["seen"]["format"] == "date"
    assert [each["risk"] for each in reply["patients"]] == pytest.approx(known_risks(model))
    assert [each["seen"] for each in reply["patients"]] == [*HISTORY.seen]
