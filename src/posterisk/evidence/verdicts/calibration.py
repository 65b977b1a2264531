"""Are the risks calibrated, overall and in each group? A fault must be both clear and large."""

from collections.abc import Iterator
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
SUBGROUP_RULE = (
    "Subgroups were judged by the same rule, with the correction extended to their number and "
    "twice the margin for the slope."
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


class Departure(NamedTuple):
    """A way in which the risks erred, by a 95% interval that leaves out the ideal."""

    what: str
    is_significant: bool  # after correction for multiple tests
    matters: bool  # it is beyond the margin

    @property
    def is_fault(self) -> bool:
        return self.is_significant and self.matters


def calibrated(key: str, model: Performance, line_repair: LineRepair) -> Judgement:
    finding = partial(Finding, code="calibration", subject=key)
    ratio, slope = model.headline("oe_ratio"), model.headline("calibration_slope")
    figures = f"O:E {numbers.with_limits(ratio, numbers.two)}"
    if model.rests_on_clipping:
        slope = Interval(reason="Some risks of 0 or 1 were wrong, so no slope can be trusted.")
    else:
        figures += f", slope {numbers.with_limits(slope, numbers.two)}"
    fault = _fault(model, line_repair)
    if (sites := _site_faults(model)) and (model.sites_held_out or not fault):
        # Their mean can be perfect, so it is no evidence here.
        what = sites_in_error(model)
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
    if not (count := _subgroups_tested(model)):
        return None
    finding = partial(Finding, code="subgroup-calibration", subject=key)
    question = "Are they calibrated in each subgroup?"
    allowing = f"Allowing for {counted(count, 'subgroup')}"
    faults = {
        (column, name): f"{departure.what} for {name}{figure}"
        for column in model.subgroups
        for group, departure, figure in subgroup_departures(model, column)
        for name in [f"{column} = {group.level}"]
        if departure.is_fault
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


def _subgroups_tested(model: Performance) -> int:
    groups = (group for each in model.subgroups.values() for group in each)
    return sum(group["oe_ratio"].low is not None for group in groups)


def subgroup_departures(model: Performance, column: str) -> Iterator[tuple[Group, Departure, str]]:
    """Each group's gravest departure beyond the margin, and its figure if that may be shown."""
    tests, clipped = _TESTS * max(_subgroups_tested(model), 1), model.rests_on_clipping
    for group in model.subgroups[column]:
        ratio, slope = group["oe_ratio"], group["calibration_slope"]
        is_testable = not clipped and min(classes_of(group)[:2]) >= _FEWEST_FOR_A_SLOPE
        level = _level(ratio, group["calibration_in_the_large"], tests, clipped, _MATTERS)
        spread = _spread(slope, tests, _GROUP_SLOPE_MATTERS) if is_testable else None
        found = [
            (each, f"{name} of {numbers.with_limits(value, numbers.two)}")
            for each, name, value in ((level, "an O:E", ratio), (spread, "a slope", slope))
            if each and each.matters
        ]
        if found:
            departure, figure = max(found, key=lambda each: each[0].is_fault)
            yield group, departure, when(_can_show(group), f", with {figure}")


def departures(model: Performance) -> tuple[Departure | None, Departure | None]:
    """Of the risks' level and of their spread, over all rows."""
    ratio, shift = model.headline("oe_ratio"), model.headline("calibration_in_the_large")
    level = _level(ratio, shift, _TESTS, model.rests_on_clipping, _MATTERS)
    spread = _spread(model.headline("calibration_slope"), _TESTS, _SLOPE_MATTERS)
    return (
        level and level._replace(what=f"{level.what} on average"),
        None if model.rests_on_clipping else spread,
    )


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
    ratio = found["oe_ratio"]
    level = _level(ratio, found["calibration_in_the_large"], tests, clipped, matters)
    return ratio.side_of(1) if level and level.is_fault else 0


def _level(
    ratio: Interval, shift: Interval, tests: int, clipped: bool, matters: float
) -> Departure | None:
    if not (ratio.estimate and ratio.low and ratio.high and (side := ratio.side_of(1))):
        return None
    ratio = Interval(log(ratio.estimate), log(ratio.low), log(ratio.high))
    size = ratio.value if clipped or shift.estimate is None else shift.estimate
    what = "too low" if side > 0 else "too high"
    return Departure(what, bool(_clear_side(ratio, 0, tests)), abs(size) > matters)


def _spread(slope: Interval, tests: int, matters: float) -> Departure | None:
    if not (side := slope.side_of(1)):
        return None
    what = "too close together" if side > 0 else "too extreme"
    return Departure(what, bool(_clear_side(slope, 1, tests)), abs(slope.value - 1) > matters)


def _clear_side(value: Interval, ideal: float, tests: int) -> int:
    """The side of the ideal that an interval lies on, when widened by Bonferroni's correction."""
    if value.estimate is None or value.low is None or value.high is None:
        return 0
    widen = NormalDist().inv_cdf(1 - 0.025 / tests) / Z
    low, high = (value.estimate + widen * (end - value.estimate) for end in (value.low, value.high))
    return Interval(value.estimate, low, high).side_of(ideal)


def _fault(model: Performance, line_repair: LineRepair) -> tuple[str, str] | None:
    """What is wrong with the risks, and the repair that fits."""
    level, spread = (each.what if each and each.is_fault else "" for each in departures(model))
    if level or spread:
        repair = line_repair.slope if spread else line_repair.level
        return listed(filter(None, (level, spread))), repair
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


def sites_in_error(model: Performance) -> str:
    """Where the risks are too low and too high, or nothing."""
    named: dict[str, list[str]] = {}
    for site, side in _site_faults(model):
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
