"""The service's requests and responses, and their OpenAPI schemas."""

import json
from collections import Counter
from functools import cache
from typing import Annotated, Any, Literal, final

from numpy.typing import NDArray
from pydantic import ConfigDict, Field, ValidationError

from posterisk.cohort.cohort import Patients
from posterisk.cohort.loading.patients import code_records
from posterisk.cohort.loading.scored_visits import visit_columns
from posterisk.cohort.schema import Column, Schema
from posterisk.cohort.visits import ELAPSED
from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding
from posterisk.core.records import Record
from posterisk.core.wording import duration, listed, when
from posterisk.scoring.describing.notes import treatment_notes
from posterisk.scoring.describing.timeline import only_horizons
from posterisk.scoring.missing.unknown import Blanks
from posterisk.scoring.model import RiskModel
from posterisk.service.visit_requests import (
    counts_days,
    meaning_of_visits,
    visit_faults,
    visits_description,
)
from posterisk.tables.cells import name_key

MOST_BYTES = 4 * 2**20
MOST_PATIENTS = 1000
MOST_EXPLAINED = 100
# The parser holds the interpreter lock, and 4 MiB of empty lists would take it seconds.
_MOST_BRACKETS = 100_000


@final
class RefusalReason(Record):
    loc: tuple[str | int, ...]
    msg: str


@final
class Refusal(Exception):
    """A request that cannot be answered. It names fields, and never repeats a value."""

    def __init__(self, status: int, message: str, *field: str | int) -> None:
        self.status, self.reason = status, RefusalReason(loc=field, msg=message)


@final
class RefusalResponse(Record):
    detail: tuple[RefusalReason, ...]


@final
class ScoreRequest(Record):
    # pydantic holds the interpreter lock while it lists faults, and a body can have a million. The
    # list stops at its first, and `parse_request` refuses the first unknown key.
    model_config = ConfigDict(strict=True, extra="allow")

    patients: Annotated[list[dict[str, Any]], Field(min_length=1, fail_fast=True)]
    explain: bool = False
    horizon: float | None = Field(None, description="The time by which to give the risk.")
    blanks: Blanks | None = Field(
        None,
        description="With `unknown`, every null is an unknown value. With `learned`, a null is "
        "read as not measured wherever the model learned that state.",
    )


@final
class Score(Record):
    """The columns of `posterisk score`. What the model cannot estimate is null.

    A model with a competing event adds `competing_risk`. A randomised trial's adds `risk:ARM` for
    each arm, and `benefit:ARM`, `benefit_low:ARM` and `benefit_high:ARM` for each but the control.
    """

    model_config = ConfigDict(extra="allow")

    risk: float | None = Field(description="Null if an equation lacks a value; see `flags`.")
    low: float | None
    high: float | None
    epistemic: float | None
    aleatoric: float | None
    p_above_threshold: float | None
    decision: Literal["positive", "negative", "refer"] | None
    decision_if_forced: Literal["positive", "negative"] | None
    flags: str
    measure_next: str
    notes: str


@final
class ScoreResponse(Record):
    patients: tuple[Score, ...]
    horizon: float | None = Field(None, description="The time of the risks; absent without one.")
    time_unit: str | None = None
    findings: tuple[Finding, ...] = Field((), description="About the batch; absent when none.")


def _column_schema(column: Column) -> dict[str, Any]:
    words = column.words
    names = "; ".join(f"{code} = {name}" for code, name in words.levels.items())
    fields = {
        "title": column.label or column.name,
        "description": names or words.unit or column.unit,
        "type": ["string"] * bool(column.levels or names or column.dates) + ["number", "null"],
        "format": column.dates and "date",
        "examples": column.levels or None,
        "minimum": words.low,
        "maximum": words.high,
    }
    return {name: value for name, value in fields.items() if value is not None}


def meaning_of_null(model: RiskModel) -> str:
    """How this model reads a null, and how a caller asks for the other reading."""
    if model.profile.limits:
        return (
            "This model cannot allow for an unknown value. A patient with a null where it needs "
            "a value gets a null risk, and `flags` names the column."
        )
    if model.joint is None:
        return (
            "This model cannot draw unknown values. It reads a null as not measured, which can "
            "itself move the risk, and the interval does not widen."
        )
    if not model.states:
        return "A null is an unknown value, which widens the interval."
    return (
        "For the predictors that `/v1/model` lists under `not_measured`, a null means not measured "
        "for the same reasons as in development, which can itself move the risk. Any other null is "
        'an unknown value. Add `"blanks": "unknown"` to make every null an unknown value. A '
        "decision that would differ then is `refer`, and its `flags` say so."
    )


def _visit_schema(schema: Schema, columns: dict[str, Any]) -> dict[str, Any]:
    """The id and the time of a visit are optional, unless the model reads them."""
    patient = {"title": "Patient id", "type": ["string", "number", "null"]}
    times = {column.name: _column_schema(column) for column in visit_columns(schema)}
    return {
        "description": meaning_of_visits(schema),
        "properties": {str(schema.id): patient} | times | columns,
        "required": [name for name in columns if not (name == ELAPSED and counts_days(schema))],
    }


def request_schema(model: RiskModel) -> dict[str, Any]:
    """The JSON Schema of a request, with this model's columns."""
    columns = {each.name: _column_schema(each) for each in model.schema.for_new_patients.columns}
    patient = {"type": "object", "properties": columns, "required": list(columns)}
    if model.schema.has_visits:
        patient |= _visit_schema(model.schema, columns)
    schema = ScoreRequest.model_json_schema()
    schema["properties"]["patients"] |= {"items": patient, "maxItems": MOST_PATIENTS}
    if times := only_horizons(model):
        schema["properties"]["horizon"] |= {"enum": [*times, None]}
    elif last := model.last_horizon:
        schema["properties"]["horizon"] |= {"exclusiveMinimum": 0, "maximum": last}
    else:
        del schema["properties"]["horizon"]
    return schema | {"additionalProperties": False}


def parse_request(body: bytes) -> ScoreRequest:
    """The request, or a `Refusal` if it is malformed or too large."""
    if body.count(b"[") + body.count(b"{") > _MOST_BRACKETS:
        raise Refusal(413, f"Send at most {_MOST_BRACKETS:,} lists and objects at a time.", "body")
    try:
        request = ScoreRequest.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(422, first["msg"], "body", *first["loc"][:3]) from None
    if request.model_extra:
        raise Refusal(422, "There is no such field.", "body", next(iter(request.model_extra)))
    most = MOST_EXPLAINED if request.explain else MOST_PATIENTS
    if len(request.patients) > most:
        kind = " with `explain`" if request.explain else ""
        raise Refusal(413, f"Send at most {most:,} patients at a time{kind}.", "body", "patients")
    # pydantic keeps the last value of a repeated key, so the keys are read again as they came.
    fields = json.loads(body, object_pairs_hook=list)
    _refuse_repeats(fields, "body")
    for row, patient in enumerate(dict(fields)["patients"]):
        _refuse_repeats(patient, "body", "patients", row)
    return request


def _refuse_repeats(pairs: list[tuple[str, object]], *place: str | int) -> None:
    for name, times in Counter(name for name, _ in pairs).items():
        if times > 1:
            raise Refusal(422, "Give this key only once.", *place, name)


def _patients(schema: Schema, request: ScoreRequest) -> Patients:
    """Odd values are flagged as in a file, but a wrong type is a fault in the calling program."""
    columns = {each.name: each for each in (*visit_columns(schema), *schema.columns)}
    read = cache(lambda: {*map(name_key, columns), name_key(schema.id or "")})
    for row, patient in enumerate(request.patients):
        for name, value in patient.items():
            if isinstance(value, list | dict) and name_key(name) in read():
                raise Refusal(422, "Give a number, text or null.", "body", "patients", row, name)
        for name, said in visit_faults(schema, patient):
            raise Refusal(422, said or _wanted(columns[name]), "body", "patients", row, name)
    try:
        patients = code_records(request.patients, schema)
    except PosteriskError as error:
        raise Refusal(422, error.message, "body", "patients") from None
    numbers = [column for column in schema.columns if column.kind == "number"]
    for row, flags in patients.flags.items():
        for column in numbers:
            if any(flag.startswith(f"{column.name}: ") for flag in flags):
                raise Refusal(422, _wanted(column), "body", "patients", row, column.name)
    return patients


def _wanted(column: Column) -> str:
    allowed = "YYYY-MM-DD" if column.dates else column.words.allowed
    return (
        f"Give a {'date' if column.dates else 'number'}{when(allowed, f' ({allowed})')}, or null."
    )


def _at_horizon(model: RiskModel, horizon: float | None) -> RiskModel:
    try:
        return model.at(horizon)
    except PosteriskError:
        said = "This model's outcome is yes or no, and has no time. Leave this out."
        if (frame := model.schema.outcome.follow_up) and (last := model.last_horizon):
            said = f"Give a time above 0 and up to {duration(last, frame.unit)}."
            if times := [duration(each, frame.unit) for each in only_horizons(model)]:
                said = f"The equation gives risks only by {listed(times, 99)}."
        raise Refusal(422, said, "body", "horizon") from None


def _time_fields(model: RiskModel) -> dict[str, Any]:
    frame = model.schema.outcome.follow_up
    return {"horizon": model.horizon, "time_unit": frame.unit} if frame else {}


def _values(name: str, column: NDArray[Any] | None, rows: int) -> list[Any]:
    """A figure or a decision that is not given is null."""
    if column is None:
        return [None] * rows
    absent = "" if name in ("decision", "decision_if_forced") else None
    return [None if x != x or x == absent else x for x in column.tolist()]


def answer(model: RiskModel, request: ScoreRequest) -> dict[str, Any]:
    """The patients' scores, in the shape of `ScoreResponse`."""
    model = _at_horizon(model, request.horizon)
    try:
        model = model.with_blanks(request.blanks)
    except PosteriskError:
        raise Refusal(422, "This model cannot draw unknown values.", "body", "blanks") from None
    if request.explain and model.profile.limits:
        raise Refusal(422, model.profile.limits, "body", "explain")
    stream = model.stream(request.explain)
    columns = stream.columns(_patients(model.schema.for_new_patients, request))
    rows = zip(*(_values(*each, len(request.patients)) for each in columns.items()), strict=True)
    response: dict[str, Any] = {"patients": [dict(zip(columns, row, strict=True)) for row in rows]}
    response |= _time_fields(model)
    if findings := stream.findings():
        response["findings"] = [finding.model_dump(mode="json") for finding in findings]
    return response


def _treatment(model: RiskModel) -> dict[str, Any] | None:
    if (treatment := model.schema.treatment) is None:
        return None
    return {
        "name": treatment.name,
        "randomised": model.arms is not None,
        "control": treatment.control,
        "arms": model.arms and model.arms.names,
        "meaning": next(treatment_notes(model.schema)).message,
    }


def description(model: RiskModel) -> dict[str, Any]:
    """What a calling program needs to know of the model."""
    schema, frame = model.schema.for_new_patients, model.schema.outcome.follow_up
    decides = not model.about.lacks_threshold
    referred_when = model.referral.description(
        model.posterior.draws, reads_not_measured=bool(model.states)
    )
    profiles = map(model.profile.of_predictor, range(len(schema.predictors)))
    spreads = {profile.name: profile.spread for profile in profiles}
    return {
        "key": model.key,
        **model.about.model_dump(mode="json"),
        "caution": model.about.caution,
        "limits": model.profile.limits,
        "outcome": schema.outcome.model_dump(include={"name", "label", "event"})
        | {"in_words": schema.outcome.in_words},
        **_time_fields(model),
        **(frame.model_dump(include={"horizons", "competing"}) if frame else {}),
        "eligibility": [each.words for each in schema.eligibility],
        "id": schema.id,
        **visits_description(schema),
        "columns": [
            column.model_dump(include={"name", "label", "kind", "levels"})
            | {"unit": column.words.unit or column.unit, "level_names": column.words.levels}
            | {"allowed": (column.words.low, column.words.high) if column.words.allowed else None}
            | {"range": (s.low, s.high) if (s := spreads.get(column.name)) else None}
            for column in schema.columns
        ],
        "predictors": [predictor.name for predictor in schema.predictors],
        "derived": {name: expression.text for name, expression in schema.derived.items()},
        "treatment": _treatment(model),
        "threshold": model.threshold if decides else None,
        "referred_when": referred_when if decides else None,
        "blanks": model.blanks,
        "not_measured": model.not_measured,
        "draws": model.posterior.draws,
        "development_rows": model.profile.rows,
        "simulated": model.simulated,
    }
