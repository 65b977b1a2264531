"""Stop an equation whose risks no cohort could have."""

from collections.abc import Sequence

import numpy as np

from posterisk.cohort.checks.confirmations import stop_unless_confirmed
from posterisk.cohort.loading.findings import concern
from posterisk.core.findings import Finding
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.scoring.scores import Scorer

_FEWEST_ROWS = 10
_LOWEST, _HIGHEST = 1e-5, 0.99  # of the median risk


def impossible_risks(name: str, message: str, source: str, confirm: Sequence[str]) -> Finding:
    """Raise, unless the user has confirmed the equation."""
    repair = phrase(
        "Compare its constant, its coefficients and each column's unit with the paper's, and add "
        "the paper's worked example to its file."
    )
    doubt = concern("impossible-risks", message, repair, [name])
    return stop_unless_confirmed(doubt, source, confirm)


def stop_at_extreme_risks(
    model: Scorer, values: Floats, source: str, confirm: Sequence[str]
) -> None:
    """It needs no outcome. A model with a profile checks each value against that instead."""
    values = values[~model.profile.unscorable(values)]
    if model.profile.rows or len(values) < _FEWEST_ROWS:
        return
    median = np.median(model.posterior.risk_draws(values))
    if not _LOWEST < median < _HIGHEST:
        end = "over 99%" if median >= _HIGHEST else "under 1 in 100,000"
        message = f"{model.key!r} gives most of these patients a risk of {end}."
        impossible_risks(model.key, message, source, confirm)
