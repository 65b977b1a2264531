"""Sentences on what was really run, by topic. The methods paragraph and checklists share them."""

from posterisk.cohort.loading.rare_labels import RARE_LABELS
from posterisk.core import numbers
from posterisk.core.wording import counted, listed, when
from posterisk.evidence.assess import Assessed
from posterisk.models.keys import CONDITIONS, Key
from posterisk.models.registry import MODELS
from posterisk.report.lineup import Lineup
from posterisk.report.methods.contrasts import planned_contrasts
from posterisk.report.methods.directions import directions
from posterisk.report.methods.missing_values import blanks_in_development
from posterisk.report.methods.sampling import sampled_intervals, sampling
from posterisk.report.methods.validation import other_cohorts, validated
from posterisk.report.subject import by_horizon, coded_event, label_of, outcome_words, patients_of
from posterisk.study.parts import Development
from posterisk.study.planning.plan import Plan
from posterisk.study.results import Results

_RECALIBRATIONS = {
    "platt": "Platt scaling on inner folds",
    "isotonic": "isotonic regression on inner folds",
    "offset": "removing the offset that equal classes add to the log-odds",
}


def statements(results: Results, lineup: Lineup) -> dict[str, str]:
    """In the order of the paragraph. A topic that does not apply is absent."""
    found = {
        "data": _data(results),
        "use": _use(results),
        "follow-up": outcome_words(results).definition,
        "eligibility": when(kept := results.excluded.where, f"We kept the rows with {kept}."),
        "exclusions": _exclusions(results),
        "population": sampling(results),
        **_made(results, lineup),
        **_evaluated(results, lineup),
        "software": f"The analysis used posterisk {results.provenance.versions['posterisk']}, "
        f"with seed {results.provenance.seed}.",
    }
    return {topic: text for topic, text in found.items() if text}


def _data(results: Results) -> str:
    cohort = results.cohort
    size, event = patients_of(results), f"the event ({coded_event(results)}){by_horizon(results)}"
    if cohort.rows == cohort.patients:
        return f"The cohort held {size}, {cohort.events:,} with {event}."
    return (
        f"The cohort held {cohort.rows:,} rows of {size}, with {event} in "
        f"{cohort.events:,} rows; every split, interval and test treated the patient as the unit."
    )


def _use(results: Results) -> str:
    said = {"Intended population": results.population, "Action at the threshold": results.action}
    return " ".join(f"{topic}: {text.rstrip('.')}." for topic, text in said.items() if text)


def _exclusions(results: Results) -> str:
    groups = [
        f"{'under five rows' if rows is None else counted(rows, 'row')} {why}"
        for why, rows in results.excluded.by_reason.items()
    ]
    text = f"We excluded {listed(groups)}." if groups else "No row was excluded."
    return text + when(results.outcome.blank_is_no, " A blank outcome was counted as no event.")


def _made(results: Results, lineup: Lineup) -> dict[str, str]:
    """Where the predictions came from."""
    if results.development:
        return _developed(results.development, results, lineup)
    entry, model = lineup.focus
    threshold = f"Decisions were taken at a risk of {numbers.level(model.threshold)}."
    if results.validation:
        return validated(results.validation, results, entry) | {"threshold": threshold}
    names = listed(lineup[key].label for key in results.models)
    made = f"Predictions made elsewhere ({names}) were judged as given."
    return {"predictions": made, "threshold": when(not model.ranks_only, threshold)}


def _developed(development: Development, results: Results, lineup: Lineup) -> dict[str, str]:
    plan = development.plan
    fitted = [MODELS[name].worded_for(plan.outcome_kind) for name in plan.models]
    models = listed([model.description for model in fitted], most=99)
    failed = listed([lineup[key].label for key in results.failed if key == str(Key.parse(key).raw)])
    rare = (name for f in results.findings if f.code == RARE_LABELS for name in f.columns)
    pooled = listed((label_of(results, name) for name in rare), most=99)
    kinds = {each.kind for each in results.cohort.table}
    saved, repeated = results.saved_model, results.cohort.rows > results.cohort.patients
    return {
        "preparation": _preparation(plan),
        "predictors": _predictors(results, plan),
        "missing": blanks_in_development(results, plan),
        "models": f"We fitted {models}."
        + when(repeated, " Rows had equal weights, summing to the effective number of patients.")
        + when(failed, f" These failed, and have no results: {failed}."),
        "coding": when("category" in kinds, "Categories became indicators. ")
        + when(pooled, f"Levels of {pooled} that fewer than five patients had were pooled. ")
        + "Numbers were standardised in training rows, and extreme values were capped.",
        "fitting": " ".join(dict.fromkeys(s for model in fitted for s in model.methods)),
        "directions": directions(results, plan),
        "sampling": _sampling(development, outcome_words(results).thinning),
        "tuning": "Any tuning or early stopping used the training rows alone"
        + when(plan.grid, f", with a grid of settings for {listed(list(plan.grid))}")
        + ".",
        "rebalancing": _rebalancing(plan),
        "design": _design(development, results.assessed),
        "predictions": "Each tested row's risk, the mean over the model's draws, came from a fit "
        "that had not seen it; all preprocessing was repeated within each fit.",
        "threshold": _threshold(results, plan),
        "saved": f"The final model ({lineup[saved].label}) was refitted on all rows."
        if saved
        else "",
        "external": other_cohorts(results),
    }


def _preparation(plan: Plan) -> str:
    steps = {
        "left out {}": [*plan.drop, *plan.left_out],
        "declared codes for missing in {}": [
            "all columns" if c == "*" else c for c in plan.missing
        ],
        "merged the categories of {}": list(plan.merge),
    }
    done = [step.format(listed(columns)) for step, columns in steps.items() if columns]
    done += [f"defined {name} as {formula.words}" for name, formula in plan.derive.items()]
    return when(done, f"Before modelling, we {'; '.join(done)}.")


def _predictors(results: Results, plan: Plan) -> str:
    count = results.cohort.predictors
    text = f"There {'was' if count == 1 else 'were'} {counted(count, 'candidate predictor')}"
    text += when(plan.predictor, ", named by the authors")
    if plan.screen is None:
        return f"{text}, and no screening."
    kept = when(plan.keep, f", always keeping {listed(list(plan.keep))}")
    test = outcome_words(results).screening
    return f"{text}, screened within training rows at p < {plan.screen:g} by {test}{kept}."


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
        f" Where the rows were too many, the sampler kept at most {most:,} {how} for the "
        "selection.",
    )


def _rebalancing(plan: Plan) -> str:
    conditions = [CONDITIONS[each] for each in plan.conditions if each != "none"]
    text = "The classes were not rebalanced."
    if conditions:
        text = (
            f"Each model was also fitted with {listed(conditions)}, applied to training rows only."
        )
    for condition, outputs in (("weights", "Rebalanced"), ("none", "Unweighted")):
        methods = [_RECALIBRATIONS[each] for each in plan.recalibrations(condition)]
        if methods and (conditions or condition == "none"):
            text += f" {outputs} outputs were also recalibrated by {listed(methods)}."
    return text


def _design(development: Development, tested: Assessed) -> str:
    said = f"Performance was measured {development.how_tested}"
    if development.plan.design == "holdout":
        return f"{said}: {tested.rows:,} rows, {tested.events:,} with the event."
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
    whose = "population's" if results.cohort.sampling else "training rows'"
    return f"No clinical threshold was given, so the {whose} {rate} served as one."


def _evaluated(results: Results, lineup: Lineup) -> dict[str, str]:
    model, referral = results.models[results.focus], results.referral.get(results.focus)
    size, words = results.cohort.sample_size, outcome_words(results)
    intervals = words.intervals.format(resamples=results.assessed.resamples)
    found = {
        "measures": f"{words.measures} The 95% intervals are "
        f"{sampled_intervals(results) or intervals}; they leave out the variance of refitting."
        + when(model.sites or model.subgroups, f" {words.within_groups}")
    }
    if model.ranks_only:
        found["measures"] = (
            "A score is no risk, so we assessed only its discrimination, by the AUC."
        )
    if any(not results.models[each.reference].ranks_only for each in results.comparisons):
        test = "a t-test over sites" if model.sites_held_out else words.paired_tests
        brier = any(each.loss == "brier" for each in results.comparisons)
        losses = "Log losses" + when(brier, " (Brier scores, where a risk of 0 or 1 was wrong)")
        found["comparisons"] = f"{losses} were compared by {test}, with Holm's correction."
    found["contrasts"] = planned_contrasts(results)
    if model.sites:
        found["sites"] = (
            f"Results at {counted(len(model.sites), 'site')} were summarised by random effects "
            "(REML, with Hartung and Knapp's interval; variances were smoothed by site size for "
            "log loss and the Brier score, and for all measures if sites averaged under 25 events)."
        )
    if model.subgroups:
        by = listed(label_of(results, column) for column in model.subgroups)
        found["subgroups"] = f"Performance was also measured by {by}."
    if referral is not None:
        found["referral"] = (
            f"The main model ({lineup.focus[0].label}) leaves a patient uncertain when "
            f"{referral.description}."
        )
    if results.development:
        found |= _of_the_final_model(results.development)
    if size is not None and not model.ranks_only:
        needs = when(results.development, f"{size.development:,} patients for development and ")
        found["size"] = (
            f"Riley's criteria ask for {needs}{size.validation:,} patients for validation, to "
            "estimate O:E, the calibration slope and the AUC precisely"
            f".{words.size_note}"
        )
    return found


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
