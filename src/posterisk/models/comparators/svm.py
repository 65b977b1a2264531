"""`svm` and `forest-svm`: radial support vector machines, with Platt's map from margin to risk."""

from dataclasses import dataclass, field, replace
from typing import final

import numpy as np
from sklearn.svm import SVC

from posterisk.core.errors import PosteriskError
from posterisk.core.findings import Finding, Status
from posterisk.core.records import Floats
from posterisk.models.base import Fit
from posterisk.models.comparators.by_horizon import ByHorizonClassifier
from posterisk.models.comparators.forest import Forest, GrowsForest
from posterisk.models.design import Design, design_of
from posterisk.models.diagnostics import Diagnostics, Margins
from posterisk.models.encoders import encode
from posterisk.models.settings import AtLeastOne, Positive, Several
from posterisk.models.smote import shortfall
from posterisk.models.training import Training
from posterisk.models.tuning import inner_folds, validation_weight
from posterisk.models.updating.recalibration import LogOddsLine
from posterisk.scoring.graph.encoding import Encoding
from posterisk.stats.platt import fit_platt

_MOST_PLOTTED = 2000
_BINS = 30
_NO_FOLDS = Finding(
    code="platt-on-training-rows",
    status=Status.CONCERN,
    message="One outcome has a single patient, so the SVM's risks were fitted on its own "
    "training rows and are too confident.",
)


@final
@dataclass(frozen=True)
class Machine:
    """With a `forest`, its risk is one more input."""

    encoding: Encoding
    svc: SVC
    forest: Forest | None = None
    platt: LogOddsLine = field(default_factory=LogOddsLine)

    def margins(self, values: Floats) -> Floats:
        inputs = self.encoding.apply(values)
        if self.forest is not None:
            inputs = np.column_stack([inputs, self.forest.risk_of(inputs)])
        return np.asarray(self.svc.decision_function(inputs))

    def risk_draws(self, values: Floats) -> Floats:
        return self.platt(self.margins(values))[None]


@dataclass(eq=False, repr=False, kw_only=True)
class SVMClassifier(ByHorizonClassifier):
    """The kernel is exp(-gamma x distance²); gamma defaults to 1 / (inputs x their variance).

    Platt's map is fitted on margins from `platt_folds` inner folds, and labels follow the risk.
    """

    cost: Positive = 1.0
    gamma: Positive | None = None
    platt_folds: Several = 5
    max_rows: AtLeastOne = 20_000
    _diagnosed_from_draws = True

    def _learn(self, training: Training, rng: np.random.Generator) -> Fit:
        rows = len(training.target) + (shortfall(training)[1] if training.smote else 0)
        if rows > self.max_rows:
            raise PosteriskError(
                f"An SVM's time grows faster than the square of its rows, and this fit has {rows:,}"
                f"{' after SMOTE' if training.smote else ''}. Leave the model out, or raise its "
                f"setting max_rows from {self.max_rows:,} if you can wait."
            )
        machine, design = self._machine(training, rng)
        folds = inner_folds(training, self.platt_folds, rng)
        inner = [(self._machine(kept, rng)[0], held) for kept, held in folds]
        judged = [
            (fitted.margins(rows.values), rows.target.event, validation_weight(rows))
            for fitted, rows in inner or [(machine, training)]
        ]
        margins, outcome, weight = map(np.concatenate, zip(*judged, strict=True))
        histogram = _histogram(machine.svc, design, len(training.target), rng)
        return Fit(
            replace(machine, platt=LogOddsLine(*fit_platt(outcome, margins, weight))),
            findings=() if inner else (_NO_FOLDS,),
            diagnostics=Diagnostics(margins=histogram),
        )

    def _machine(self, training: Training, rng: np.random.Generator) -> tuple[Machine, Design]:
        encoding = encode(training)
        design, forest = design_of(training, encoding, rng), None
        if isinstance(self, GrowsForest):
            forest, out_of_bag = self._grow(training, encoding, design, rng)
            design = replace(design, inputs=np.column_stack([design.inputs, out_of_bag]))
        svc = SVC(C=self.cost, gamma=self.gamma or "scale")
        svc.fit(design.inputs, design.outcome, design.weight)
        return Machine(encoding, svc, forest), design


def _histogram(svc: SVC, design: Design, real: int, rng: np.random.Generator) -> Margins:
    """Of each group's rows, or of a sample of a large group."""
    groups = {
        "non-events": np.flatnonzero(design.outcome[:real] == 0),
        "events": np.flatnonzero(design.outcome[:real] == 1),
        "synthetic": np.arange(real, len(design.outcome)),
    }
    margins = {
        name: svc.decision_function(design.inputs[rng.permutation(rows)[:_MOST_PLOTTED]])
        for name, rows in groups.items()
        if len(rows)
    }
    reach = max(2.0, np.ceil(np.abs(np.concatenate(list(margins.values()))).max()))
    edges = np.linspace(-reach, reach, _BINS + 1)
    return Margins(
        edges=edges.round(6).tolist(),
        counts={name: np.histogram(each, edges)[0].tolist() for name, each in margins.items()},
        means={name: each.mean() for name, each in margins.items()},
    )


@final
@dataclass(eq=False, repr=False, kw_only=True)
class ForestSVMClassifier(GrowsForest, SVMClassifier):
    """A radial support vector machine that takes a random forest's risk as one more input.

    It trains on the forest's out-of-bag risks, which err as much as those of new patients. Platt
    scaling turns its margins into risks.

    Parameters
    ----------
    cost : float, default=1.0
        The SVM's C.
    gamma : float, optional
        The kernel's coefficient; by default 1 / (the number of inputs × their variance).
    platt_folds : int, default=5
        The inner folds whose margins fit Platt scaling.
    max_rows : int, default=20000
        A larger fit is refused, since its time grows faster than the square of its rows.
    trees : int, default=100
    depth : int, optional
        The greatest depth of a tree; by default there is no limit.
    smallest_leaf : int, default=1
    random_state : int, RandomState or None
        The seed. The same seed and data give the same model.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels. Risks are of the second.
    """
