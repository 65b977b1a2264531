"""What the TEDDY paper reports, and what counts as agreeing with it.

Its test set has 99 cases, so a sensitivity has a standard error of about 4 points and an AUC of
about 0.02. The rules allow about one and a half of those.
"""

from collections.abc import Iterator
from dataclasses import replace

from posterisk.replications import readings
from posterisk.replications.paper import (
    Claim,
    below,
    between,
    figure,
    within,
    within_points,
    within_share,
)
from posterisk.replications.readings import cramers_v, metric, needed, performance
from posterisk.study.results import Results

HEADLINE = "dropout/weights"
_ISOTONIC = f"{HEADLINE}/isotonic"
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


def _of(key: str, note: str | None = None, **published: str) -> Iterator[Claim]:
    for name, printed in published.items():
        read = readings.mean_sd(key) if name == "mean_sd" else metric(key, name)
        yield figure(key, _MEASURES[name][0], printed, read, _MEASURES[name][1], note)


def _simulated(*claims: Claim) -> Iterator[Claim]:
    """Figures that the simulator's counts and strengths were chosen to give."""
    return (replace(claim, fixed_by="simulator") for claim in claims)


def _brier_part(part: str, published: str) -> Claim:
    def read(results: Results) -> float:
        return float(getattr(performance(results, HEADLINE).brier_parts, part))

    return figure(HEADLINE, f"Brier's {part}", published, read, within_share(0.25))


def _association(column: str, published: str, expected: bool) -> Claim:
    def check(results: Results) -> tuple[str, bool]:
        p = needed(readings.association(results, column).p, f"test of {column!r}")
        return f"p = {p:.2g}", (p < 0.05) == expected

    condition = "p below 0.05" if expected else "p of 0.05 or more"
    return Claim(column, "Association", published, check, condition)


def _smote_conditions_agree(results: Results) -> tuple[str, bool]:
    alone = [key for key in results.models if key.endswith("/smote")]
    needed(alone or None, "fit with SMOTE")
    same = sum(performance(results, f"{key}+weights") == results.models[key] for key in alone)
    return f"identical in {same} of {len(alone)} models", same == len(alone)


def _seeds_agree(results: Results) -> tuple[str, bool]:
    sd = (
        needed(needed(results.development, "fits").seeds.get(HEADLINE), "runs with other seeds")
        .metrics["auc"]
        .sd
    )
    return f"{sd:.2g}", sd == 0


def _most_sensitive(results: Results) -> tuple[str, bool]:
    rivals = {
        key: metric(key, "sensitivity")(results)
        for key in needed(results.development, "fits").fits
        if not key.startswith(("dropout", "ensemble"))
    }
    best = max(needed(rivals or None, "other model"), key=rivals.__getitem__)
    ours = metric(HEADLINE, "sensitivity")(results)
    return f"{ours:.2%}; {best} has {rivals[best]:.2%}", ours > rivals[best]


_COHORT = (
    *(
        figure(column, "Cramér's V", published, cramers_v(column), rule)
        for column, published, rule in (
            ("autoantibodies", "0.636", between(0.62, 0.65)),
            ("first_degree_relative", "0.104", within(0.03)),
            ("hla", "0.079", within(0.03)),
        )
    ),
    _association("sex", "not significant", expected=False),
    _association("maternal_age", "p = 0.001", expected=True),
    *(
        figure(column, "Odds ratio", published, readings.odds_ratio(column), within_share(0.35))
        for column, published in (("autoantibodies", "115.65"), ("first_degree_relative", "2.08"))
    ),
)

FACTORIAL = (
    *_simulated(*_COHORT),
    figure(HEADLINE, "Sensitivity", "80.81%", metric(HEADLINE, "sensitivity"), between(0.75, 0.87)),
    figure(HEADLINE, "AUC", "0.9131", metric(HEADLINE, "auc"), between(0.89, 0.94)),
    figure(
        HEADLINE, "Cox intercept", "-2.796", metric(HEADLINE, "calibration_intercept"), below(-2)
    ),
    *_of(HEADLINE, specificity="97.16%", f1="0.6426", mcc="0.6401", brier="0.0510"),
    *_of(HEADLINE, calibration_slope="1.081", ece="0.1329", mce="0.5303", mean_sd="0.0671"),
    _brier_part("reliability", "0.0309"),
    _brier_part("resolution", "0.0176"),
    *_simulated(_brier_part("uncertainty", "0.0371")),
    figure(_ISOTONIC, "Brier", "0.0199", metric(_ISOTONIC, "brier"), below(0.025)),
    *_of("dropout/smote+weights", sensitivity="86.87%", auc="0.9168", brier="0.1841"),
    *_of("dropout/smote+weights", mean_sd="0.1055", ece="0.3890"),
    *_of("logistic", sensitivity="37.37%"),
    *_simulated(*_of("logistic", auc="0.9181")),
    *_of("logistic", accuracy="96.61%"),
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
        figure(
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
        "After SMOTE both weights are 1, so the two are one fit.",
        fixed_by="method",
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

_CHOSEN = "Of the threshold chosen on inner folds for a specificity of 95% or more."
THRESHOLD = tuple(_of(HEADLINE, _CHOSEN, specificity="21.56%"))
