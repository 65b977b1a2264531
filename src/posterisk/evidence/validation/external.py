"""External validation of a study's models."""

from math import hypot
from typing import final

from posterisk.cohort.cohort import Excluded
from posterisk.cohort.mapping.rows import MappingUsed
from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.core.numbers import short_of_one, two, with_limits
from posterisk.core.phrases import phrase
from posterisk.core.wording import capitalised, counted, listed
from posterisk.evidence.assess import Evidence
from posterisk.evidence.cohort.description import CohortSummary
from posterisk.evidence.validation.case_mix import CaseMix
from posterisk.evidence.verdicts.answer import Judgement

CODE = "external:"  # and the cohort's name
_AUC_MATTERS = 0.03


@final
class External(Evidence):
    """The evidence on one other cohort, for every model that could be saved.

    Each model was fitted on all the development rows. The focus is the saved model.
    """

    source: str | None  # the file's name
    data_hash: str
    cohort: CohortSummary
    excluded: Excluded
    case_mix: CaseMix
    mapping: MappingUsed

    @property
    def is_later(self) -> bool:
        """Whether it is the later part of the study's own file."""
        return self.excluded.split_at is not None


def in_words(name: str, excluded: Excluded) -> str:
    """Name the cohort, in words that can follow "in"."""
    return f"patients from {excluded.split_at} on" if excluded.split_at else f"the cohort {name!r}"


def failing_groups(evidence: Evidence) -> str:
    """The subgroups in which the focus is miscalibrated, as a list in words."""
    return listed((name for each in evidence.verdict.values() for name in each.groups), most=4)


def external_verdict(name: str, there: External, internal_auc: Interval, update: str) -> Judgement:
    """Judge whether the model holds in this cohort. `update` is the advice on updating it."""
    model, where = there.models[there.focus], in_words(name, there.excluded)
    figures = (
        f"AUC {with_limits(model['auc'], short_of_one)}, O:E {with_limits(model['oe_ratio'], two)}"
        f", slope {with_limits(model['calibration_slope'], two)}; "
        f"{counted(there.cohort.patients, 'patient')}, "
        f"{counted(there.assessed.patients_with_event, 'event')}."
    )
    calibration, benefit = (there.verdict[code] for code in ("calibration", "net-benefit"))
    groups = failing_groups(there)
    faults = {
        "its risks are miscalibrated": calibration.tone == "bad",
        f"its risks are wrong for {groups}": bool(groups),
        "it is no help at the threshold": benefit.tone == "bad",
        "it ranks patients less well": _is_lower(model["auc"], internal_auc),
    }
    question, code = f"Does it hold in {where}?", CODE + name
    found = listed(fault for fault, is_there in faults.items() if is_there)
    if found:
        repair = phrase("Report this. Before any use there, {}", update)
        finding = Finding(
            code=code,
            status=Status.CONCERN,
            message=f"In {where}, {found}: {figures}",
            repair=repair if calibration.tone == "bad" else "Report this, with the case mix.",
            subject=there.focus,
        )
        detail = f"{capitalised(found)}: {figures}"
        if groups or "bad" in (calibration.tone, benefit.tone):
            return Judgement(finding, question, "No", "bad", detail)
        # A narrower case mix alone lowers the AUC of a model that is calibrated and useful.
        finding = finding.model_copy(update={"is_minor": True})
        return Judgement(finding, question, "Partly", "doubt", detail)
    message = f"In {where}: {figures}"
    if calibration.tone == "good" and benefit.tone != "good":
        finding = Finding(
            code=code, status=Status.NOT_ASSESSED, message=message, subject=there.focus
        )
        return Judgement(finding, question, "No clear benefit", "doubt", figures)
    finding = Finding(code=code, status=calibration.status, message=message, subject=there.focus)
    return Judgement(finding, question, calibration.answer, calibration.tone, figures)


def _is_lower(auc: Interval, than: Interval) -> bool:
    """Whether one AUC is lower than an independent one, both significantly and materially."""
    if auc.high is None or than.low is None:
        return False
    margin = hypot(auc.high - auc.value, than.value - than.low)
    return than.value - auc.value > max(margin, _AUC_MATTERS)
