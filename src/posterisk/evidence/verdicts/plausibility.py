"""Whether a result is too good to be true, and which columns it then rests on."""

from collections.abc import Sequence
from statistics import NormalDist

from posterisk.cohort.checks.confirmations import is_confirmed
from posterisk.cohort.checks.follow_up import check_restated, with_known_outcomes
from posterisk.cohort.checks.follow_up_columns import follow_up_columns
from posterisk.cohort.checks.leaks import check_leaks, leaking
from posterisk.cohort.checks.univariable import strengths
from posterisk.cohort.cohort import Cohort
from posterisk.core.findings import Finding, Status
from posterisk.core.numbers import short_of_one
from posterisk.core.phrases import phrase
from posterisk.core.wording import quoted

CODE = "implausible-result"
LEADING = 5
# Lower than this, a result surprises nobody.
HIGH_AUC = 0.85
# Predictors measured at baseline seldom reach this unless one of them comes close alone.
EXTREME_AUC, FAR_BETTER = 0.95, 0.1
# Independent predictors add their squared separations, and correlated ones usually add less. Much
# more comes from a difference between columns, such as two ages that give a time.
MOST_SYNERGY = 1.5


def plausibility(cohort: Cohort, model: str, auc: float, ranking: Sequence[str]) -> Finding:
    """From a model's out-of-sample AUC and its predictors, the most important first.

    Without a ranking, the predictors are taken in the order of their own strength.
    """
    result = f"The AUC of {model} is {short_of_one(auc)}"
    if auc < HIGH_AUC:
        message = f"{result}, which is not high enough to suggest a leak."
        return Finding(code=CODE, status=Status.PASS, message=message, subject=model)
    alone = strengths(with_known_outcomes(cohort))
    own = {name: max(each.by_value, each.by_missing, 0.5) for name, each in alone.items()}
    leading = list(ranking or sorted(own, key=own.__getitem__, reverse=True))[:LEADING]
    suspects = leaking(alone) | follow_up_columns(cohort, alone)
    best = max(own.values())
    result += f", and that of the best predictor alone {short_of_one(best)}"
    synergy = _separation(auc) > MOST_SYNERGY * sum(map(_separation, own.values()))
    is_too_good = auc - best >= FAR_BETTER and (auc >= EXTREME_AUC or synergy)
    columns = [name for name in leading if name in suspects]
    # A suspect that the user has vouched for must not hide a leak in other columns.
    if columns and not (is_too_good and all(_is_vouched_for(cohort, name) for name in columns)):
        message = f"{result}. It rests on {quoted(columns)}, which may be known only afterwards."
        repair = phrase(
            "{drop:Use}, keeping only a column that was known at the time of prediction, and run "
            "the study again.",
            drop=[name for name in suspects if not _is_vouched_for(cohort, name)] or None,
        )
    elif is_too_good:
        columns = leading
        message = (
            f"{result}. So large a gain often comes from columns that give the outcome away "
            f"together. It rests most on {quoted(columns)}."
        )
        repair = phrase(
            "Find out when each was recorded. {drop:Use} for any that was not known at the time of "
            "prediction, and for the others of its kind, and run the study again."
        )
    else:
        message = f"{result}. No column that looks like a leak is among its leading predictors."
        return Finding(code=CODE, status=Status.PASS, message=message, subject=model)
    return Finding(
        code=CODE,
        status=Status.CONCERN,
        message=message,
        repair=repair,
        columns=tuple(columns),
        subject=model,
    )


def leaks_in_use(cohort: Cohort, model: str, auc: float | None) -> list[Finding]:
    """A leak validates as well as it fitted, so a saved model's predictors are checked again."""
    found = [*check_leaks(cohort), *check_restated(cohort)]
    found += [] if auc is None else [plausibility(cohort, model, auc, [])]
    repair = phrase(
        "Find out when each was recorded. If one is not known at the time of prediction, the model "
        "must be developed again without it, with {drop}."
    )
    concerns = (each for each in found if each.status is Status.CONCERN)
    return [each.model_copy(update={"repair": repair}) for each in concerns]


def _is_vouched_for(cohort: Cohort, name: str) -> bool:
    codes = "leak", "follow-up-time"
    return any(is_confirmed(cohort.options.confirm, code, name) for code in codes)


def _separation(auc: float) -> float:
    """Proportional to the squared distance between two normal classes that have this AUC."""
    return NormalDist().inv_cdf(min(auc, 0.9999)) ** 2
