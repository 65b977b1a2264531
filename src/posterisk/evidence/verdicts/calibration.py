"""Are the risks calibrated?"""

from functools import partial

from posterisk.core import numbers
from posterisk.core.estimates import Estimate
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import listed
from posterisk.evidence.performance import Performance
from posterisk.evidence.verdicts.answer import Judgement

_QUESTION = "Are its risks calibrated?"
# With many rows any departure is significant, so a concern also needs one that matters.
_NEGLIGIBLE_SHIFT, _NEGLIGIBLE_SLOPE, _NEGLIGIBLE_ICI = 0.1, 0.1, 0.01
# An O:E ratio or a slope that could be out by this factor is no evidence of calibration.
_GROSS = 2
_VAGUE = "No fault was found, but the intervals are wide enough to hide a large one."


def calibrated(key: str, model: Performance) -> Judgement:
    finding = partial(Finding, code="calibration", subject=key)
    shift, slope = model.headline("calibration_in_the_large"), model.headline("calibration_slope")
    figures = (
        f"calibration in the large {numbers.with_limits(shift, numbers.two)}, "
        f"slope {numbers.with_limits(slope, numbers.two)}"
    )
    if faults := listed(_faults(model)):
        repair = "Recalibrate them before they guide decisions."
        message = f"The risks of {key} are {faults}: {figures}."
        found = finding(status=Status.CONCERN, message=message, repair=repair)
        return Judgement(found, _QUESTION, "No", "bad", f"They are {faults}: {figures}. {repair}")
    if unknown := [each.reason or "" for each in (slope, shift) if each.low is None]:
        message = f"The calibration of {key} could not be judged. {unknown[0]}"
        found = finding(status=Status.NOT_ASSESSED, message=message)
        return Judgement(found, _QUESTION, "Not assessed", "none", unknown[0])
    ratio = model.headline("oe_ratio")
    occurred = numbers.with_limits(ratio, lambda value: numbers.fixed(100 * value, 0))
    detail = f"For every 100 events that it predicted, {occurred} occurred."
    if _is_vague(ratio) or _is_vague(slope):
        message = f"The calibration of {key} is unclear: {figures}. {_VAGUE}"
        found = finding(status=Status.NOT_ASSESSED, message=message)
        return Judgement(found, _QUESTION, "Unclear", "doubt", f"{detail} {_VAGUE}")
    message = f"No clear miscalibration was found in {key}: {figures}."
    found = finding(status=Status.PASS, message=message)
    return Judgement(found, _QUESTION, "No clear fault", "good", detail)


def too_high_on_average(model: Performance) -> bool:
    return _departure(model["calibration_in_the_large"], 0, _NEGLIGIBLE_SHIFT) < 0


def _departure(value: Estimate, ideal: float, negligible: float) -> int:
    """+1 or -1 when the interval excludes the ideal and the gap matters; otherwise 0."""
    return value.side_of(ideal) and value.side_of(ideal) * (abs(value.value - ideal) > negligible)


def _is_vague(ratio: Estimate) -> bool:
    return ratio.low is None or ratio.high is None or ratio.low < 1 / _GROSS or ratio.high > _GROSS


def _faults(model: Performance) -> list[str]:
    faults = []
    if direction := _departure(model.headline("calibration_in_the_large"), 0, _NEGLIGIBLE_SHIFT):
        faults.append("too low on average" if direction > 0 else "too high on average")
    if direction := _departure(model.headline("calibration_slope"), 1, _NEGLIGIBLE_SLOPE):
        faults.append("too close together" if direction > 0 else "too extreme")
    if not faults and _departure(model["ici"], 0, _NEGLIGIBLE_ICI):
        ici = numbers.with_limits(model["ici"], numbers.fixed)
        faults.append(f"off the diagonal, with an ICI of {ici}")
    if model.sites_held_out:
        shifts = [site["calibration_in_the_large"] for site in model.sites]
        spread = model.across_sites["calibration_in_the_large"]
        if (spread.i_squared or 0) > 0.5 and any(_departure(each, 0, 0.5) for each in shifts):
            faults.append("well off at some held-out sites")
    return faults
