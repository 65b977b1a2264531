"""`mlp`: a plain network, with one risk for each patient."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.models.base import Fit
from posterisk.models.networks.classifier import FeedforwardClassifier
from posterisk.models.settings import checked
from posterisk.models.training import Training


@final
@dataclass(eq=False, repr=False, kw_only=True)
class MLPClassifier(FeedforwardClassifier):
    """Trained as the dropout network is, and scored with dropout off."""

    def learn(self, training: Training, rng: np.random.Generator) -> Fit:
        return checked(self)._learn(training, rng, members=1, masks=None)
