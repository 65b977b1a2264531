"""What the two exports of an additive form say of it: why there is none, or what it leaves out."""

from math import ceil

from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Option, phrase
from posterisk.exporting.additive import Gap, why_not_additive
from posterisk.scoring.model import RiskModel

_WIDE_GAP = 0.05


def require_additive(model: RiskModel, what: str) -> None:
    if reason := why_not_additive(model.posterior):
        message = (
            "{} needs an additive model, but {!r} {}. Export it to a file ending in .R. Or run "
            "the study again with {} or {}, after seeing in the report how well each does."
        )
        plain = "logistic" if model.horizon is None else "cox"
        others = (Option("save", key) for key in ("spline", plain))
        raise PosteriskError(phrase(message, what, model.key, reason, *others))


def _gap(gap: Gap | None, what: str) -> str:
    if gap is None:
        return f"The {what}'s risks are the same as posterisk's."
    patients, median, *largest = gap
    usual, extreme = (ceil(1000 * each) / 10 for each in largest)
    return (
        f"The {what} uses each effect's mean over the posterior draws, while posterisk gives the "
        f"mean of the draws' risks. Among {patients:,} made-up patients like those in the study, "
        f"the median gap was {100 * median:.2f} percentage points and the largest was {usual:.1f}. "
        f"With extreme values or rare categories, the largest gap was {extreme:.1f}."
    )


def gap_finding(gap: Gap | None, what: str) -> Finding:
    if gap is None or gap.largest < _WIDE_GAP:
        return Finding(code="export-gap", status=Status.PASS, message=_gap(gap, what))
    repair = "If a gap of that size matters, use a file ending in .R, which has none."
    return Finding(code="export-gap", status=Status.CONCERN, message=_gap(gap, what), repair=repair)


def arm_notes(model: RiskModel) -> tuple[Finding, ...]:
    """A benefit without its interval would promise too much, so the form has only the control."""
    if model.arms is None:
        return ()
    said = "This gives the risk under control alone, since it has no interval for a benefit."
    repair = "For each arm's risk and benefit, use a file ending in .R."
    return (Finding(code="treatment", status=Status.NOT_ASSESSED, message=said, repair=repair),)
