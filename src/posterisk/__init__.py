"""Validated Bayesian risk models for clinical cohorts.

Only the names listed here, and those in `posterisk.stats`, are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from posterisk.core.errors import PosteriskError
from posterisk.core.version import __version__ as __version__

if TYPE_CHECKING:
    from posterisk.api.single_files import export
    from posterisk.api.studies import evaluate, run_study, validate
    from posterisk.cohort.loading.typed_frame import read_cohort
    from posterisk.models.bayes.estimator import BayesianRiskClassifier
    from posterisk.models.bayes.incidence import BayesianIncidenceEstimator
    from posterisk.models.comparators.svm import ForestSVMClassifier
    from posterisk.models.networks.classifier import DeepEnsembleClassifier, MCDropoutClassifier
    from posterisk.models.networks.variational import VariationalClassifier
    from posterisk.scoring.model import load

__all__ = [
    "BayesianIncidenceEstimator", "BayesianRiskClassifier", "DeepEnsembleClassifier",
    "ForestSVMClassifier", "MCDropoutClassifier", "PosteriskError", "VariationalClassifier",
    "evaluate", "export", "load", "read_cohort", "run_study", "validate",
]  # fmt: skip

# Imported on first use, so that `--help` and scoring never wait for JAX.
_HOMES = {
    "BayesianIncidenceEstimator": "models.bayes.incidence",
    "BayesianRiskClassifier": "models.bayes.estimator",
    "DeepEnsembleClassifier": "models.networks.classifier",
    "ForestSVMClassifier": "models.comparators.svm",
    "MCDropoutClassifier": "models.networks.classifier",
    "VariationalClassifier": "models.networks.variational",
    "export": "api.single_files",
    "load": "scoring.model",
    "read_cohort": "cohort.loading.typed_frame",
    **dict.fromkeys(("run_study", "validate", "evaluate"), "api.studies"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'posterisk' has no attribute {name!r}")
    return getattr(import_module(f"posterisk.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
