"""`dropout`: Monte Carlo dropout, trained on the evidence lower bound."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.models.base import Fit
from posterisk.models.networks.classifier import FeedforwardClassifier
from posterisk.models.settings import Count, checked
from posterisk.models.training import Training


@final
@dataclass(eq=False, repr=False, kw_only=True)
class MCDropoutClassifier(FeedforwardClassifier):
    """A network that keeps dropout on when scoring: each of `draws` frozen masks is one draw.

    The masks are shared by all patients, and batch normalisation uses its stored moments, so a
    patient's risk does not depend on who else is scored. Weight decay stands for the KL term.
    """

    draws: Count = 400

    def learn(self, training: Training, rng: np.random.Generator) -> Fit:
        settings = checked(self)
        return settings._learn(training, rng, members=1, masks=settings.draws)
