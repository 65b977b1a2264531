"""How correlated predictors share their linear effects.

Predictors that move together, such as the signs of one illness, tend to act together. A prior that
expects this pools their evidence, which matters most when events are few.
"""

import numpy as np
from numpy.typing import NDArray

from posterisk.core.records import Bools, Ints
from posterisk.models.bayes.hyperparameters import LEAST_SHARING_SD, MOST_SHARED
from posterisk.models.design import Design


def sharing_of(design: Design, predictor: Ints, takes: Bools, gives: Bools) -> NDArray[np.float32]:
    """Shaped (input, input): the part of each column's weight that is passed on to each row's.

    It is their correlation, shrunk where chance could explain it, and zero within a predictor.
    """
    patients = design.weight.sum()
    share = design.weight / patients
    centred = ((design.inputs - share @ design.inputs) * np.sqrt(share)[:, None]).astype(np.float32)
    sd = np.linalg.norm(centred, axis=0)
    centred /= sd.clip(1e-6)
    shared: NDArray[np.float32] = centred.T @ centred
    shared *= shared**2 / (shared**2 + np.float32(1 / patients))
    shared *= (predictor[:, None] != predictor) & takes[:, None] & gives
    # Weights are for a unit of the input, and a rare level's unit is many SDs.
    shared *= sd
    shared /= sd.clip(LEAST_SHARING_SD)[:, None]
    # Or a large cluster, such as a panel of genes, would multiply the prior's variance.
    shared /= (np.abs(shared) @ takes.astype(np.float32) / MOST_SHARED).clip(1)[:, None]
    return shared
