"""The options for reading a cohort. Their names are keys of a plan."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, PositiveFloat, field_validator, model_validator

from posterisk.cohort.conditions import by_column
from posterisk.cohort.formulas import Formula
from posterisk.cohort.schema import DesignRole
from posterisk.core.finding_catalogue import confirmable_codes
from posterisk.core.migrations import migrated_options
from posterisk.core.options.table import TOPICS
from posterisk.core.phrases import phrase
from posterisk.core.records import OutcomeKind, Probability
from posterisk.core.wording import quoted
from posterisk.tables.options import ReadOptions, Text, TextList, as_list

ByColumn = dict[Text, TextList]
Cuts = dict[Text, Annotated[tuple[float, ...], BeforeValidator(as_list)]]
Horizons = Annotated[tuple[PositiveFloat, ...], BeforeValidator(as_list)]
FileName = Annotated[str, BeforeValidator(lambda v: fspath(v) if isinstance(v, PathLike) else v)]

EVERY_COLUMN = "*"
FOLLOW_UP_KEYS, SAMPLING_KEYS = tuple(TOPICS["Time to event"]), tuple(TOPICS["Sampling"])


class CohortOptions(ReadOptions):
    """Options about the columns' roles and types, and about which rows are included."""

    outcome: Text | None = None
    event: Text | None = None
    blank_is_no: bool = False
    time: Text | None = None
    horizon: Horizons = ()
    competing: TextList = ()
    censored: TextList = ()
    time_unit: Text | None = None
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
    drop: TextList = ()
    categorical: TextList = ()
    numeric: TextList = ()
    exact: TextList = ()
    left_out: dict[Text, str] = {}
    missing: ByColumn = {}
    below_limit: Literal["limit", "half"] = "limit"
    merge: dict[Text, ByColumn] = {}
    derive: dict[Text, Formula] = {}
    where: Annotated[ByColumn, BeforeValidator(by_column)] = {}
    subgroup: TextList = ()
    subgroup_cuts: Cuts = {}
    dictionary: FileName | None = None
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
        """The columns that any formula takes."""
        return {name for formula in self.derive.values() for name in formula.columns}

    @property
    def date_parts(self) -> set[str]:
        return {name for each in self.derive.values() if each.takes_dates for name in each.columns}

    def predicts(self, name: str) -> bool:
        """Whether a column or a formula is a predictor. A formula replaces its source columns."""
        if name in (*self.drop, *self.compare) or name in self.roles:
            return False
        if name in (*self.predictor, *self.added):
            return True
        if name not in self.parts:
            return not self.predictor
        # A column that is combined with an added marker stays, or the marker would get its credit.
        combined = (each.columns for each in self.derived_from(self.markers).values())
        return name not in self.markers and any(name in columns for columns in combined)

    @property
    def markers(self) -> tuple[str, ...]:
        """The added predictors, and the source of any that transforms one column, such as a log."""
        formulas = [self.derive[name] for name in self.added if name in self.derive]
        behind = [each.columns[0] for each in formulas if len(each.columns) == 1]
        return (*self.added, *(name for name in behind if name not in self.predictor))

    def derived_from(self, columns: Sequence[str]) -> dict[str, Formula]:
        """The derived predictors that read any of these columns."""
        return {
            name: formula
            for name, formula in self.derive.items()
            if set(columns) & set(formula.columns) and self.predicts(name)
        }
