"""An equation file: what it may say, and the checks that need no patients."""

import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self, final

from pydantic import Field, PositiveFloat, model_validator

from posterisk.cohort.expressions import Expression, WrittenExpression
from posterisk.cohort.words import Line, WordOptions
from posterisk.core.errors import PosteriskError
from posterisk.core.options.validation import validated
from posterisk.core.records import Probability, Record
from posterisk.core.wording import listed
from posterisk.scoring.about import Form

SUFFIX = ".toml"
MOST_BYTES = 2**20
# Each form's key, with the table that turns its value into a risk.
FORMS: dict[Form, str | None] = {
    "log_odds": None,
    "log_hazard_ratio": "baseline_survival",
    "points": "risks",
}


@final
class Example(Record):
    """A worked example, as the paper prints it."""

    patient: dict[str, float | str]
    risk: Annotated[float, Field(ge=0, le=1)] | None = None
    horizon: PositiveFloat | None = None  # of the risk, if it is not the leading one
    value: float | None = None  # of the equation itself, such as the total of points

    @model_validator(mode="after")
    def _has_a_result(self) -> Self:
        if self.risk is None and self.value is None:
            raise ValueError("Give each example its `risk`, or the equation's `value`.")
        return self


@final
class EquationFile(WordOptions):
    source: Line | None = None
    log_odds: WrittenExpression | None = None
    log_hazard_ratio: WrittenExpression | None = None
    baseline_survival: dict[PositiveFloat, float] = {}  # by time
    points: WrittenExpression | None = None
    risks: dict[float, float] = {}  # by the least total that has each
    horizon: PositiveFloat | None = None  # the leading one, or the only one of the other forms
    time_unit: Line | None = None
    allows_for_competing_events: bool = False  # as Fine and Gray's model does
    threshold: Probability | None = None
    examples: tuple[Example, ...] = ()

    @model_validator(mode="after")
    def _is_one_whole_form(self) -> Self:
        if sum(getattr(self, form) is not None for form in FORMS) != 1:
            raise ValueError(f"Give exactly one of {listed(f'`{form}`' for form in FORMS)}.")
        for form, table in FORMS.items():
            if table and bool(getattr(self, table)) != (form == self.form):
                raise ValueError(f"`{form}` and `{table}` go together. Give both, or neither.")
            chances = getattr(self, table).values() if table else ()
            if not all(0 < chance < 1 for chance in chances):
                raise ValueError(
                    f"Each value in `{table}` must lie between 0 and 1, so that 12.5% is 0.125. "
                    "No chance is truly 0 or 1, so give a rounded one as 0.001 or 0.999."
                )
        survival = [chance for _, chance in sorted(self.baseline_survival.items())]
        if any(later > earlier for earlier, later in pairwise(survival)):
            raise ValueError(
                "`baseline_survival` rises with time. It is the chance of no event, and not a risk."
            )
        if self.baseline_survival and self.horizon not in (None, *self.baseline_survival):
            raise ValueError("`horizon` must be one of the times in `baseline_survival`.")
        if not self.expression.columns:
            raise ValueError(f"`{self.form}` uses no column, so everyone would have one risk.")
        return self

    @property
    def form(self) -> Form:
        return next(form for form in FORMS if getattr(self, form) is not None)

    @property
    def expression(self) -> Expression:
        expression: Expression = getattr(self, self.form)
        return expression

    @property
    def horizons(self) -> tuple[float, ...]:
        """The leading one is first, and by default the longest. A yes-or-no outcome has none."""
        times = (self.horizon, *sorted(self.baseline_survival, reverse=True))
        return tuple(dict.fromkeys(filter(None, times)))


def is_equation_file(name: str | Path) -> bool:
    return str(name).lower().endswith(SUFFIX)


def read_equation(data: bytes, subject: str) -> EquationFile:
    """`subject` begins any message about it."""
    if len(data) > MOST_BYTES:
        raise PosteriskError(f"{subject} is over the limit of 1 MiB. Is it the right file?")
    try:
        keys = tomllib.loads(data.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PosteriskError(
            f"{subject} is not TOML: {error}. Save it as UTF-8, with the equation in quotes."
        ) from error
    if "cohort" in keys:
        raise PosteriskError(f"{subject} is a study's plan. Give its model.posterisk instead.")
    keys |= {table: _by_number(keys[table]) for table in FORMS.values() if table in keys}
    return validated(EquationFile, keys, f"{subject}: ")


def _by_number(table: Any) -> Any:
    """TOML reads the bare key 2.5 as a table "2" that holds "5".

    >>> _by_number(tomllib.loads("t = { 0.5 = 0.99, 1 = 0.97 }")["t"])
    {'0.5': 0.99, '1': 0.97}
    """
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for whole, value in table.items():
        parts = value.items() if isinstance(value, dict) else [(None, value)]
        flat |= {whole if part is None else f"{whole}.{part}": x for part, x in parts}
    return flat
