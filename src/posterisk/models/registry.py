"""Every model, by name. Adding a model is one file and one row here."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, final

if TYPE_CHECKING:
    from posterisk.models.base import RiskClassifier

_TREES = "trees have no form in the model file and give no interval"
_SUPPORT_VECTORS = "a kernel SVM holds its training patients"


@final
@dataclass(frozen=True)
class Model:
    label: str
    home: str  # module and class, imported on first use
    why_not_saved: str | None = None

    def estimator(self, **settings: Any) -> "RiskClassifier":
        module, _, name = self.home.rpartition(".")
        made: RiskClassifier = getattr(import_module(f"posterisk.models.{module}"), name)(
            **settings
        )
        return made


MODELS = {
    "bayes": Model("Bayesian network", "bayes.estimator.BayesianRiskClassifier"),
    "dropout": Model("MC-dropout network", "dropout.MCDropoutClassifier"),
    "variational": Model("Variational network", "variational.VariationalClassifier"),
    "mlp": Model("Plain network", "mlp.MLPClassifier"),
    "ensemble": Model("Deep ensemble", "ensemble.DeepEnsembleClassifier"),
    "logistic": Model("Logistic regression", "logistic.LogisticClassifier"),
    "spline": Model("Spline regression", "spline.SplineClassifier"),
    "single": Model("Best single predictor", "single.SinglePredictorClassifier"),
    "forest": Model("Random forest", "forest.ForestClassifier", _TREES),
    "boosting": Model("Gradient boosting", "boosting.BoostingClassifier", _TREES),
    "svm": Model("Support vector machine", "svm.SVMClassifier", _SUPPORT_VECTORS),
    "forest-svm": Model("Forest-SVM hybrid", "forest_svm.ForestSVMClassifier", _SUPPORT_VECTORS),
}
DEFAULT_MODELS = ("bayes", "dropout", "variational", "logistic", "spline", "boosting", "single")
