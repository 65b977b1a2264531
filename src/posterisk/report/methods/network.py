"""The default model in full, with its priors, for a paper's supplement."""

from collections.abc import Iterator

from posterisk.core import numbers
from posterisk.core.records import OutcomeKind
from posterisk.core.wording import spelt, when
from posterisk.models.bayes import hyperparameters as prior
from posterisk.models.bayes.hyperparameters import LogNormalScale
from posterisk.models.survival.intervals import MOST_INTERVALS
from posterisk.report.document import ReportTable, Row
from posterisk.report.outcome_words import OutcomeWords
from posterisk.study.planning.plan import Plan

_OUTPUT = (
    "f(x) = α + Σ βᵢ xᵢ + Σ γⱼₖ tanh({sharpness:g}(qⱼ − κₖ)) + Σ hⱼₘ tanh(sⱼₘ(qⱼ − cⱼₘ)) "
    "+ Σ vᵤ [GELU(wᵤ·x + bᵤ) − aᵤ wᵤ·x]."
)
_NOTATION = (
    "Every ε is a new standard normal variable. So are g₁ to g₇, each shared by a whole part of "
    "the model, and rᵢ, r′ᵢ and ρⱼ, each shared by all the terms of one input; a z-score shares "
    "those of its normal score. S(m; B) = B log(1 + exp(m) / B) is exp(m) with a lighter upper "
    "tail. tᵤ is the standard normal quantile at 1 − (u − 0.5) / 16. W is the "
    f"logarithm of the inputs' total variance over {prior.USUAL_WIDTH}, z-scores aside, or 0 if "
    "that is more. kᵢ is "
    f"{prior.Z_SCORE_FACTORS[0]:g} for a z-score, {prior.INDICATOR_FACTOR:g} for an indicator of "
    "a missing value or of one of several levels, and otherwise 1."
)
_SHARING = (
    "Correlated predictors shared their linear effects. For inputs i and l of different "
    "predictors, with correlation c among N effective patients, Cᵢₗ was c³ / (c² + 1 / N), times "
    f"the SD of l over that of i, which counted as at least {prior.LEAST_SHARING_SD:g}. A z-score "
    "had no weak effect and received no share. Rows of C were scaled down where their absolute "
    f"values, z-scores aside, summed to over {prior.MOST_SHARED:g}."
)
_DIRECTED = (
    "A predictor with a known direction had no cut-off, weak effect or share, and entered no "
    "hidden unit. Its slope had a one-sided prior, and was spread over the smooth steps by a "
    "Gaussian process on its logarithm."
)


_TREATED = (
    "The treatment entered no hidden unit and shared no effect. Its log ratio between two arms had "
    f"a normal prior with an SD of {prior.TREATMENT_SD:g}, and changed with the other inputs, "
    "z-scores aside, by Σ (mᵢ + m₀ βᵢ) xᵢ."
)
_SPARSITY = f"− {prior.SPARSITY:g} W"


def network(plan: Plan, words: OutcomeWords) -> Iterator[str | ReportTable]:
    knots, settings = prior.KNOTS, plan.settings.get("bayes", {})
    yield (
        "Each continuous predictor j gave two inputs: the normal score of its rank, qⱼ, and its "
        "z-score, held within ±6. Categories and missing indicators gave an input each. With x for "
        f"the centred inputs, the network's output, on the scale of the {words.scale}, was"
    )
    yield _OUTPUT.format(sharpness=prior.SHARPNESS)
    yield (
        f"The {spelt(len(knots), 'knot')} κ were evenly spaced from {_number(knots[0])} to "
        f"{_number(knots[-1])}. Each continuous predictor had {spelt(prior.CUT_OFFS, 'cut-off')} "
        f"m, and there were {prior.UNITS} hidden units u. Subtracting a unit's mean slope over "
        "standard normal inputs, aᵤ = Φ(bᵤ / √(1 + |wᵤ|²)), left straight lines to β. "
        + _SHARING
        + when(plan.increasing or plan.decreasing, f" {_DIRECTED}")
        + when(plan.randomised, f" {_TREATED}")
    )
    link, further = _HEADS[plan.outcome_kind]
    yield link + when(words.competing, " Each cause had its own network.")
    priors = _priors() | further
    if plan.randomised:
        usual = prior.USUAL_MODIFIERS
        priors["Interaction with treatment, mᵢ"] = (
            f"ε {_scale(prior.MODIFIER, 'g₈', 'd', less='')}, where g₈ is shared, and d is "
            f"−{prior.MODIFIER_SPARSITY:g} log(P / {usual}) for P candidates past {usual}"
        )
    rows: list[Row] = [{"Parameter": name, "Prior": said} for name, said in priors.items()]
    yield ReportTable("priors", "Priors of the Bayesian neural network", _NOTATION, rows)
    steps, draws = (settings.get(name, "a tuned number of") for name in ("steps", "draws"))
    yield (
        f"After a warm-up that set the step size and a diagonal preconditioner, "
        f"{spelt(prior.CHAINS, 'chain')} took {steps} steps each, and {draws} draws were kept in "
        "all. A run that mixed poorly was doubled in length, once."
    )


def _number(value: float) -> str:
    return numbers.significant(value)


def _scale(
    scale: LogNormalScale, part: str = "", shared: str = "", own: str = "ε", less: str = _SPARSITY
) -> str:
    """As `LogNormalScale` computes it."""
    terms = [part and f"{scale.part_sd:g} {part}", shared, own and f"{scale.own_sd:g} {own}"]
    total = " + ".join(filter(None, [_number(scale.centre), *terms]))
    return f"S({total}{less and f' {less}'}; {scale.bend:g})"


def _priors() -> dict[str, str]:
    curve = f"{prior.CURVE_RELEVANCE_SD:g} rⱼ + {prior.ROUGHNESS_SD:g} ρⱼ"
    hidden = prior.Z_SCORE_FACTORS[1]
    return {
        "Intercept, α": f"{prior.INTERCEPT_SD:g} ε about the cohort's level, after centring",
        "Linear weight, βᵢ": "oᵢ + eᵢ + Σ Cᵢₗ (ψ oₗ + eₗ)",
        "Own effect, oᵢ": f"ε kᵢ {_scale(prior.LINEAR, 'g₁', own='rᵢ')}",
        "Weak effect, eᵢ": f"ε kᵢ {_scale(prior.WEAK, 'g₆', own='', less='− 0.5 W')}",
        "Share of own effects, ψ": _scale(prior.SHARED, "g₆", own="", less=""),
        "Smooth step, γⱼₖ": f"ε {_scale(prior.SMOOTH, 'g₂', curve)}",
        "Height of a cut-off, hⱼₘ": f"ε {_scale(prior.CUT_HEIGHT, 'g₃', curve)}",
        "Place of a cut-off, cⱼₘ": f"{prior.CUT_PLACE_SD:g} ε",
        "Sharpness of a cut-off, sⱼₘ": _scale(prior.CUT_SHARPNESS, less=""),
        "Gain of a unit, Gᵤ": f"exp({prior.NETWORK_GAIN_SD:g} g₄ + {prior.UNIT_GAIN_SD:g} tᵤ)",
        "Attention, Aᵤᵢ": f"exp({prior.SHARED_ATTENTION_SD:g} rᵢ + {prior.NETWORK_ATTENTION_SD:g} "
        f"r′ᵢ + {prior.UNIT_ATTENTION_SD:g} ε), times {hidden:g} for a z-score",
        "Hidden weight, wᵤᵢ": f"{prior.HIDDEN_NORM:g} ε Gᵤ Aᵤᵢ / |Aᵤ|",
        "Hidden bias, bᵤ": "ε Gᵤ",
        "Output weight, vᵤ": f"ε {_scale(prior.OUTPUT, 'g₅', own='tᵤ', less='')}",
    }


# By the kind of outcome: how the output gives a risk, and the priors that this adds.
_HEADS: dict[OutcomeKind, tuple[str, dict[str, str]]] = {
    "binary": ("The likelihood was Bernoulli, with a risk of 1 / (1 + exp(−f(x))).", {}),
    "timed": (
        f"Follow-up to the last horizon was cut into up to {MOST_INTERVALS} intervals n, with zₙ "
        "running evenly from −1 to 1. The likelihood was piecewise exponential, with a hazard of "
        "λₙ Bₙ Fₙ R / (1 + (Fₙ − 1) R), where log R = (1 + φ zₙ) f(x) + zₙ δ·x. Here λₙ is the "
        "crude rate, and Fₙ = exp(θ Λₙ), with Λₙ the crude cumulative hazard, up to "
        f"{prior.MOST_CUMULATIVE:g}. As under a gamma frailty, θ = 0 gives proportional hazards, "
        "and θ = 1 proportional odds.",
        {
            "Baseline, Bₙ": f"exp({prior.BASELINE_SD:g} ε), centred over the events",
            "Change in the whole effect, φ": f"{prior.FADE_SD:g} ε",
            "Change in one effect, δᵢ": f"ε kᵢ {_scale(prior.DRIFT, own='g₇')}",
            "Frailty, θ": _scale(prior.FRAILTY, less=""),
        },
    ),
}
