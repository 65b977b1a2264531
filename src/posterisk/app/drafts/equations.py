"""A published equation as it is typed in the app: its file, its model and a trial patient."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, final

import tomli_w

from posterisk.app.drafts.fields import FIELDS, Field, split
from posterisk.app.drafts.planning import FieldNotReady
from posterisk.app.workspace import EQUATION, EQUATION_FILE
from posterisk.cohort.expressions import parse
from posterisk.cohort.expressions.kinds import column_kinds
from posterisk.cohort.loading.patients import code_records
from posterisk.core.errors import PosteriskError
from posterisk.core.options.rows import Numbers
from posterisk.core.wording import duration
from posterisk.scoring.about import Form
from posterisk.scoring.equation.file import FORMS
from posterisk.scoring.model import RiskModel, from_equation
from posterisk.stats.inputs import log_odds
from posterisk.tables.cells import tidy
from posterisk.tables.numerals import Marks
from posterisk.tables.numerals import parse as parse_number

_SUBJECT = "The equation"
_BARE_TIME = Field("equation", "number", "Horizon", numbers=Numbers("a number above 0, such as 10"))
# The file's keys, as its messages name them.
_IN_WORDS = {
    "`baseline_survival` rises": "The baseline survival rises",
    "`baseline_survival`": "the baseline survival",
    "`risks`": "the table of risks",
    "`horizon`": "The horizon",
    **{f"`{form}`": "The equation" for form in FORMS},
}
_OTHER_RISK = (
    "The equation does not give this risk for the trial patient. Compare each coefficient, sign "
    "and unit with the paper's."
)
_TABLES = {
    "baseline_survival": "Type each time and its baseline survival, as in 365 = 0.97; 1826 = 0.77.",
    "risks": "Type each least total and its risk, as in 0 = 2%; 3 = 10%; 6 = 35%.",
}


class Trial(NamedTuple):
    """What the equation gives for the trial patient."""

    risks: dict[str, float]  # by the words for its horizon, which are empty if it has none
    total: float | None = None  # the formula's own value
    problems: tuple[str, ...] = ()


@final
@dataclass(frozen=True)
class TypedEquation:
    """`typed` has each control's text, under the control's name without its prefix."""

    typed: Mapping[str, str]

    @property
    def form(self) -> Form:
        return next((form for form in FORMS if form == self.typed.get("form")), "log_odds")

    @property
    def table(self) -> str | None:
        """The key of the table that turns this form's value into a risk."""
        return FORMS[self.form]

    @property
    def is_timed(self) -> bool:
        return self.table == "baseline_survival" or "horizon" in self.typed

    @cached_property
    def mistake(self) -> PosteriskError | None:
        """In the formula itself."""
        try:
            self._kinds()
        except PosteriskError as error:
            return error if "formula" in self.typed else None
        return None

    @cached_property
    def columns(self) -> Mapping[str, str]:
        """Each name in the formula, with whether it is a number, text or a date."""
        return {} if self.mistake or "formula" not in self.typed else self._kinds()

    @property
    def text(self) -> str:
        """The equation file. The trial patient is in it only as the paper's worked example."""
        keys = self._keys()
        if (risk := self._answer("example", FIELDS["threshold"])) is not None:
            if self.patient.keys() != self.columns.keys():
                raise _not_ready("Give each of the trial patient's values.", "example")
            keys["examples"] = [{"patient": self.patient, "risk": risk}]
        return tomli_w.dumps(keys)

    @property
    def model(self) -> RiskModel:
        """Raise `FieldNotReady` unless it is whole and gives any worked example."""
        _model(tomli_w.dumps(self._keys()), "formula")
        return _model(self.text, "example")

    @property
    def patient(self) -> dict[str, str]:
        values = {name: self.typed.get(f"value:{name}") for name in self.columns}
        return {name: value for name, value in values.items() if value}

    @property
    def trial(self) -> Trial | None:
        """It is None until the equation is whole and every value is given."""
        with suppress(FieldNotReady):
            model = _model(tomli_w.dumps(self._keys()), "formula")
            if self.patient.keys() == self.columns.keys():
                return _trial(model, self.patient)
        return None

    def _kinds(self) -> Mapping[str, str]:
        return column_kinds([parse(self.typed.get("formula", ""))], lambda _: "number", "number")

    def _keys(self) -> dict[str, Any]:
        typed = self.typed
        if self.mistake:
            raise _not_ready("Correct the equation.", "formula", is_mistake=True)
        if "formula" not in typed:
            raise _not_ready("Type the equation.", "formula")
        keys: dict[str, Any] = {k: typed[k] for k in ("title", "source", "event") if k in typed}
        keys |= {"outcome_label": keys.pop("event", None), self.form: typed["formula"]}
        if self.table:
            keys[self.table] = self._pairs(self.table)
        if self.is_timed:
            keys |= {"horizon": self._answer("horizon", _BARE_TIME), "time_unit": self._unit()}
            keys["allows_for_competing_events"] = "competing" in typed
        keys["columns"] = {name: words for name in self.columns if (words := self._words(name))}
        return {key: value for key, value in keys.items() if value}

    def _unit(self) -> str:
        if "unit" not in self.typed:
            raise _not_ready("Choose the unit of the paper's times.", "unit")
        return self.typed["unit"]

    def _words(self, name: str) -> dict[str, Any]:
        words: dict[str, Any] = {
            part: text for part in ("label", "unit") if (text := self.typed.get(f"{part}:{name}"))
        }
        if self.columns[name] != "text":
            return words
        levels = split(self.typed.get(f"levels:{name}", ""))
        if len(levels) < 2:
            request = f"List every category of {name}, with semicolons between."
            raise _not_ready(request, "columns")
        return words | {"levels": {level: level for level in levels}}

    def _pairs(self, table: str) -> dict[str, float]:
        pairs = {}
        for pair in split(self.typed.get(table, "")):
            start, _, chance = (tidy(part) for part in pair.partition("="))
            at, value = parse_number(start, Marks(thousands=",")), parse_number(chance, Marks(".,"))
            if not (at and value) or at.value is None or value.value is None:
                raise _not_ready(_TABLES[table], table, is_mistake=True)
            if at.unit or at.bound or value.bound or value.unit not in (None, "%"):
                raise _not_ready(_TABLES[table], table, is_mistake=True)
            pairs[f"{at.value:.12g}"] = float(f"{value.value / (100 if value.unit else 1):.12g}")
        if not pairs:
            raise _not_ready(_TABLES[table], table)
        return pairs

    def _answer(self, part: str, field: Field) -> float | None:
        answer: float | None = field.read([self.typed.get(part, "")])
        if mistake := field.mistake(answer):
            raise _not_ready(mistake, part, is_mistake=True)
        return answer


def _not_ready(message: str, part: str, *, is_mistake: bool = False) -> FieldNotReady:
    return FieldNotReady(message, f"{EQUATION}:{part}", is_mistake=is_mistake)


@lru_cache(maxsize=4)
def _model(text: str, part: str) -> RiskModel:
    """`part` is the control beside which a mistake is shown."""
    try:
        return from_equation(text.encode(), EQUATION_FILE.stem, _SUBJECT)
    except PosteriskError as error:
        message = str(error).removeprefix(f"{_SUBJECT}: ")
        if part == "example":
            raise _not_ready(_OTHER_RISK, part, is_mistake=True) from error
        part = next((key for key in ("horizon", *_TABLES) if f"`{key}`" in message), part)
        for key, words in _IN_WORDS.items():
            message = message.replace(key, words)
        raise _not_ready(message, part, is_mistake=True) from error


def _trial(model: RiskModel, patient: Mapping[str, str]) -> Trial:
    patients = code_records([patient], model.schema)
    scores = model.assess(patients)
    if patients.flags or scores.unscorable.any():
        return Trial({}, None, tuple(scores.flags[0]))
    outcome = model.schema.outcome
    by = {f" by {duration(time, outcome.time_unit)}": time for time in sorted(outcome.horizons)}
    risks = {words: model.at(time).assess(patients) for words, time in by.items()} or {"": scores}
    found = {words: float(each.summary.risk[0]) for words, each in risks.items()}
    # By a time, a model keeps its log-odds on another scale.
    is_logistic = model.about.published and model.about.published.form == "log_odds"
    total = log_odds(scores.summary.risk)[0] if is_logistic else patients.values[0, -1]
    return Trial(found, float(total))
