"""Every model, by name. Adding a model is one file and one row here."""

from dataclasses import KW_ONLY, dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, final

if TYPE_CHECKING:
    from posterisk.core.records import OutcomeKind
    from posterisk.models.base import RiskClassifier

SHORT_SIZE = 6  # of a short model, when no size is given

_TREES = "trees have no form in the model file and give no interval"
_SUPPORT_VECTORS = "a kernel SVM holds its training patients"
_LAPLACE = "Regression coefficients were drawn from the Laplace approximation to their posterior."
_COX = (
    "Cox regression used Efron's rule for ties, and a baseline hazard that was drawn from its "
    "gamma posterior and was constant within up to 16 intervals."
)
_NETWORK_HAZARDS = (
    "Networks other than the semiparametric one assumed proportional hazards. Each was trained on "
    "the Poisson likelihood with a ridge Cox regression's baseline, which was then estimated "
    "afresh."
)
_WEIGHTS = (
    "A model without hazards was fitted for each horizon on the patients whose outcome was known, "
    "weighted by the inverse chance of remaining uncensored. Where censoring depended strongly "
    "on the predictors in a fit's training rows, the censored patients' outcomes were "
    "instead imputed once, from a Cox regression with splines, given their time without an event."
)
_RANKS = (
    "Splines had five knots, at Harrell's percentiles, on the normal scores of the continuous "
    "predictors' ranks."
)
_UNCAPPED = (
    "Boosting's depth (1, 2 or 4) and rounds (up to 1,000) were tuned on three inner folds unless "
    "the plan fixed them, and it took extreme values uncapped."
)
_SUMMED = (
    "The network summed linear terms, smooth curves, learned cut-offs and one hidden layer for "
    "interactions, under a hierarchical shrinkage prior."
)
_SAMPLED = "Its posterior was sampled by unadjusted microcanonical Langevin Monte Carlo."
_PIECEWISE = "Hazards were constant within up to 16 intervals, and effects could change with time."
_PROJECTED = (
    "The short model's predictors were chosen by forward search within each fit, to bring an "
    "additive model nearest to the Bayesian neural network's risks by Kullback-Leibler divergence. "
    "A continuous predictor entered as a line or a linear spline, and each of the network's "
    "posterior draws was projected in turn."
)
_PROJECTED_HAZARDS = (
    "The projection was of the risk by the first horizon, under proportional hazards of the "
    "event's subdistribution, with a baseline that kept the network's mean risk over time."
)
_POINTS = (
    "For the points score, those predictors were cut into round bands with whole points, and the "
    "draws were projected onto the total, again within each fit."
)


@final
@dataclass(frozen=True)
class Model:
    label: str
    home: str  # module and class, imported on first use
    colour: str  # Okabe and Ito's for the default models, and Tol's for the rest
    description: str  # follows "We fitted" in the methods
    _: KW_ONLY
    methods: tuple[str, ...] = ()  # further sentences; one that models share is said once
    timed_description: str | None = None  # in place of those two, for a time to event
    timed_methods: tuple[str, ...] = ()
    only: "OutcomeKind | None" = None  # if it takes one kind of target
    counterpart: str | None = None  # the model that takes the other kind
    by_default: bool = False
    effort: int = 1  # roughly how long a fit takes, beside a regression's
    follows_directions: bool = False  # in every draw
    gives_benefit: bool = False  # it leaves a randomised treatment's effect unshrunk
    why_not_saved: str | None = None
    additive: bool = False  # so it can be written as an equation
    projects: str | None = None  # the reference model that it is a projection of

    def takes(self, kind: "OutcomeKind") -> bool:
        return self.only in (None, kind)

    def worded_for(self, kind: "OutcomeKind") -> "Model":
        """With the description and methods that apply to this kind of target."""
        description = self.timed_description or self.description
        timed = replace(self, description=description, methods=self.timed_methods)
        return {"binary": self, "timed": timed}[kind]

    def estimator(self, **settings: Any) -> "RiskClassifier":
        module, _, name = self.home.rpartition(".")
        kind: type[RiskClassifier] = getattr(import_module(f"posterisk.models.{module}"), name)
        return kind(**settings)


# The default models come first, in the order in which a study runs them.
MODELS = {
    "bayes": Model(
        "Bayesian neural network",
        "bayes.estimator.BayesianRiskClassifier",
        "#0072b2",
        "a semiparametric Bayesian neural network",
        methods=(_SUMMED, _SAMPLED),
        timed_methods=(_SUMMED, _SAMPLED, _PIECEWISE),
        by_default=True,
        follows_directions=True,
        gives_benefit=True,
        effort=12,
    ),
    "dropout": Model(
        "MC-dropout network",
        "networks.classifier.MCDropoutClassifier",
        "#cc79a7",
        "a neural network with Monte Carlo dropout",
        timed_methods=(_NETWORK_HAZARDS,),
        by_default=True,
        effort=4,
    ),
    "variational": Model(
        "Variational network",
        "networks.variational.VariationalClassifier",
        "#56b4e9",
        "a mean-field variational neural network",
        timed_methods=(_NETWORK_HAZARDS,),
        by_default=True,
        effort=6,
    ),
    "logistic": Model(
        "Logistic regression",
        "regression.logistic.LogisticClassifier",
        "#d55e00",
        "ridge logistic regression",
        additive=True,
        methods=(_LAPLACE,),
        only="binary",
        counterpart="cox",
        gives_benefit=True,
        by_default=True,
        follows_directions=True,
    ),
    "cox": Model(
        "Cox regression",
        "regression.logistic.CoxEstimator",
        "#d55e00",
        "ridge Cox regression",
        additive=True,
        timed_methods=(_COX, _LAPLACE),
        only="timed",
        counterpart="logistic",
        gives_benefit=True,
        by_default=True,
        follows_directions=True,
    ),
    "spline": Model(
        "Spline regression",
        "regression.spline.SplineClassifier",
        "#e69f00",
        "ridge logistic regression with restricted cubic splines",
        additive=True,
        methods=(_RANKS, _LAPLACE),
        timed_description="ridge Cox regression with restricted cubic splines",
        timed_methods=(_RANKS, _COX, _LAPLACE),
        gives_benefit=True,
        by_default=True,
        follows_directions=True,
    ),
    "boosting": Model(
        "Gradient boosting",
        "comparators.boosting.BoostingClassifier",
        "#009e73",
        "gradient-boosted trees (XGBoost)",
        methods=(_UNCAPPED,),
        timed_methods=(_UNCAPPED, _WEIGHTS),
        by_default=True,
        why_not_saved=_TREES,
        follows_directions=True,
        effort=3,
    ),
    "single": Model(
        "Best single predictor",
        "regression.logistic.SinglePredictorClassifier",
        "#333333",
        "logistic regression on the one best predictor in each training set",
        additive=True,
        methods=(_LAPLACE,),
        timed_description="Cox regression on the one best predictor in each training set",
        timed_methods=(_COX, _LAPLACE),
        by_default=True,
        follows_directions=True,
    ),
    "mlp": Model(
        "Plain network",
        "networks.classifier.MLPClassifier",
        "#882255",
        "a plain neural network",
        timed_methods=(_NETWORK_HAZARDS,),
        effort=4,
    ),
    "ensemble": Model(
        "Deep ensemble",
        "networks.classifier.DeepEnsembleClassifier",
        "#332288",
        "a deep ensemble",
        timed_methods=(_NETWORK_HAZARDS,),
        effort=6,
    ),
    "forest": Model(
        "Random forest",
        "comparators.forest.ForestClassifier",
        "#999933",
        "a random forest",
        timed_methods=(_WEIGHTS,),
        why_not_saved=_TREES,
        follows_directions=True,
        effort=3,
    ),
    "svm": Model(
        "Support vector machine",
        "comparators.svm.SVMClassifier",
        "#44aa99",
        "a radial support vector machine",
        timed_methods=(_WEIGHTS,),
        why_not_saved=_SUPPORT_VECTORS,
        effort=3,
    ),
    "forest-svm": Model(
        "Forest-SVM hybrid",
        "comparators.svm.ForestSVMClassifier",
        "#aa4499",
        "a support vector machine that also takes a random forest's risk",
        timed_methods=(_WEIGHTS,),
        why_not_saved=_SUPPORT_VECTORS,
        effort=3,
    ),
    "short": Model(
        "Short model",
        "short.estimator.ShortClassifier",
        "#117733",
        "a short additive model",
        methods=(_PROJECTED,),
        timed_methods=(_PROJECTED, _PROJECTED_HAZARDS),
        additive=True,
        projects="bayes",
        follows_directions=True,
    ),
    "points": Model(
        "Points score",
        "short.estimator.PointsClassifier",
        "#cc6677",
        "a points score",
        methods=(_PROJECTED, _POINTS),
        timed_methods=(_PROJECTED, _PROJECTED_HAZARDS, _POINTS),
        projects="bayes",
        follows_directions=True,
    ),
}


def default_models(kind: "OutcomeKind") -> tuple[str, ...]:
    """The models that a study runs unless told otherwise, for a time to event or a yes or no."""
    return tuple(name for name, m in MODELS.items() if m.by_default and m.takes(kind))


DEFAULT_MODELS = default_models("binary")
