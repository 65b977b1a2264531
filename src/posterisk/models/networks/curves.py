"""A training history as a record."""

from collections.abc import Sequence

import numpy as np

from posterisk.core.errors import PosteriskError
from posterisk.core.records import Floats
from posterisk.models.diagnostics import LossCurve

_MOST_POINTS = 200


def loss_curve(names: Sequence[str], losses: Floats, kept_epoch: int) -> LossCurve:
    """From `losses` shaped (epoch, name). A history that is not finite is a failed fit."""
    if not np.isfinite(losses).all():
        raise PosteriskError("The network's training diverged. Lower its learning_rate.")
    spaced = np.linspace(1, len(losses), _MOST_POINTS).round().astype(int)
    epochs = np.union1d(spaced, [kept_epoch])
    shown = losses[epochs - 1].astype(np.float64).round(5).T.tolist()
    return LossCurve(
        epochs=epochs.tolist(), losses=dict(zip(names, shown, strict=True)), kept_epoch=kept_epoch
    )
