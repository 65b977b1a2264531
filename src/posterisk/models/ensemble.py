"""`ensemble`: several networks, each trained from its own start and validation split."""

from dataclasses import dataclass
from typing import Literal, final

import numpy as np

from posterisk.models.base import Fit
from posterisk.models.networks.classifier import FeedforwardClassifier
from posterisk.models.settings import Count, checked
from posterisk.models.training import Training


@final
@dataclass(eq=False, repr=False, kw_only=True)
class DeepEnsembleClassifier(FeedforwardClassifier):
    """A plain member is one draw. Dropout members share `draws` frozen masks equally."""

    members: Count = 5
    member: Literal["plain", "dropout"] = "plain"
    draws: Count = 400

    def learn(self, training: Training, rng: np.random.Generator) -> Fit:
        settings = checked(self)
        masks = -(-settings.draws // settings.members) if settings.member == "dropout" else None
        return settings._learn(training, rng, members=settings.members, masks=masks)
