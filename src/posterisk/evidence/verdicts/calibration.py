"""Are the risks calibrated, overall and in each group? A fault must be both clear and large."""

from functools import partial
from math import exp, log
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from posterisk.core import numbers
from posterisk.core.counts import PRIVACY_FLOOR
from posterisk.core.estimates import Interval
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import counted, listed, when
from posterisk.evidence.groups import Group, Measured, classes_of
from posterisk.evidence.performance import Performance
from posterisk.evidence.verdicts.answer import Judgement
from posterisk.stats.inputs import log_odds
from posterisk.stats.intervals import Z

_QUESTION = "Are its risks calibrated?"
# In log-odds. Odds that are out by less than a fifth move a threshold of 10% no further than 12%.
_MATTERS = log(1.2)
# The slope does that to a patient whose odds are four times the average's, or a quarter.
_SLOPE_MATTERS = _MATTERS / log(4)
# A subgroup's risks cover a narrower range, so its slope moves them less.
_GROUP_SLOPE_MATTERS = 2 * _SLOPE_MATTERS
# With fewer rows of an outcome, a slope's interval is too narrow in its tails.
_FEWEST_FOR_A_SLOPE = 50
_SITE_MATTERS = 0.5
_HETEROGENEOUS = 0.5  # I²
_LARGE_ICI = 0.05
# The level, the slope, the curve and the sites share 5% of false alarms.
_TESTS = 4
# An O:E ratio or a slope that could be out by this factor is no evidence of calibration.
_GROSS = 2
# Calibration is confirmed once the intervals rule this factor out, in the odds and in the slope.
# It would make a threshold of 10% one of 7% or 14%.
_CHANGES_DECISIONS = 1.5
CALIBRATION_RULE = (
    "A model was called miscalibrated if its level or slope differed from the ideal after "
    f"Bonferroni's correction for {_TESTS} tests and by more than a margin (a factor of "
    f"{exp(_MATTERS):.1f} in the odds, or {_SLOPE_MATTERS:.2f} in the slope), or if its curve "
    "departed clearly."
)
SITE_RULE = (
    "A site's risks were called too high or too low if the O:E ratio varied between sites "
    f"(I² above {_HETEROGENEOUS:.0%}), and the site's own differed from 1 after correction for "
    f"{_TESTS} tests at each site and by a factor of more than {exp(_SITE_MATTERS):.2f} in the "
    "odds. Sites' slopes were reported but not tested."
)
_VAGUE = "No fault was found, but the intervals are wide enough to hide a large one."
_BEYOND_A_LINE = (
    "A new intercept and slope cannot mend that. Prefer a model that allows curves, and look at "
    "its calibration curve near the threshold."
)
_AT_EACH_SITE = (
    "One recalibration cannot suit every site. Validate and update the model on a site's own "
    "patients before using it there."
)


class LineRepair(NamedTuple):
    """What this command's user can do about the level of the risks, and about their slope."""

    level: str
    slope: str


def calibrated(key: str, model: Performance, line_repair: LineRepair) -> Judgement:
    finding = partial(Finding, code="calibration", subject=key)
    ratio, slope = model.headline("oe_ratio"), model.headline("calibration_slope")
    figures = f"O:E {numbers.with_limits(ratio, numbers.two)}"
    if model.rests_on_clipping:
        slope = Interval(reason="Some risks of 0 or 1 were wrong, so no slope can be trusted.")
    else:
        figures += f", slope {numbers.with_limits(slope, numbers.two)}"
    fault = _fault(model, slope, line_repair)
    if (sites := _site_faults(model)) and (model.sites_held_out or not fault):
        # Their mean can be perfect, so it is no evidence here.
        what = _by_side(sites)
        message = f"The risks of {key} are {what}."
        found = finding(status=Status.CONCERN, message=message, repair=_AT_EACH_SITE)
        names = tuple(site.level for site, _ in sites)
        return Judgement(found, _QUESTION, "No", "bad", f"They are {what}.", sites=names)
    if fault:
        what, repair = fault
        message = f"The risks of {key} are {what}: {figures}."
        found = finding(status=Status.CONCERN, message=message, repair=repair)
        return Judgement(found, _QUESTION, "No", "bad", f"They are {what}: {figures}.")
    if unknown := [each.reason or "" for each in (slope, ratio) if each.low is None]:
        message = f"The calibration of {key} could not be judged. {unknown[0]}"
        found = finding(status=Status.NOT_ASSESSED, message=message)
        return Judgement(found, _QUESTION, "Not assessed", "none", unknown[0])
    occurred = numbers.with_limits(ratio, lambda value: numbers.fixed(100 * value, 0))
    detail = f"For every 100 events that it predicted, {occurred} occurred."
    if _is_vague(ratio) or _is_vague(slope):
        message = f"The calibration of {key} is unclear: {figures}. {_VAGUE}"
        found = finding(status=Status.NOT_ASSESSED, message=message)
        return Judgement(found, _QUESTION, "Unclear", "doubt", f"{detail} {_VAGUE}")
    message = f"No clear miscalibration large enough to matter was found in {key}: {figures}."
    found = finding(status=Status.PASS, message=message)
    return Judgement(found, _QUESTION, "No clear fault", "good", detail)


def calibrated_in_subgroups(key: str, model: Performance, overall: Judgement) -> Judgement | None:
    """The level and the slope in the subgroups that were asked for, allowing for their number."""
    groups = [(column, group) for column, each in model.subgroups.items() for group in each]
    count = sum(group["oe_ratio"].low is not None for _, group in groups)
    if not count:
        return None
    finding = partial(Finding, code="subgroup-calibration", subject=key)
    question = "Are they calibrated in each subgroup?"
    allowing = f"Allowing for {counted(count, 'subgroup')}"
    faults = {
        (column, name): f"{fault[0]} for {name}{when(_can_show(group), fault[1])}"
        for column, group in groups
        for name in [f"{column} = {group.level}"]
        if (fault := _group_fault(group, _TESTS * count, model.rests_on_clipping))
    }
    if not faults:
        message = f"{allowing}, none has clearly wrong risks."
        found = finding(status=Status.PASS, message=message)
        return Judgement(found, question, "No clear fault", "good", message)
    what = listed(faults.values(), most=4)
    found = finding(
        status=Status.CONCERN,
        message=f"{allowing}, the risks of {key} are {what}.",
        repair="Report it, and do not rely on the risks of such a group until a model that "
        "allows for the difference has been validated in it.",
        columns=tuple(dict.fromkeys(column for column, _ in faults)),
    )
    # Naming every group would only restate a fault of the whole cohort.
    is_general = overall.tone == "bad" and len(faults) == count
    names = () if is_general else tuple(name for _, name in faults)
    return Judgement(found, question, "No", "bad", f"They are {what}.", groups=names)


def _group_fault(group: Group, tests: int, clipped: bool) -> tuple[str, str] | None:
    """What is wrong with a group's risks, and the figure that shows it."""
    if side := level_fault(group, tests, clipped):
        ratio = numbers.with_limits(group["oe_ratio"], numbers.two)
        return "too low" if side > 0 else "too high", f", with an O:E of {ratio}"
    slope = group["calibration_slope"]
    is_testable = not clipped and min(classes_of(group)[:2]) >= _FEWEST_FOR_A_SLOPE
    if is_testable and (spread := _spread_fault(slope, tests, _GROUP_SLOPE_MATTERS)):
        return spread, f", with a slope of {numbers.with_limits(slope, numbers.two)}"
    return None


def not_ruled_out(model: Performance) -> list[str]:
    """The errors that would change decisions, and that the intervals leave room for."""
    shift, slope = (model.headline(f"calibration_{x}") for x in ("in_the_large", "slope"))
    room = {
        "in their level": not _is_within(shift, -log(_CHANGES_DECISIONS), log(_CHANGES_DECISIONS)),
        "in their spread": not _is_within(slope, 1 / _CHANGES_DECISIONS, _CHANGES_DECISIONS),
    }
    # A curve of pooled sites would show their differences. One point of a curve is far less
    # precise than its level or slope, so it is held to the wider margin.
    if not model.sites_held_out:
        odds = model.threshold / (1 - model.threshold)
        low, high = (x / (1 + x) for x in (odds / _GROSS, odds * _GROSS))
        room["at the threshold"] = not _is_within(_observed_at_threshold(model), low, high)
    return [where for where, is_open in room.items() if is_open]


def level_fault(found: Measured, tests: int, clipped: bool, matters: float = _MATTERS) -> int:
    """+1 when risks are too low on average, -1 when too high, and otherwise 0."""
    return _level_fault(
        found["oe_ratio"], found["calibration_in_the_large"], tests, clipped, matters
    )


def _level_fault(
    ratio: Interval, shift: Interval, tests: int, clipped: bool, matters: float
) -> int:
    if not (ratio.estimate and ratio.low and ratio.high):
        return 0
    ratio = Interval(log(ratio.estimate), log(ratio.low), log(ratio.high))
    size = ratio.value if clipped or shift.estimate is None else shift.estimate
    return _clear_side(ratio, 0, tests) * (abs(size) > matters)


def _spread_fault(slope: Interval, tests: int, matters: float) -> str:
    side = _clear_side(slope, 1, tests)
    if not side or abs(slope.value - 1) <= matters:
        return ""
    return "too close together" if side > 0 else "too extreme"


def _clear_side(value: Interval, ideal: float, tests: int) -> int:
    """The side of the ideal that an interval lies on, when widened by Bonferroni's correction."""
    if value.estimate is None or value.low is None or value.high is None:
        return 0
    widen = NormalDist().inv_cdf(1 - 0.025 / tests) / Z
    low, high = (value.estimate + widen * (end - value.estimate) for end in (value.low, value.high))
    return Interval(value.estimate, low, high).side_of(ideal)


def _fault(model: Performance, slope: Interval, line_repair: LineRepair) -> tuple[str, str] | None:
    """What is wrong with the risks, and the repair that fits."""
    ratio, shift = model.headline("oe_ratio"), model.headline("calibration_in_the_large")
    faults, repair = [], line_repair.level
    if side := _level_fault(ratio, shift, _TESTS, model.rests_on_clipping, _MATTERS):
        faults.append("too low on average" if side > 0 else "too high on average")
    if spread := _spread_fault(slope, _TESTS, _SLOPE_MATTERS):
        faults.append(spread)
        repair = line_repair.slope
    if faults:
        return listed(faults), repair
    # A curve of pooled sites would show their differences, which are judged above.
    if not model.sites_held_out and (bend := _bend(model)):
        clipped = "No risk is truly 0 or 1. Recalibrate by groups of risk, and validate again."
        return bend, clipped if model.rests_on_clipping else _BEYOND_A_LINE
    return None


def _site_faults(model: Performance) -> list[tuple[Group, int]]:
    """The sites whose risks are too low (+1) or too high (-1)."""
    if not model.sites or (model.across_sites["oe_ratio"].i_squared or 0) <= _HETEROGENEOUS:
        return []
    tests, clipped = _TESTS * len(model.sites), model.rests_on_clipping
    sides = ((site, level_fault(site, tests, clipped, _SITE_MATTERS)) for site in model.sites)
    return [(site, side) for site, side in sides if side]


def _by_side(faults: list[tuple[Group, int]]) -> str:
    named: dict[str, list[str]] = {}
    for site, side in faults:
        ratio = when(_can_show(site), f" (O:E {numbers.two(site['oe_ratio'].value)})")
        named.setdefault("low" if side > 0 else "high", []).append(site.level + ratio)
    return ", and ".join(f"too {word} at {listed(at)}" for word, at in named.items())


def _bend(model: Performance) -> str:
    """A curve that is far from the diagonal all along, or that misses it at the threshold."""
    curve, ici, threshold = model.curves.calibration, model["ici"], model.threshold
    if curve is None or not _clear_side(ici, 0, _TESTS):
        return ""
    if ici.value > _LARGE_ICI:
        return f"out by {numbers.points(ici.value)} percentage points on average"
    there = _observed_at_threshold(model)
    if there.side_of(threshold) and np.ptp(log_odds(np.array([there.value, threshold]))) > _MATTERS:
        return f"wrong at the threshold, where {numbers.percent(there.value)} had the event"
    return ""


def _observed_at_threshold(model: Performance) -> Interval:
    """The calibration curve's value, with its band, for a patient whose risk is the threshold."""
    curve = model.curves.calibration
    if curve is None or not curve.risk[0] < model.threshold < curve.risk[-1]:
        return Interval(reason="The calibration curve does not reach the threshold.")
    lines = (curve.observed, curve.low, curve.high)
    middle, low, high = (float(np.interp(model.threshold, curve.risk, line)) for line in lines)
    return Interval(middle, low, high)


def _can_show(group: Group) -> bool:
    """Not for a group so small that its ratio would give a count away."""
    return min(classes_of(group)[:2]) >= PRIVACY_FLOOR


def _is_vague(ratio: Interval) -> bool:
    return not _is_within(ratio, 1 / _GROSS, _GROSS)


def _is_within(value: Interval, low: float, high: float) -> bool:
    return (
        value.low is not None and value.high is not None and low <= value.low <= value.high <= high
    )
