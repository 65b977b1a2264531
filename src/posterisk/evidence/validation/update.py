"""The evidence on updating a model: what each kind gains, and which the data support."""

from collections.abc import Iterator, Mapping
from typing import Literal, final, get_args

from posterisk.cohort.cohort import Cohort
from posterisk.core.counts import Shown
from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import OutcomeKind, Record
from posterisk.core.wording import when
from posterisk.evidence.verdicts.update_advice import SUPPORTED, UPDATED_MODEL
from posterisk.stats.forecast import Forecast
from posterisk.stats.intervals import mean_interval
from posterisk.stats.scores import row_log_loss

Line = Literal["intercept", "both"]
Kind = Line | Literal["full"]
# From the simplest. `revised` is `full` without the added predictors.
Choice = Literal["none", "intercept", "both", "revised", "full", "scratch"]

_LEVELS = {"binary": "a new intercept", "timed": "a new baseline hazard"}
_AS_IT_IS = ": nothing clearly does better here than the model as it is."


@final
class Update(Record):
    """Each draw's log-odds become intercept + slope × log-odds.

    A model of hazards has a new baseline in place of an intercept, and its slope is that of the
    event's log hazard ratio. A full update has neither.
    """

    key: str
    kind: Kind
    intercept: float | None = None
    slope: float | None = None
    folds: Shown  # of the cross-validation behind its performance, `gains` and `supported`
    added: tuple[str, ...] = ()
    gains: dict[Choice, Interval]  # the fall in log loss from each
    measures: dict[Choice, dict[str, Interval]]
    supported: Choice


def compared(forecasts: Mapping[Choice, Forecast]) -> tuple[dict[Choice, Interval], Choice]:
    """Choose the simplest within one standard error of the best cross-validated log loss."""
    observed = forecasts["none"].observed
    losses = {choice: row_log_loss(observed.event, x.risk) for choice, x in forecasts.items()}
    best = min(losses.values(), key=observed.mean)
    behind = {choice: mean_interval(loss - best, observed) for choice, loss in losses.items()}
    supported = next(choice for choice, gap in behind.items() if gap.value <= (gap.se or 0))
    before = losses.pop("none")
    return {x: mean_interval(before - loss, observed) for x, loss in losses.items()}, supported


def update_words(outcome: OutcomeKind) -> dict[Choice, str]:
    level = _LEVELS[outcome]
    return {
        "none": "no update",
        "intercept": level,
        "both": f"{level} and slope",
        "revised": "a Bayesian update without the added predictors",
        "full": "a full Bayesian update",
        "scratch": "a new model from scratch",
    }


def no_update(reason: str) -> Finding:
    said = phrase("No updated model is offered. {}", reason)
    return Finding(code=UPDATED_MODEL, status=Status.NOT_ASSESSED, message=said)


def update_findings(update: Update, cohort: Cohort) -> Iterator[Finding]:
    words = update_words(cohort.target.kind)
    made, supported = words[update.kind], words[update.supported]
    yield Finding(
        code=UPDATED_MODEL,
        status=Status.NOT_ASSESSED,
        message=f"The updated model has {made}, fitted to this cohort"
        + when(cohort.target.sampling, ", and gives risks for the population that it stands for")
        + ". Its figures are cross-validated within the cohort, so they are not an external "
        "validation of it.",
    )
    said = f"Judged out of sample, the data support {supported}"
    choice, gains = update.supported, update.gains
    if choice in ("none", update.kind):
        said += ", as in the updated model." if choice == update.kind else _AS_IT_IS
    elif update.kind == "full" and gains["full"].value >= gains[choice].value:
        said += ". The full update did as well, but not clearly better."
    else:
        alone = update.kind != "intercept" and choice in get_args(Line)
        said += f"{when(alone, ' alone')}, but the updated model has {made}."
        repair = _instead(update)
        yield Finding(code=SUPPORTED, status=Status.CONCERN, message=said, repair=repair)
        return
    yield Finding(code=SUPPORTED, status=Status.PASS, message=said)


def _instead(update: Update) -> str:
    if update.supported == "scratch":
        return "Before using it, develop a model on this cohort, with its own study."
    kind = "full" if update.supported == "revised" else update.supported
    said = "Before using it, run this again with {update} and {overwrite}"
    return phrase(
        said + when(update.added, ", and without {added}") + ".", update=kind, overwrite=True
    )
