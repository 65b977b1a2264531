"""What is said of an updated model, and of the update that the data support."""

from collections.abc import Iterator

from posterisk.cohort.cohort import Cohort
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.wording import when
from posterisk.evidence.verdicts.update_advice import SUPPORTED, UPDATED_MODEL
from posterisk.study.assessing.updating import Choice, Update

_AS_IT_IS = ": neither kind clearly does better here than the model as it is."


def update_words(*, timed: bool) -> dict[Choice, str]:
    level = "a new baseline hazard" if timed else "a new intercept"
    return {"none": "no update", "intercept": level, "both": f"{level} and slope"}


def no_update(reason: str) -> Finding:
    said = f"No updated model is offered. {reason}"
    return Finding(code=UPDATED_MODEL, status=Status.NOT_ASSESSED, message=said)


def update_findings(update: Update, cohort: Cohort) -> Iterator[Finding]:
    words = update_words(timed=bool(cohort.target.horizons))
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
    if update.supported in ("none", update.kind):
        said += ", as in the updated model." if update.supported == update.kind else _AS_IT_IS
        yield Finding(code=SUPPORTED, status=Status.PASS, message=said)
        return
    said += f"{when(update.kind == 'both', ' alone')}, but the updated model has {made}."
    repair = "Before using it, validate again with {update} and {overwrite}."
    repair = phrase(repair, update=update.supported, overwrite=True)
    yield Finding(code=SUPPORTED, status=Status.CONCERN, message=said, repair=repair)
