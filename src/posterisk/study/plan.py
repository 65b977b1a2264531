"""Everything that decides a study's results, with its defaults and its consistency rules."""

from typing import Annotated, Any, Literal, Self, final

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from posterisk.cohort.options import CohortOptions
from posterisk.core.records import Probability
from posterisk.core.wording import suggest
from posterisk.models.keys import Condition, Key, Recalibration
from posterisk.models.registry import DEFAULT_MODELS, MODELS
from posterisk.scoring.referral import ReferralPlan
from posterisk.tables.options import TextList


def _listed(names: Any) -> Any:
    """Accept "a, b" for ["a", "b"], in any letter case, and drop repeats."""
    if isinstance(names, str):
        names = names.split(",")
    if not isinstance(names, list | tuple):
        return names
    return tuple(dict.fromkeys(str(name).strip().lower() for name in names if str(name).strip()))


Names = BeforeValidator(_listed)
KeyText = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Setting = bool | int | float | str | tuple[int, ...]


@final
class Plan(CohortOptions):
    cohort: str | None = None
    title: str | None = None
    simulated: bool = False

    models: Annotated[tuple[str, ...], Names, Field(min_length=1)] = DEFAULT_MODELS
    conditions: Annotated[tuple[Condition, ...], Names] = ("none",)
    save: KeyText | None = None
    focus: KeyText | None = None
    settings: dict[str, dict[str, Setting]] = Field(default_factory=dict)
    grid: dict[str, dict[str, Annotated[tuple[Setting, ...], Field(min_length=1)]]] = Field(
        default_factory=dict
    )
    screen: Probability | None = None
    keep: TextList = ()
    interpolate_indicators: bool = False
    recalibrate: Annotated[tuple[Recalibration, ...], Names] = ("platt", "isotonic", "offset")
    recalibrate_unweighted: bool = False

    threshold: Probability | None = None
    sensitivity: Probability | None = None
    specificity: Probability | None = None
    referral: ReferralPlan = Field(default_factory=ReferralPlan)

    design: Literal["cv", "holdout", "sites"] = "cv"
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    test_share: Probability = 0.3
    test_rows: tuple[int, ...] = ()
    inner_folds: Annotated[int, Field(ge=2, le=20)] = 5

    seed: Seed = 0
    stability_seeds: tuple[Seed, ...] = ()
    stability_of: Annotated[tuple[str, ...], Names] = ()
    refits: Annotated[int, Field(ge=0, le=2000)] = 0
    resamples: Annotated[int, Field(ge=100, le=20_000)] = 2000
    timing: bool = False
    hide_small_counts: bool = False
    authors: dict[str, str] = Field(default_factory=dict)

    # Where the work runs never changes a result, so these are left out of the written plan.
    jobs: Annotated[int | None, Field(ge=1, le=256, exclude=True)] = None
    scheduler: Annotated[str | None, Field(exclude=True)] = None

    @field_validator("models", "settings", "grid")
    @classmethod
    def _known_models(cls, names: Any) -> Any:
        for name in names:
            if name not in MODELS:
                raise ValueError(f"There is no model {name!r}. {suggest(name, MODELS)}")
        return names

    @field_validator("conditions")
    @classmethod
    def _with_unweighted(cls, conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        """Rebalancing can only be judged beside the same model without it."""
        return ("none", *(condition for condition in conditions if condition != "none"))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.threshold, self.sensitivity, self.specificity).count(None) < 2:
            raise ValueError("Give only one of threshold, sensitivity and specificity.")
        if self.design == "sites" and self.site is None:
            raise ValueError("The sites design needs the site column: name it with --site.")
        if self.design != "cv" and self.repeats > 1:
            raise ValueError("Only the cv design can be repeated. Remove `repeats`.")
        if self.design != "holdout" and self.test_rows:
            raise ValueError('`test_rows` needs design = "holdout".')
        if self.refits == 1 or len(self.stability_seeds) == 1:
            raise ValueError("A spread needs two or more refits or stability seeds.")
        if self.save is not None:
            self._check_can_save(Key.parse(self.save))
        for text in filter(None, (self.focus, *self.stability_of)):
            self._check_is_result(Key.parse(text))
        return self

    def _check_is_result(self, key: Key) -> None:
        if key not in self.keys:
            raise ValueError(
                f"This study has no result {str(key)!r}; see --models and --conditions. "
                + suggest(str(key), map(str, self.keys))
            )

    def _check_can_save(self, key: Key) -> None:
        if key.model in MODELS and (reason := why_not_saved(key)):
            raise ValueError(f"{str(key)!r} cannot be saved: {reason}.")
        self._check_is_result(key)

    def recalibrations(self, condition: str) -> tuple[Recalibration, ...]:
        if condition != "none":
            return self.recalibrate
        if self.recalibrate_unweighted:
            return tuple(method for method in self.recalibrate if method != "offset")
        return ()

    @property
    def keys(self) -> tuple[Key, ...]:
        return tuple(
            Key(model, condition, method)
            for model in self.models
            for condition in self.conditions
            for method in (None, *self.recalibrations(condition))
        )

    @property
    def save_candidates(self) -> tuple[Key, ...]:
        """In order of preference; a later one is saved only if those before it fail."""
        if self.save is not None:
            return (Key.parse(self.save),)
        models = sorted(self.models, key=lambda model: model != "bayes")
        return tuple(key for key in map(Key, models) if not why_not_saved(key))

    @property
    def seeded_keys(self) -> tuple[Key, ...]:
        """Those that are run again with each stability seed."""
        return tuple(map(Key.parse, self.stability_of)) or (*self.save_candidates, *self.keys)[:1]


def why_not_saved(key: Key) -> str | None:
    if reason := MODELS[key.model].why_not_saved:
        return f"{reason}, so it is a comparator only. Save a network or a regression"
    platt = str(key._replace(recalibration="platt"))
    if key.recalibration == "isotonic":
        return f"isotonic recalibration collapses intervals. Save {platt!r}"
    if key.condition != "none" and key.recalibration is None:
        return f"after rebalancing its raw outputs are not risks. Save {platt!r}"
    return None
