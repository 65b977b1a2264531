"""`boosting`: XGBoost, with depth and rounds tuned on inner folds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, final

import numpy as np
from pydantic import Field

from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.models.base import Fit
from posterisk.models.comparators.by_horizon import ByHorizonClassifier
from posterisk.models.design import Design, design_of
from posterisk.models.diagnostics import Diagnostics, Importance
from posterisk.models.directions import MonotonicConstraints, oriented
from posterisk.models.encoders import encode, z_score
from posterisk.models.settings import AtLeastOne, Several
from posterisk.models.training import Training
from posterisk.models.tuning import inner_designs
from posterisk.scoring.graph.encoding import Encoding
from posterisk.scoring.graph.posterior import ByHorizon

if TYPE_CHECKING:
    import xgboost

_Portion = Annotated[float, Field(gt=0, le=1)]

_DEPTHS = (1, 2, 4)
_MOST_ROUNDS = 1000
_PATIENCE = 30
_UNTUNED_ROUNDS = 100
_MOST_EXPLAINED = 2000


def _xgboost() -> Any:
    """Imported when fitting starts, so that a library that cannot load fails this model alone."""
    try:
        import xgboost
    except (ImportError, OSError, ValueError) as error:
        raise PosteriskError(
            phrase(
                "XGBoost could not be loaded, most likely for want of an OpenMP runtime. Install "
                "one (`brew install libomp` on a Mac, libgomp on Linux, the Visual C++ runtime on "
                "Windows), or leave `boosting` out of {models}."
            )
        ) from error
    return xgboost


def _encode(training: Training) -> Encoding:
    # Trees are insensitive to outliers, so nothing is clipped.
    return encode(training, lambda index, x: [z_score(index, x, limit=None)])


def _matrix(design: Design, monotonic: MonotonicConstraints | None) -> Any:
    return _xgboost().DMatrix(
        oriented(design.inputs, monotonic), design.outcome, weight=design.weight, nthread=1
    )


@final
@dataclass(frozen=True)
class _Trees:
    encoding: Encoding
    monotonic: MonotonicConstraints | None
    booster: "xgboost.Booster"

    def inputs(self, values: Floats) -> Floats:
        return oriented(self.encoding.apply(values), self.monotonic)

    def risk_draws(self, values: Floats) -> Floats:
        risk = self.booster.inplace_predict(self.inputs(values))
        return np.asarray(risk, dtype=np.float64)[None]


@final
@dataclass(eq=False, repr=False, kw_only=True)
class BoostingClassifier(ByHorizonClassifier):
    """`depth` and `rounds` are tuned when None. Each tree sees a share of the rows and columns."""

    depth: AtLeastOne | None = None
    rounds: AtLeastOne | None = None
    rate: _Portion = 0.05
    row_share: _Portion = 0.8
    column_share: _Portion = 0.7
    bins: Several = 64

    def _learn(self, training: Training, rng: np.random.Generator) -> Fit:
        depth, rounds = self._tuned(training, rng)
        encoding = _encode(training)
        monotonic = MonotonicConstraints.of(training, encoding)
        rows = _matrix(design_of(training, encoding, rng), monotonic)
        booster = _xgboost().train(self._settings(depth, monotonic, rng), rows, rounds)
        return Fit(_Trees(encoding, monotonic, booster), chosen={"depth": depth, "rounds": rounds})

    def diagnose(self, fit: Fit, training: Training, rng: np.random.Generator) -> Diagnostics:
        trees, scale = fit.posterior, "log-odds"
        if isinstance(trees, ByHorizon):
            trees, scale = trees.posteriors[trees.horizon], "log-odds by the first horizon"
        assert isinstance(trees, _Trees)
        rows = training.typical_rows(_MOST_EXPLAINED, rng)
        inputs = _xgboost().DMatrix(trees.inputs(training.values[rows]), nthread=1)
        by_input = trees.booster.predict(inputs, pred_contribs=True)[:, :-1]
        sources = np.array(trees.encoding.sources)
        sizes = {
            predictor.name: float(np.abs(by_input[:, sources == index].sum(axis=1)).mean())
            for index, predictor in enumerate(training.predictors)
        }
        method = f"mean absolute SHAP value, in {scale}"
        return Diagnostics(importance=Importance(method=method, by_predictor=sizes))

    def _settings(
        self, depth: int, monotonic: MonotonicConstraints | None, rng: np.random.Generator
    ) -> dict[str, Any]:
        signs = tuple(map(int, monotonic.constrained)) if monotonic else ()
        rising = {"monotone_constraints": signs} if signs else {}
        return rising | {
            "objective": "binary:logistic",
            "eta": self.rate,
            "max_depth": depth,
            "subsample": self.row_share,
            "colsample_bytree": self.column_share,
            "max_bin": self.bins,
            "nthread": 1,
            "seed": int(rng.integers(2**31)),
        }

    def _tuned(self, training: Training, rng: np.random.Generator) -> tuple[int, int]:
        if self.depth and self.rounds:
            return self.depth, self.rounds
        depths = _DEPTHS if self.depth is None else (self.depth,)
        curves: dict[int, list[list[float]]] = {depth: [] for depth in depths}
        for encoding, kept, held in inner_designs(training, _encode, 3, rng):
            monotonic = MonotonicConstraints.of(training, encoding)
            fitted, validation = _matrix(kept, monotonic), _matrix(held, monotonic)
            for depth in depths:
                curves[depth].append(
                    self._loss_curve(self._settings(depth, monotonic, rng), fitted, validation)
                )
        if not curves[depths[0]]:
            return depths[0], self.rounds or _UNTUNED_ROUNDS
        losses = {depth: _mean_curve(folds) for depth, folds in curves.items()}
        if self.rounds is not None:
            return min(depths, key=lambda depth: losses[depth][-1]), self.rounds
        best = min(depths, key=lambda depth: losses[depth].min())
        return best, int(losses[best].argmin()) + 1

    def _loss_curve(self, settings: dict[str, Any], fitted: Any, validation: Any) -> list[float]:
        history: dict[str, Any] = {}
        _xgboost().train(
            settings,
            fitted,
            self.rounds or _MOST_ROUNDS,
            evals=[(validation, "held")],
            evals_result=history,
            early_stopping_rounds=None if self.rounds else _PATIENCE,
            verbose_eval=False,
        )
        return list(history["held"]["logloss"])


def _mean_curve(curves: list[list[float]]) -> Floats:
    """A fold that stopped early keeps its last loss."""
    longest = max(map(len, curves))
    padded = [np.pad(curve, (0, longest - len(curve)), mode="edge") for curve in curves]
    return np.asarray(np.mean(padded, axis=0))
