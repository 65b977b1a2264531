"""Everything that decides a study's results, with its defaults and its consistency rules."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, final

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from posterisk.cohort.mapping.rows import MappingOption
from posterisk.cohort.options import CohortOptions
from posterisk.cohort.words import WordOptions
from posterisk.core.errors import PosteriskError
from posterisk.core.migrations import migrated_options
from posterisk.core.options.table import OPTIONS, keys_for
from posterisk.core.options.validation import validated
from posterisk.core.phrases import phrase
from posterisk.core.records import Probability
from posterisk.core.wording import suggest
from posterisk.models.keys import Condition, Key, Recalibration, why_not_fitted
from posterisk.models.registry import DEFAULT_MODELS, MODELS, SHORT_SIZE, default_models
from posterisk.scoring.missing.unknown import Blanks
from posterisk.scoring.referral import ReferralPlan
from posterisk.tables.options import Text, TextList


def _listed(names: Any) -> Any:
    """Accept "a, b" for ["a", "b"], in any letter case, and drop repeats."""
    if isinstance(names, str):
        names = names.split(",")
    if not isinstance(names, list | tuple):
        return names
    return tuple(dict.fromkeys(str(name).strip().lower() for name in names if str(name).strip()))


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Conditions = Annotated[tuple[Condition, ...], BeforeValidator(_listed)]
Recalibrations = Annotated[tuple[Recalibration, ...], BeforeValidator(_listed)]
KeyText = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
SeedNumber = Annotated[int, Field(ge=0, lt=2**63)]
Setting = bool | int | float | str | tuple[int, ...]
Alternatives = Annotated[tuple[Setting, ...], Field(min_length=1)]


@final
class Plan(CohortOptions, WordOptions):
    cohort: str | None = None
    external: TextList = ()
    mappings: dict[Text, MappingOption] = {}
    simulated: bool = False

    models: Names = Field(default=DEFAULT_MODELS, min_length=1)
    short: int | None = Field(default=None, ge=1, le=50)
    conditions: Conditions = ("none",)
    save: KeyText | None = None
    focus: KeyText | None = None
    settings: dict[str, dict[str, Setting]] = {}
    grid: dict[str, dict[str, Alternatives]] = {}
    blanks: Blanks | None = None
    screen: Probability | None = None
    keep: TextList = ()
    increasing: TextList = ()
    decreasing: TextList = ()
    interpolate_indicators: bool = False
    recalibrate: Recalibrations = ("platt", "isotonic", "offset")
    recalibrate_unweighted: bool = False

    threshold: Probability | None = None
    sensitivity: Probability | None = None
    specificity: Probability | None = None
    referral: ReferralPlan = Field(default_factory=ReferralPlan)

    design: Literal["cv", "holdout", "sites"] = "cv"
    folds: int = Field(default=5, ge=2, le=100)
    repeats: int = Field(default=1, ge=1, le=100)
    test_share: Probability = 0.3
    test_rows: tuple[int, ...] = ()
    inner_folds: int = Field(default=5, ge=2, le=20)

    update: Literal["intercept", "both", "full"] | None = None

    seed: SeedNumber = 0
    stability_seeds: tuple[SeedNumber, ...] = ()
    stability_of: Names = ()
    refits: int = Field(default=0, ge=0, le=2000)
    resamples: int = Field(default=2000, ge=100, le=20_000)
    timing: bool = False
    hide_small_counts: bool = False
    authors: dict[str, str] = {}

    # Where the work runs never changes a result, so these are left out of the written plan.
    jobs: int | None = Field(default=None, ge=0, le=256, exclude=True)
    scheduler: str | None = Field(default=None, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _models_for_the_target(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("time"):
            given = {"models": default_models("timed"), **given}
        models, size = _listed(given.get("models", DEFAULT_MODELS)), given.get("short")
        if isinstance(models, tuple) and (size is not None or {"short", "points"} & {*models}):
            size = SHORT_SIZE if size is None else size
            return given | {"models": (*models, "bayes", "short", "points"), "short": size}
        return given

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
            raise ValueError(phrase("The sites design needs the site column: name it with {site}."))
        if (self.external or self.split_at) and not self.save_candidates:
            said = "{external} and {split_at} validate the saved model, and none of these can be "
            raise ValueError(phrase(said + "saved. Add a network or a regression to {models}."))
        if self.design != "cv" and self.repeats > 1:
            raise ValueError("Only the cv design can be repeated. Remove `repeats`.")
        if self.design != "holdout" and self.test_rows:
            raise ValueError('`test_rows` needs design = "holdout".')
        if any(MODELS[name].projects for name in (*self.settings, *self.grid)):
            said = "short and points have no settings. Set their size with {short}."
            raise ValueError(phrase(said))
        if self.refits == 1 or len(self.stability_seeds) == 1:
            raise ValueError("A spread needs two or more refits or stability seeds.")
        for key in self.keys:
            if reason := why_not_fitted(key, self.outcome_kind):
                raise ValueError(reason)
        if self.save is not None:
            self._check_can_save(Key.parse(self.save))
        for text in filter(None, (self.focus, *self.stability_of)):
            self._check_is_result(Key.parse(text))
        return self

    def _check_is_result(self, key: Key) -> None:
        if key not in self.keys:
            said = "This study has no result {!r}; see {models} and {conditions}. {}"
            raise ValueError(phrase(said, str(key), suggest(str(key), map(str, self.keys))))

    def _check_can_save(self, key: Key) -> None:
        if key.model in MODELS and (reason := why_not_saved(key)):
            raise ValueError(f"{str(key)!r} cannot be saved: {reason}.")
        self._check_is_result(key)

    def projections_of(self, key: Key) -> list[str]:
        """The models that take this one as their reference."""
        return [name for name in self.models if MODELS[name].projects == key.model]

    def recalibrations(self, condition: str) -> tuple[Recalibration, ...]:
        if condition != "none":
            return self.recalibrate
        if self.recalibrate_unweighted:
            return tuple(method for method in self.recalibrate if method != "offset")
        return ()

    @property
    def threshold_stands_in(self) -> bool:
        """Whether nothing sets the threshold, so that the event rate serves as one."""
        return self.threshold is None and self.sensitivity is None and self.specificity is None

    @property
    def how_blanks(self) -> Blanks:
        """For a study. In a validation, no choice means the model's own."""
        return self.blanks or "learned"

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
        models = [each for each in models if MODELS[each].gives_benefit or not self.randomised]
        return tuple(key for key in map(Key, models) if not why_not_saved(key))

    @property
    def focus_candidates(self) -> tuple[Key, ...]:
        """The result that will lead the report unless it fails, and the fit that it may share."""
        key = Key.parse(self.focus) if self.focus else (*self.save_candidates, *self.keys)[0]
        return key, key.fitted_as

    @property
    def seeded_keys(self) -> tuple[Key, ...]:
        """Those that are run again with each stability seed."""
        return tuple(map(Key.parse, self.stability_of)) or (*self.save_candidates, *self.keys)[:1]


def assessment_plan(options: Mapping[str, Any]) -> Plan:
    """The plan for judging risks that exist already, which refuses the keys about fitting."""
    for_fitting = OPTIONS.keys() - keys_for("validate", "evaluate")
    if idle := [key for key in migrated_options(options) if key in for_fitting]:
        raise PosteriskError(f"The option {idle[0]!r} is for fitting a study. Leave it out here.")
    plan = validated(Plan, options)
    if plan.added and plan.update != "full":
        message = "{added} extends the model, which only a full update does. Give {update} too."
        raise PosteriskError(phrase(message, update="full"))
    return plan


def why_not_saved(key: Key) -> str | None:
    if reason := MODELS[key.model].why_not_saved:
        return f"{reason}, so it is a comparator only. Save a network or a regression"
    platt = str(key._replace(recalibration="platt"))
    if key.recalibration == "isotonic":
        return f"isotonic recalibration collapses intervals. Save {platt!r}"
    if key.condition != "none" and key.recalibration is None:
        return f"after rebalancing its raw outputs are not risks. Save {platt!r}"
    return None
