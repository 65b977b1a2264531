"""What the TEDDY paper reports, and what counts as agreeing with it.

Its test set has 99 cases, so a sensitivity has a standard error of about 4 points and an AUC of
about 0.02. The rules allow about one and a half of those.
"""

from collections.abc import Iterator
from functools import partial

from posterisk.replications import readings
from posterisk.replications.figures import (
    Claim,
    Figure,
    below,
    between,
    within,
    within_points,
    within_share,
)
from posterisk.replications.readings import cramers_v, metric, needed, performance
from posterisk.study.results import Results

HEADLINE = "dropout/weights"
_MEASURES = {
    "sensitivity": ("Sensitivity", within_points(6)),
    "specificity": ("Specificity", within_points(2)),
    "accuracy": ("Accuracy", within_points(1)),
    "auc": ("AUC", within(0.025)),
    "f1": ("F1", within(0.06)),
    "mcc": ("MCC", within(0.06)),
    "brier": ("Brier", within_share(0.25)),
    "calibration_slope": ("Cox slope", within(0.25)),
    "ece": ("ECE", within_share(0.25)),
    "mce": ("MCE", within_share(0.25)),
    "mean_sd": ("Mean posterior SD", within_share(0.25)),
}
_SUBGROUPS = (
    ("hla", "DR3/3", "100%", "90.5%"),
    ("hla", "DR3/4", "86.7%", "61.9%"),
    ("country", "Finland", "100%", "69.4%"),
    ("country", "United States", "77.8%", "85.7%"),
    ("sex", "male", "90.2%", "75.7%"),
    ("sex", "female", "83.3%", "84.3%"),
)


def _of(key: str, note: str | None = None, **published: str) -> Iterator[Figure]:
    for name, figure in published.items():
        read = readings.mean_sd(key) if name == "mean_sd" else metric(key, name)
        yield Figure(key, _MEASURES[name][0], figure, read, _MEASURES[name][1], note)


def _brier_part(part: str, results: Results) -> float:
    return float(getattr(performance(results, HEADLINE).brier_parts, part))


def _associated(column: str, expected: bool, results: Results) -> tuple[str, bool]:
    p = needed(readings.association(results, column).p, f"test of {column!r}")
    return f"p = {p:.2g}", (p < 0.05) == expected


def _smote_conditions_agree(results: Results) -> tuple[str, bool]:
    alone = [key for key in results.models if key.endswith("/smote")]
    needed(alone or None, "fit with SMOTE")
    same = sum(performance(results, f"{key}+weights") == results.models[key] for key in alone)
    return f"identical in {same} of {len(alone)} models", same == len(alone)


def _seeds_agree(results: Results) -> tuple[str, bool]:
    sd = needed(results.seeds.get(HEADLINE), "runs with other seeds").metrics["auc"].sd
    return f"{sd:.2g}", sd == 0


def _most_sensitive(results: Results) -> tuple[str, bool]:
    rivals = {
        key: metric(key, "sensitivity")(results)
        for key in results.fits
        if not key.startswith(("dropout", "ensemble"))
    }
    best = max(needed(rivals or None, "other model"), key=rivals.__getitem__)
    ours = metric(HEADLINE, "sensitivity")(results)
    return f"{ours:.2%}; {best} has {rivals[best]:.2%}", ours > rivals[best]


_COHORT: tuple[Figure | Claim, ...] = (
    Figure(
        "autoantibodies", "Cramér's V", "0.636", cramers_v("autoantibodies"), between(0.62, 0.65)
    ),
    *(
        Figure(column, "Cramér's V", published, cramers_v(column), within(0.03))
        for column, published in (("first_degree_relative", "0.104"), ("hla", "0.079"))
    ),
    *(
        Claim(column, "Association", published, partial(_associated, column, expected), condition)
        for column, published, expected, condition in (
            ("sex", "not significant", False, "p of 0.05 or more"),
            ("maternal_age", "p = 0.001", True, "p below 0.05"),
        )
    ),
    *(
        Figure(column, "Odds ratio", published, readings.odds_ratio(column), within_share(0.35))
        for column, published in (("autoantibodies", "115.65"), ("first_degree_relative", "2.08"))
    ),
)

FACTORIAL: tuple[Figure | Claim, ...] = (
    *_COHORT,
    Figure(HEADLINE, "Sensitivity", "80.81%", metric(HEADLINE, "sensitivity"), between(0.75, 0.87)),
    Figure(HEADLINE, "AUC", "0.9131", metric(HEADLINE, "auc"), between(0.89, 0.94)),
    Figure(
        HEADLINE, "Cox intercept", "-2.796", metric(HEADLINE, "calibration_intercept"), below(-2)
    ),
    *_of(HEADLINE, specificity="97.16%", f1="0.6426", mcc="0.6401", brier="0.0510"),
    *_of(HEADLINE, calibration_slope="1.081", ece="0.1329", mce="0.5303", mean_sd="0.0671"),
    *(
        Figure(
            HEADLINE, f"Brier's {part}", published, partial(_brier_part, part), within_share(0.25)
        )
        for part, published in (
            ("reliability", "0.0309"),
            ("resolution", "0.0176"),
            ("uncertainty", "0.0371"),
        )
    ),
    Figure(
        f"{HEADLINE}/isotonic",
        "Brier",
        "0.0199",
        metric(f"{HEADLINE}/isotonic", "brier"),
        below(0.025),
    ),
    *_of(
        "dropout/smote+weights",
        sensitivity="86.87%",
        auc="0.9168",
        brier="0.1841",
        mean_sd="0.1055",
        ece="0.3890",
    ),
    *_of("logistic", sensitivity="37.37%", auc="0.9181", accuracy="96.61%"),
    *_of(
        "logistic/weights",
        "With these weights, autoantibodies alone give about 81% and 97%.",
        sensitivity="54.55%",
        specificity="97.85%",
    ),
    *_of("boosting", sensitivity="35.35%"),
    *_of("svm", sensitivity="23.23%"),
    *_of("svm/smote", "The paper's SVM collapsed after SMOTE.", sensitivity="0.00%", auc="0.8644"),
    *_of("forest", sensitivity="11.11%", specificity="99.76%", f1="0.1897", mcc="0.2580"),
    *_of("mlp/weights", sensitivity="81.82%", specificity="94.45%"),
    *_of("mlp/smote", specificity="76.22%"),
    *_of("ensemble/smote", auc="0.9098", brier="0.0279", mean_sd="0.0173"),
    *(
        Figure(
            "dropout/smote",
            f"{name.title()}, {column} = {level}",
            published,
            readings.subgroup_metric("dropout/smote", column, level, name),
            within_points(points),
        )
        for column, level, *figures in _SUBGROUPS
        for name, points, published in zip(
            ("sensitivity", "specificity"), (12, 4), figures, strict=True
        )
    ),
    Claim(
        "Every model",
        "SMOTE, with and without weights",
        "identical",
        _smote_conditions_agree,
        "in all",
    ),
    Claim(
        HEADLINE,
        "SD of AUC over five seeds",
        "0",
        _seeds_agree,
        "exactly 0",
        "An SD of 0 means that the seed never reached the model; seeds ought to differ.",
    ),
    Claim(
        HEADLINE,
        "Sensitivity against deterministic models",
        "the highest",
        _most_sensitive,
        "above all",
        "The paper's own weighted plain network was more sensitive.",
    ),
)

THRESHOLD: tuple[Figure | Claim, ...] = tuple(
    _of(
        HEADLINE,
        "Of the threshold chosen on inner folds for a specificity of 95% or more.",
        specificity="21.56%",
    )
)
