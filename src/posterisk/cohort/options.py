"""The options for reading a cohort. Their names are keys of a plan."""

import re
from collections.abc import Mapping
from os import PathLike, fspath
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, PositiveFloat, field_validator, model_validator

from posterisk.cohort.conditions import by_column
from posterisk.cohort.expressions import Expression, WrittenExpression
from posterisk.cohort.mapping.rows import MappingOption
from posterisk.cohort.predictor_rules import PredictorRules
from posterisk.cohort.schema import DesignRole
from posterisk.core.errors import PosteriskError
from posterisk.core.finding_catalogue import confirmable_codes
from posterisk.core.migrations import migrated_options
from posterisk.core.options.table import TOPICS
from posterisk.core.phrases import phrase
from posterisk.core.records import OutcomeKind, Probability
from posterisk.core.wording import quoted
from posterisk.tables.cells import tidy
from posterisk.tables.options import ReadOptions, Text, TextList, as_list

ByColumn = dict[Text, TextList]
Cuts = dict[Text, Annotated[tuple[float, ...], BeforeValidator(as_list)]]
Horizons = Annotated[tuple[PositiveFloat, ...], BeforeValidator(as_list)]
FileName = Annotated[str, BeforeValidator(lambda v: fspath(v) if isinstance(v, PathLike) else v)]

EVERY_COLUMN = "*"
FOLLOW_UP_KEYS, SAMPLING_KEYS = tuple(TOPICS["Time to event"]), tuple(TOPICS["Sampling"])

_NAMED = re.compile(r"\s*(?:`([^`]+)`\s*|([^=<>!`]+))=(?!=)(.*)", re.DOTALL)


def by_name(given: Any) -> dict[str, Any]:
    """Read `derive`, which is a table, or any number of texts such as "bmi = weight / height^2"."""
    found: dict[str, Any] = {}
    for each in as_list(given):  # type: ignore[attr-defined]
        if isinstance(each, Mapping):
            pairs = list(each.items())
        else:
            named = _NAMED.fullmatch(str(each))
            pairs = [(named[1] or named[2], named[3]) if named else ("", each)]
        for name, expression in pairs:
            if not (name := tidy(str(name))):
                message = "{derive} takes NAME=EXPRESSION, and {!r} has no name. Put one before it."
                raise PosteriskError(phrase(message, str(expression)))
            if name in found:
                raise PosteriskError(phrase("{derive} defines {!r} twice. Keep one.", name))
            found[name] = expression
    return found


class CohortOptions(ReadOptions):
    """Options about the columns' roles and types, and about which rows are included."""

    outcome: Text | None = None
    event: Text | None = None
    blank_is_no: bool = False
    time: Text | None = None
    start: Text | None = None
    horizon: Horizons = ()
    competing: TextList = ()
    censored: TextList = ()
    time_unit: Text | None = None
    censoring: Literal["auto", "marginal", "conditional"] = "auto"
    id: Text | None = None
    site: Text | None = None
    date: Text | None = None
    split_at: Text | None = None
    weight: Text | None = None
    prevalence: Probability | None = None
    survey_strata: Text | None = None
    survey_clusters: Text | None = None
    predictor: TextList = ()
    added: TextList = ()
    compare: TextList = ()
    treatment: Text | None = None
    control: Text | None = None
    randomised: bool = False
    drop: TextList = ()
    categorical: TextList = ()
    numeric: TextList = ()
    exact: TextList = ()
    left_out: dict[Text, str] = {}
    missing: ByColumn = {}
    below_limit: Literal["limit", "half"] = "limit"
    merge: dict[Text, ByColumn] = {}
    derive: Annotated[dict[Text, WrittenExpression], BeforeValidator(by_name)] = {}
    where: Annotated[ByColumn, BeforeValidator(by_column)] = {}
    subgroup: TextList = ()
    subgroup_cuts: Cuts = {}
    dictionary: FileName | None = None
    mapping: MappingOption | None = None
    confirm: TextList = ()

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, given: Any) -> Any:
        return migrated_options(given) if isinstance(given, dict) else given

    @field_validator("confirm")
    @classmethod
    def _confirmable(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        tidied = []
        for code, equals, column in (entry.partition("=") for entry in entries):
            if code.strip().lower() not in confirmable_codes():
                said = (
                    "{confirm} cannot take {!r}. It answers a doubt that you can settle by "
                    "looking, and never a fault that was measured. Give CODE or CODE=COL, with "
                    "one of {}."
                )
                raise ValueError(phrase(said, code, quoted(confirmable_codes(), most=99)))
            if equals and not column.strip():
                raise ValueError(phrase("{confirm} has no column after {!r}.", code + equals))
            tidied.append(code.strip().lower() + equals + column)
        return tuple(dict.fromkeys(tidied))

    @property
    def chosen(self) -> tuple[str, ...]:
        """The columns that were named as predictors, in any way."""
        return (*self.predictor, *self.added, *filter(None, [self.treatment]))

    @property
    def outcome_kind(self) -> OutcomeKind:
        return "timed" if self.time else "binary"

    @property
    def sampling_design(self) -> dict[DesignRole, str]:
        """The columns that say how the rows were sampled, by their role."""
        return {role: name for role in get_args(DesignRole) if (name := getattr(self, role))}

    @property
    def design_columns(self) -> tuple[str, ...]:
        return tuple(self.sampling_design.values())

    @property
    def roles(self) -> set[str]:
        """The columns that can never be predictors."""
        named = (self.outcome, self.time, self.id, self.site, self.date, *self.design_columns)
        return set(filter(None, named))

    @property
    def parts(self) -> set[str]:
        """The columns that any expression uses."""
        return {name for expression in self.derive.values() for name in expression.columns}

    @property
    def expressions(self) -> dict[str, Expression]:
        """Each derived column in terms of the file's own, with earlier derived ones written out."""
        expanded: dict[str, Expression] = {}
        for name, expression in self.derive.items():
            expanded[name] = expression.expanded(expanded)
        return expanded

    def predicts(self, name: str) -> bool:
        """Whether a column, derived or not, is a predictor."""
        return PredictorRules(self).predicts(name)
