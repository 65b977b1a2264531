"""`mlp`, `dropout` and `ensemble`: one network or several, scored with dropout off or on."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal, final

import jax
import numpy as np
from pydantic import Field

from posterisk.core.findings import Finding, Status
from posterisk.models.base import Fit, NetworkClassifier
from posterisk.models.design import Design, design_of
from posterisk.models.diagnostics import Diagnostics, LossCurve, loss_curve
from posterisk.models.encoders import encode
from posterisk.models.families import family_of
from posterisk.models.networks import feedforward
from posterisk.models.networks.batches import bucket, pad, shape_for
from posterisk.models.networks.feedforward import Activation, Hidden, Moments, Network, Parameters
from posterisk.models.networks.folding import draw_masks, fold, join_draws
from posterisk.models.settings import AtLeastOne, NonNegative, Positive, Several
from posterisk.models.training import Training
from posterisk.models.tuning import validation_design
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.posterior import FrozenPosterior

_NO_VALIDATION = Finding(
    code="no-early-stopping",
    status=Status.CONCERN,
    message="One outcome has a single patient, so no rows could be held out to stop training.",
)


@dataclass(eq=False, repr=False, kw_only=True)
class MLPClassifier(NetworkClassifier):
    """Each hidden layer is linear, batch normalisation, activation and dropout, in that order."""

    hidden: Annotated[tuple[AtLeastOne, ...], Field(min_length=1)] = (32, 16)
    activation: Activation = "leaky_relu"
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.3
    batch_norm: bool = True
    learning_rate: Positive = 0.005
    weight_decay: NonNegative = 1e-4
    batch_size: Several = 128
    max_epochs: AtLeastOne = 200
    patience: AtLeastOne = 10
    validation_share: Annotated[float, Field(gt=0, le=0.5)] = 0.2

    def _members_and_masks(self) -> tuple[int, int | None]:
        """Each member gives one draw for each of its masks, or a single one with dropout off."""
        return 1, None

    def _learn(self, training: Training, rng: np.random.Generator) -> Fit:
        members, masks = self._members_and_masks()
        encoding = encode(training)
        trained = [self._train(training, encoding, rng) for _ in range(members)]
        curves = tuple(curve for _, curve in trained)
        inputs, dropout = len(encoding.sources), self.dropout if masks else 0.0
        blocks = [
            fold(each, inputs, self.activation, draw_masks(self.hidden, masks or 1, dropout, rng))
            for each, _ in trained
        ]
        return Fit(
            FrozenPosterior(encoding, (join_draws(blocks),)),
            chosen={"epochs": round(np.mean([curve.kept_epoch for curve in curves]))},
            findings=() if training.most_folds > 1 else (_NO_VALIDATION,),
            diagnostics=Diagnostics(loss_curves=curves),
        )

    def _train(
        self, training: Training, encoding: Encoding, rng: np.random.Generator
    ) -> tuple[Network, LossCurve]:
        splits = training.splits(round(1 / self.validation_share), rng)
        kept, held = map(training.take, splits[0]) if splits else (training, training)
        design, shape = design_of(kept, encoding, rng), shape_for(training)
        settings = feedforward.Hyperparameters(
            self.dropout,
            feedforward.LEAK[self.activation],
            self.learning_rate,
            self.weight_decay,
            self.max_epochs,
            self.patience,
        )
        trained = feedforward.train(
            self._start(design, shape.inputs, rng),
            pad(design, shape, rng),
            pad(validation_design(held, encoding), shape, rng),
            settings,
            rng.integers(2**32, dtype=np.uint32),
            batch_size=self.batch_size,
            batch_norm=self.batch_norm,
            history=bucket(self.max_epochs, 1024),
        )
        best, best_epoch, epochs, losses = jax.device_get(trained)
        return best, loss_curve(("training", "validation"), losses[:epochs], int(best_epoch))

    def _start(self, design: Design, padded_inputs: int, rng: np.random.Generator) -> Network:
        """Weights uniform within ±1/√(units in). Those of padding inputs are zero, and stay so.

        The output starts at the event rate. Otherwise hidden units come to stand in for the
        intercept, and dropping them inflates rare risks.
        """
        inputs = design.inputs.shape[1]
        classes = np.bincount(design.outcome, design.weight, minlength=2) + 0.5
        classes[0] = family_of(design).exposure(design) + 0.5
        bias: Any = np.log(classes / classes[0]).astype(np.float32)
        weights = [
            (rng.uniform(-1, 1, shape) / np.sqrt(shape[0])).astype(np.float32)
            for shape in pairwise((inputs, *self.hidden, 2))
        ]
        weights[0] = np.pad(weights[0], ((0, padded_inputs - inputs), (0, 0)))
        # NumPy arrays, which JAX takes as they are; making its own would cost a compilation each.
        ones: list[Any] = [np.ones(units, np.float32) for units in (*self.hidden, 2)]
        *hidden, output = (Hidden(w, one, 0 * one) for w, one in zip(weights, ones, strict=True))
        moments = tuple(Moments(0 * one, one) for one in ones[:-1])
        return Network(Parameters(tuple(hidden), output.weight, bias), moments)


@final
@dataclass(eq=False, repr=False, kw_only=True)
class MCDropoutClassifier(MLPClassifier):
    """A network with Monte Carlo dropout (Gal and Ghahramani, 2016).

    Each frozen dropout mask is one draw. The masks are shared by all patients, so a patient's risk
    does not depend on who else is scored. Weight decay stands for the ELBO's KL term.

    Parameters
    ----------
    draws : int, default=400
        The number of masks.
    hidden : tuple of int, default=(32, 16)
        The units in each hidden layer.
    activation : {"leaky_relu", "relu"}, default="leaky_relu"
    dropout : float, default=0.3
        The chance that a unit is dropped.
    batch_norm : bool, default=True
        Scoring always uses the stored moments.
    learning_rate : float, default=0.005
    weight_decay : float, default=1e-4
    batch_size : int, default=128
    max_epochs, patience : int, default=200 and 10
        Training stops after `patience` epochs with no lower validation loss, and keeps the best.
    validation_share : float, default=0.2
        The share of patients that is set aside for early stopping.
    random_state : int, RandomState or None
        The seed. The same seed and data give the same model.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels. Risks are of the second.
    """

    draws: AtLeastOne = 400

    def _members_and_masks(self) -> tuple[int, int | None]:
        return 1, self.draws


@final
@dataclass(eq=False, repr=False, kw_only=True)
class DeepEnsembleClassifier(MLPClassifier):
    """A deep ensemble (Lakshminarayanan, Pritzel and Blundell, 2017).

    Each member has its own starting weights and its own validation patients.

    Parameters
    ----------
    members : int, default=5
    member : {"plain", "dropout"}, default="plain"
        A plain member is one draw. Dropout members share `draws` frozen masks equally.
    draws : int, default=400
    hidden : tuple of int, default=(32, 16)
        The units in each hidden layer.
    activation : {"leaky_relu", "relu"}, default="leaky_relu"
    dropout : float, default=0.3
        The chance that a unit is dropped.
    batch_norm : bool, default=True
        Scoring always uses the stored moments.
    learning_rate : float, default=0.005
    weight_decay : float, default=1e-4
    batch_size : int, default=128
    max_epochs, patience : int, default=200 and 10
        Training stops after `patience` epochs with no lower validation loss, and keeps the best.
    validation_share : float, default=0.2
        The share of patients that is set aside for early stopping.
    random_state : int, RandomState or None
        The seed. The same seed and data give the same model.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels. Risks are of the second.
    """

    members: AtLeastOne = 5
    member: Literal["plain", "dropout"] = "plain"
    draws: AtLeastOne = 400

    def _members_and_masks(self) -> tuple[int, int | None]:
        return self.members, -(-self.draws // self.members) if self.member == "dropout" else None
