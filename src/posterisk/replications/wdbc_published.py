"""What the breast-cancer paper reports, and what counts as agreeing with it."""

from functools import partial

from posterisk.evidence.uncertainty import Certainty, Percentile
from posterisk.replications.paper import (
    Claim,
    between,
    figure,
    within,
    within_patients,
    within_points,
    within_share,
)
from posterisk.replications.readings import fits, metric, needed, performance, uncertainty
from posterisk.study.results import Results

_NETWORK, _HYBRID, _MLP, _TREES = "Variational network", "Forest-SVM", "MLP", "XGBoost"
_TEST = within_patients(2, of=114)
_AUC, _BRIER, _QUARTER = within(0.004), within(0.005), within_share(0.25)
_LEADERS = (
    "worst perimeter",
    "worst concave points",
    "worst texture",
    "area error",
    "worst radius",
)
_FIRST, _FIRST_FIVE = _LEADERS[0], ", ".join(_LEADERS)


def _benign_f1(results: Results) -> float:
    counts = needed(performance(results, "forest-svm").confusion, "confusion counts")
    return 2 * counts.tn / (2 * counts.tn + counts.fp + counts.fn)


def _variance(kind: str, summary: str, results: Results) -> float:
    return float(getattr(getattr(uncertainty(results, "variational"), kind), summary))


def _at_85th(results: Results) -> Percentile:
    return next(p for p in uncertainty(results, "variational").percentiles if p.percentile == 85)


def _accuracy_of(side: str, results: Results) -> float:
    return float(getattr(_at_85th(results).cut_from_test_rows, f"{side}_variance").share.value)


def _low_variance_did_better(accuracy: Certainty) -> bool:
    low, high = accuracy.low_variance.share.estimate, accuracy.high_variance.share.estimate
    return low is not None and high is not None and low > high


def _by_percentile(results: Results) -> tuple[str, bool]:
    cuts = uncertainty(results, "variational").percentiles
    better = sum(_low_variance_did_better(cut.cut_from_test_rows) for cut in cuts)
    return f"{better} of {len(cuts)}", better == len(cuts)


def _by_fold(results: Results) -> tuple[str, bool]:
    folds = _at_85th(results).folds
    better = sum(_low_variance_did_better(fold.accuracy) for fold in folds)
    return f"{better} of {len(folds)}", better >= 0.8 * len(folds)


def _repeatability(draws: int, results: Results) -> float:
    points = {p.draws: p for p in fits(results, "variational").diagnostics.convergence}
    return needed(points.get(draws), f"convergence at {draws} draws").epistemic_sd


def _shap(feature: str, results: Results) -> float:
    sizes = needed(fits(results, "boosting").diagnostics.importance, "SHAP values").by_predictor
    return needed(sizes.get(feature), f"predictor {feature!r}")


def _leading(count: int, results: Results) -> tuple[str, bool]:
    for feature in _LEADERS[:count]:
        _shap(feature, results)
    sizes = needed(fits(results, "boosting").diagnostics.importance, "SHAP values").by_predictor
    leaders = sorted(sizes, key=sizes.__getitem__, reverse=True)[:count]
    return ", ".join(leaders), set(leaders) == set(_LEADERS[:count])


HOLD_OUT = (
    figure(_NETWORK, "Accuracy", "96.49%", metric("variational", "accuracy"), _TEST),
    figure(_NETWORK, "AUC", "0.9937", metric("variational", "auc"), _AUC),
    figure(_NETWORK, "Brier", "0.0284", metric("variational", "brier"), _BRIER),
    figure(_HYBRID, "Accuracy", "98.25%", metric("forest-svm", "accuracy"), _TEST),
    figure(_HYBRID, "F1 of the benign class", "98.61%", _benign_f1, within_points(1.5)),
    figure(_HYBRID, "AUC", "0.9954", metric("forest-svm", "auc"), _AUC),
    figure(_HYBRID, "Brier", "0.0226", metric("forest-svm", "brier"), _BRIER),
    figure(_MLP, "Accuracy", "95.61%", metric("mlp", "accuracy"), _TEST),
    figure(_MLP, "Brier", "0.0257", metric("mlp", "brier"), _BRIER),
    figure(_TREES, "Accuracy", "94.74%", metric("boosting", "accuracy"), _TEST),
    figure(_TREES, "Brier", "0.0362", metric("boosting", "brier"), _BRIER),
    *(
        figure(_NETWORK, f"{summary.title()} {kind} variance", published, read, rule)
        for kind, summary, published, rule in (
            ("epistemic", "mean", "0.0272", between(0.02, 0.035)),
            ("epistemic", "maximum", "0.2329", _QUARTER),
            ("aleatoric", "mean", "0.0042", between(0.002, 0.007)),
            ("aleatoric", "maximum", "0.0436", _QUARTER),
        )
        for read in [partial(_variance, kind, summary)]
    ),
    *(
        figure(
            _NETWORK,
            f"Accuracy at {side} variance, 85th percentile",
            published,
            partial(_accuracy_of, side),
            within_patients(2, of=patients),
        )
        for side, published, patients in (("low", "98.97%", 97), ("high", "82.35%", 17))
    ),
    Claim(_NETWORK, "Percentiles where low variance did better", "5 of 5", _by_percentile, "all"),
    *(
        figure(
            _NETWORK,
            f"SD of mean epistemic variance, {draws} draws",
            published,
            partial(_repeatability, draws),
            within_share(0.5),
            "Ours resamples the frozen draws, on training rows.",
        )
        for draws, published in ((10, "0.00360"), (100, "0.00148"), (500, "0.00090"))
    ),
    Claim(_TREES, "Leading feature by SHAP", _FIRST, partial(_leading, 1), "the same"),
    Claim(_TREES, "Five leading features", _FIRST_FIVE, partial(_leading, 5), "in any order"),
    figure(_TREES, f"Mean absolute SHAP of {_FIRST}", "1.18", partial(_shap, _FIRST), _QUARTER),
)

FIVE_FOLD = (
    *(
        figure(subject, "Accuracy", published, metric(key, "fold_accuracy"), within_points(1))
        for subject, key, published in (
            (_NETWORK, "variational", "98.07%"),
            (_HYBRID, "forest-svm", "97.72%"),
            (_MLP, "mlp", "97.37%"),
            (_TREES, "boosting", "96.13%"),
        )
    ),
    figure(_NETWORK, "AUC", "0.9943", metric("variational", "fold_auc"), _AUC),
    Claim(_NETWORK, "Folds where low variance did better", "4 of 5", _by_fold, "4 or more"),
)
