"""The sentences of the methods about known directions."""

from posterisk.core.wording import listed, when
from posterisk.models.registry import MODELS
from posterisk.report.subject import label_of, outcome_words
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results


def directions(results: Results, plan: Plan) -> str:
    moves = [
        f"to {move} with {listed((label_of(results, name) for name in names), most=99)}"
        for move, names in (("rise", plan.increasing), ("fall", plan.decreasing))
        if names
    ]
    if not moves:
        return ""
    free = [MODELS[name].label for name in plan.models if not MODELS[name].follows_directions]
    return (
        f"Given the other predictors, risk was constrained {' and '.join(moves)}"
        + when(free, f", except in these models: {listed(free, most=99)}")
        + "."
        + when(
            "bayes" in plan.models,
            " The semiparametric network kept each such effect additive and smooth.",
        )
        + when(
            {"logistic", "cox", "spline", "single"} & set(plan.models),
            " The regressions' draws were projected onto the constraints.",
        )
        + when(
            outcome_words(results).competing,
            " Constrained models of hazards took Fine and Gray's subdistribution hazard in place "
            "of one for each cause, by imputing a censoring time after each competing event.",
        )
    )
