"""Concerns about validation patients who are unlike those in development."""

from collections.abc import Iterator

import numpy as np

from posterisk.core.estimates import NotEstimable
from posterisk.core.findings import Finding, Status
from posterisk.core.numbers import short_of_one
from posterisk.core.phrases import Counted, phrase
from posterisk.core.records import Bools, Floats
from posterisk.scoring.cohort_profile import NO_PROFILE
from posterisk.scoring.scores import Scorer
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.tables.cells import spell

# Rounding and chance leave a few outside any range. With nearly all outside, it is the units.
_NOTABLE, _NEARLY_ALL, _FEWEST_ROWS = 0.1, 0.8, 10


def unlike_development(model: Scorer, values: Floats, forecast: Forecast) -> Iterator[Finding]:
    wider = {each.columns: each for each in _beyond_ranges(model, values, forecast)}
    yield from wider.values()
    yield from (each for each in shifted_columns(model, values) if each.columns not in wider)


def shifted_columns(model: Scorer, values: Floats) -> list[Finding]:
    if not model.profile.rows:
        said = f"{NO_PROFILE}, so these cannot be compared with them, and no unit is checked."
        repair = "Compare this cohort's characteristics and units with those in the model's paper."
        return [Finding(code="no-profile", status=Status.NOT_ASSESSED, message=said, repair=repair)]
    monitor = model.profile.monitor(model.blanks, model.unwatched)
    monitor.add(values)
    repair = (
        "Case mix alone can do this. Check its units and coding, and if they are right, report "
        "the difference."
    )
    return [finding.model_copy(update={"repair": repair}) for finding in monitor.findings()]


def _beyond_ranges(model: Scorer, values: Floats, forecast: Forecast) -> Iterator[Finding]:
    """Find predictors whose range is wider than in development.

    The development file may have been restricted beforehand, for example to ages of 40 and over.
    """
    for at, x in enumerate(values.T):
        profile = model.profile.of_predictor(at)
        if (spread := profile.spread) is None or spread.codes:
            continue
        seen, known = model.familiarity.rows * (1 - profile.missing), int(np.sum(~np.isnan(x)))
        least = max(_FEWEST_ROWS, known * max(_NOTABLE, _FEWEST_ROWS / max(seen, 1)))
        sides = {
            f">={spell(spread.low)}": x < spread.low,
            f"<={spell(spread.high)}": x > spread.high,
        }
        sides = {bound: rows for bound, rows in sides.items() if rows.sum() >= least}
        outside = np.any([np.zeros(len(x), bool), *sides.values()], axis=0)
        if not 0 < outside.sum() <= _NEARLY_ALL * known:
            continue
        said = phrase(
            "{!r} is outside the range that the model was developed on, about {} to {}, in {}.{}",
            *(profile.name, spell(spread.low), spell(spread.high)),
            Counted(int(outside.sum()), "row", share=float(outside.mean())),
            _effect_on_auc(forecast, ~outside),
        )
        repair = phrase(
            "Check its units. If they are right, and the model is not meant for such patients, "
            "give its bounds, as in {where}; otherwise report the wider population.",
            where={profile.name: list(sides)},
        )
        yield Finding(
            code="outside-range",
            status=Status.CONCERN,
            message=said,
            repair=repair,
            columns=(profile.name,),
        )


def _effect_on_auc(forecast: Forecast, inside: Bools) -> str:
    try:
        parts = forecast, forecast.take(np.flatnonzero(inside))
        everyone, within = (short_of_one(METRICS["auc"].of(each).value) for each in parts)
    except NotEstimable:
        return ""
    return f" The AUC is {everyone} with them, and {within} without."
