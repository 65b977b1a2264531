"""The methods' sentences on how the models were developed and tested."""

from posterisk.cohort.loading.rare_labels import RARE_LABELS
from posterisk.core import numbers
from posterisk.core.wording import counted, listed, spelt, when
from posterisk.evidence.assess import Assessed
from posterisk.evidence.shortening import ALLOWANCE, SAME_AUC
from posterisk.models.encoders import STANDARD_LIMIT
from posterisk.models.keys import CONDITIONS, Key
from posterisk.models.registry import MODELS
from posterisk.report.lineup import Lineup
from posterisk.report.methods.missing_values import blanks_in_development
from posterisk.report.methods.validation import other_cohorts
from posterisk.report.subject import label_of, outcome_words
from posterisk.study.parts import Development
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results

_AS_GOOD = (
    "A short model was called about as good as the full one if its log loss was higher by no more "
    f"than one standard error of the difference (held between {ALLOWANCE[0]:.0%} and "
    f"{ALLOWANCE[1]:.0%} of the full model's loss), and its AUC lower by no more than {SAME_AUC}."
)
_PENALTY = "Ridge penalties were chosen by marginal likelihood"
_RECALIBRATIONS = {
    "platt": "Platt scaling on inner folds",
    "isotonic": "isotonic regression on inner folds",
    "offset": "removing the offset that equal classes add to the log-odds",
}


def developed(development: Development, results: Results, lineup: Lineup) -> dict[str, str]:
    plan, saved = development.plan, results.saved_model
    return {
        "preparation": _preparation(plan),
        "predictors": _predictors(results, plan),
        "missing": blanks_in_development(results, plan),
        **_models(plan, results, lineup),
        "coding": _coding(results),
        "directions": _directions(results, plan),
        "sampling": _sampling(development, outcome_words(results).thinning),
        "tuning": "Any tuning used the training data alone"
        + when(plan.grid, f", from a grid for {listed(lineup[name].label for name in plan.grid)}")
        + ".",
        "rebalancing": _rebalancing(plan),
        "design": _design(development, results.assessed),
        "predictions": "Every step of modelling, from imputation to tuning, was repeated within "
        "each training set, so that no prediction came from a fit that had seen the patient. The "
        "predicted risk was the mean over the model's posterior draws.",
        "threshold": _threshold(results, plan),
        "saved": when(saved, "The final model was then fitted to the whole cohort."),
        "external": other_cohorts(results),
        **_of_the_final_model(development),
    }


def _models(plan: Plan, results: Results, lineup: Lineup) -> dict[str, str]:
    """The main model and any short ones are described in the paper, and the rest apart."""
    models = {name: MODELS[name].worded_for(plan.outcome_kind) for name in plan.models}
    main = Key.parse(results.focus)
    others = listed((each.description for name, each in models.items() if name != main.model), 99)
    failed = listed(lineup[key].label for key in results.failed if key == str(Key.parse(key).raw))
    short = [name for name, each in models.items() if each.projects]
    leading = [s for name in (main.reference.model, *short) for s in models[name].methods]
    rest = (s for each in models.values() for s in each.methods if s not in leading)
    penalty = _PENALTY + when(plan.conditions[1:], ", or after rebalancing by inner folds") + "."
    is_by_evidence = any(
        "penalty" not in {**plan.settings.get(name, {}), **plan.grid.get(name, {})}
        for name in models.keys() & {"logistic", "cox", "spline"}
    )
    leading += [_AS_GOOD] * bool(short)
    return {
        "models": f"The main model was {models[main.model].description}."
        + when(others, f" We compared it with {others}.")
        + when(failed, f" These could not be fitted: {failed}."),
        "fitting": " ".join(filter(None, dict.fromkeys([*leading, outcome_words(results).hazards])))
        + when(
            results.cohort.rows > results.cohort.patients and not results.cohort.visits,
            " Records had equal weights, which were discounted for a patient's repeats.",
        ),
        "comparators": " ".join([*dict.fromkeys(rest), *[penalty] * is_by_evidence]),
    }


def _coding(results: Results) -> str:
    rare = (name for f in results.findings if f.code == RARE_LABELS for name in f.columns)
    pooled = listed((label_of(results, name) for name in rare), most=99)
    has_categories = any(each.kind == "category" for each in results.cohort.table)
    return (
        "Continuous predictors were standardised in the training data, "
        f"and values beyond {STANDARD_LIMIT:.0f} standard deviations were held at that limit."
        + when(has_categories, " Categorical predictors entered as indicators.")
        + when(pooled, f" Levels of {pooled} that fewer than five patients had were pooled.")
    )


def _directions(results: Results, plan: Plan) -> str:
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


def _preparation(plan: Plan) -> str:
    steps = {
        "left out {}": [*plan.drop, *plan.left_out],
        "declared codes for missing in {}": [
            "all columns" if c == "*" else c for c in plan.missing
        ],
        "merged the categories of {}": list(plan.merge),
    }
    done = [step.format(listed(columns)) for step, columns in steps.items() if columns]
    return when(done, f"Before modelling, we {'; '.join(done)}.")


def _predictors(results: Results, plan: Plan) -> str:
    count = results.cohort.predictors
    text = f"There {'was' if count == 1 else 'were'} {spelt(count, 'candidate predictor')}"
    text += when(plan.predictor, ", named by the authors")
    if plan.screen is None:
        return f"{text}, and none was removed by screening."
    kept = when(plan.keep, f", always keeping {listed(list(plan.keep))}")
    test = outcome_words(results).screening
    return f"{text}, screened within the training data at p < {plan.screen:g} by {test}{kept}."


def _sampling(development: Development, how: str) -> str:
    choices = [each for fits in development.fits.values() for each in (*fits.folds, fits.final)]
    r_hats = [each.mixing.r_hat for each in choices if each and each.mixing]
    if not r_hats:
        return ""
    used = [each.settings.get("rows used") for each in choices if each]
    most = max((rows for rows in used if isinstance(rows, int)), default=0)
    return (
        "The median over patients of the split R-hat of the log-odds was at most "
        f"{numbers.fixed(max(r_hats))} in any fit."
    ) + when(
        most,
        f" Where the records were too many, the sampler kept at most {most:,} {how} for the "
        "selection.",
    )


def _rebalancing(plan: Plan) -> str:
    conditions = [CONDITIONS[each] for each in plan.conditions if each != "none"]
    text = "No correction was made for class imbalance."
    if conditions:
        text = f"Each model was also fitted with {listed(conditions)}, in the training data only."
    for condition, outputs in (("weights", "Rebalanced"), ("none", "Unweighted")):
        methods = [_RECALIBRATIONS[each] for each in plan.recalibrations(condition)]
        if methods and (conditions or condition == "none"):
            text += f" {outputs} outputs were also recalibrated by {listed(methods)}."
    return text


def _design(development: Development, tested: Assessed) -> str:
    said = f"Performance was measured {development.how_tested}"
    if development.plan.design == "holdout":
        return f"{said}: {tested.rows:,} records, {tested.events:,} with the event."
    stratified = when(development.plan.design == "cv", " Folds were stratified by the outcome.")
    averaged = when(tested.repeats > 1, " Measures were averaged over the repeats.")
    return f"{said}.{stratified}{averaged}"


def _threshold(results: Results, plan: Plan) -> str:
    if plan.threshold is not None:
        return f"The decision threshold was set at {numbers.level(plan.threshold)}."
    for name, required in (("sensitivity", plan.sensitivity), ("specificity", plan.specificity)):
        if required is not None:
            return (
                f"The decision threshold was chosen on inner folds for a {name} of "
                f"{numbers.level(required)} or more."
            )
    rate = outcome_words(results).observed_risk
    whose = "population's" if results.cohort.sampling else "cohort's"
    return f"No clinical threshold was given, so the {whose} {rate} served as one."


def _of_the_final_model(development: Development) -> dict[str, str]:
    found, reasons, refits = {}, development.explanations, development.instability
    if reasons is not None:
        found["explanations"] = (
            f"The final model was explained by {'exact' if reasons.exact else 'sampled'} Shapley "
            f"values on the scale of risk, for {counted(reasons.patients, 'patient')}."
        )
    if refits is not None:
        found["refits"] = (
            f"Optimism and instability were estimated by repeating the whole procedure on "
            f"{refits.refits:,} bootstrap samples."
        )
    return found
