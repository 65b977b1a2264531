"""Every model, by name. Adding a model is one file and one row here."""

from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, final

if TYPE_CHECKING:
    from posterisk.models.base import RiskClassifier

_TREES = "trees have no form in the model file and give no interval"
_SUPPORT_VECTORS = "a kernel SVM holds its training patients"
_LAPLACE = "Regression coefficients were drawn from the Laplace approximation to their posterior."


@final
@dataclass(frozen=True)
class Model:
    label: str
    home: str  # module and class, imported on first use
    colour: str  # Okabe and Ito's for the default models, and Tol's for the rest
    description: str  # follows "We fitted" in the methods
    _: KW_ONLY
    methods: tuple[str, ...] = ()  # further sentences; one that models share is said once
    by_default: bool = False
    why_not_saved: str | None = None

    def estimator(self, **settings: Any) -> "RiskClassifier":
        module, _, name = self.home.rpartition(".")
        kind: type[RiskClassifier] = getattr(import_module(f"posterisk.models.{module}"), name)
        return kind(**settings)


# The default models come first, in the order in which a study runs them.
MODELS = {
    "bayes": Model(
        "Bayesian network",
        "bayes.estimator.BayesianRiskClassifier",
        "#0072b2",
        "a semiparametric Bayesian neural network",
        methods=(
            "The semiparametric network also took the normal scores of the numbers' ranks. Its "
            "log-odds summed linear terms, smooth curves, learned cut-offs and one hidden layer "
            "for interactions, under a hierarchical shrinkage prior, and its posterior was "
            "sampled by four chains of unadjusted microcanonical Langevin Monte Carlo.",
        ),
        by_default=True,
    ),
    "dropout": Model(
        "MC-dropout network",
        "networks.classifier.MCDropoutClassifier",
        "#cc79a7",
        "a neural network with Monte Carlo dropout",
        by_default=True,
    ),
    "variational": Model(
        "Variational network",
        "variational.VariationalClassifier",
        "#56b4e9",
        "a mean-field variational neural network",
        by_default=True,
    ),
    "logistic": Model(
        "Logistic regression",
        "logistic.LogisticClassifier",
        "#d55e00",
        "ridge logistic regression",
        methods=(_LAPLACE,),
        by_default=True,
    ),
    "spline": Model(
        "Spline regression",
        "spline.SplineClassifier",
        "#e69f00",
        "ridge logistic regression with restricted cubic splines",
        methods=("The splines took the normal scores of the numbers' ranks.", _LAPLACE),
        by_default=True,
    ),
    "boosting": Model(
        "Gradient boosting",
        "boosting.BoostingClassifier",
        "#009e73",
        "gradient-boosted trees (XGBoost)",
        methods=("Boosting took the numbers uncapped.",),
        by_default=True,
        why_not_saved=_TREES,
    ),
    "single": Model(
        "Best single predictor",
        "logistic.SinglePredictorClassifier",
        "#333333",
        "logistic regression on the one best predictor",
        methods=(_LAPLACE,),
        by_default=True,
    ),
    "mlp": Model(
        "Plain network", "networks.classifier.MLPClassifier", "#882255", "a plain neural network"
    ),
    "ensemble": Model(
        "Deep ensemble", "networks.classifier.DeepEnsembleClassifier", "#332288", "a deep ensemble"
    ),
    "forest": Model(
        "Random forest",
        "forest.ForestClassifier",
        "#999933",
        "a random forest",
        why_not_saved=_TREES,
    ),
    "svm": Model(
        "Support vector machine",
        "svm.SVMClassifier",
        "#44aa99",
        "a radial support vector machine",
        why_not_saved=_SUPPORT_VECTORS,
    ),
    "forest-svm": Model(
        "Forest-SVM hybrid",
        "svm.ForestSVMClassifier",
        "#aa4499",
        "a support vector machine that also takes a random forest's risk",
        why_not_saved=_SUPPORT_VECTORS,
    ),
}
DEFAULT_MODELS = tuple(name for name, model in MODELS.items() if model.by_default)
