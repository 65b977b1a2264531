"""`forest-svm`: an SVM that takes a random forest's risk as one more input."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.models.design import Design, design_of
from posterisk.models.encoders import fit_encoding
from posterisk.models.forest import GrowsForest
from posterisk.models.svm import Machine, SVMClassifier
from posterisk.models.training import Training


@final
@dataclass(eq=False, repr=False, kw_only=True)
class ForestSVMClassifier(GrowsForest, SVMClassifier):
    """The SVM trains on out-of-bag risks, which are as fallible as those of new patients."""

    def _machine(self, training: Training, rng: np.random.Generator) -> tuple[Machine, Design]:
        encoding = fit_encoding(training.values, training.predictors)
        design = design_of(training, encoding, rng)
        forest, out_of_bag = self._grow(training, encoding, design, rng)
        design = replace(design, inputs=np.column_stack([design.inputs, out_of_bag]))
        return Machine(encoding, self._svc(design), forest), design
