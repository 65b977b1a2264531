"""The arms of a randomised trial, as they stand in a coded matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.cohort.schema import Predictor
from posterisk.core.records import Floats, Ints


@final
@dataclass(frozen=True)
class Arms:
    position: int  # of the treatment among the predictors
    names: tuple[str, ...]  # the control first
    codes: tuple[int, ...]

    @classmethod
    def of(cls, predictors: Sequence[Predictor]) -> "Arms | None":
        """None unless one of the predictors is a randomised treatment."""
        for position, predictor in enumerate(predictors):
            if (control := predictor.control) is not None:
                names = (control, *(level for level in predictor.levels if level != control))
                return cls(position, names, tuple(map(predictor.levels.index, names)))
        return None

    def allocated(self, values: Floats) -> Ints:
        """Each row's arm, as its position in `names`."""
        return np.argsort(self.codes)[values[:, self.position].astype(np.int64)]


def under_control(predictors: Sequence[Predictor], values: Floats) -> Floats:
    """The same patients, all in the control arm. Outside a trial they are unchanged."""
    if (arms := Arms.of(predictors)) is None:
        return values
    values = values.copy()
    values[:, arms.position] = arms.codes[0]
    return values
