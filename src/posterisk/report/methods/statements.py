"""Sentences on what was really run, by topic. The methods paragraph and checklists share them."""

from collections.abc import Iterable

from posterisk.core import numbers
from posterisk.core.wording import counted, listed, spelt, when
from posterisk.evidence.verdicts.calibration import CALIBRATION_RULE, SITE_RULE, SUBGROUP_RULE
from posterisk.evidence.verdicts.rivals import BASELINES, forms_of
from posterisk.report.lineup import Lineup
from posterisk.report.methods.contrasts import planned_contrasts
from posterisk.report.methods.development import developed
from posterisk.report.methods.sampling import sampled_intervals, sampling
from posterisk.report.methods.treatment import treatment_statements
from posterisk.report.methods.validation import updating, validated
from posterisk.report.methods.visits import follow_up_from, visit_analysis, visit_values
from posterisk.report.settings import study_settings
from posterisk.report.subject import (
    by_horizon,
    coded_event,
    label_of,
    named_subgroups,
    outcome_words,
    patients_of,
)
from posterisk.study.results import Results

_OVER_SITES = "t-tests of the difference between the means over sites, with robust standard errors"
_PRECISE = (
    " Precise means 95% intervals no wider than 0.2 for the O:E ratio and the slope, and 0.1 for "
    "the AUC."
)
_PLAUSIBLE = " Plausible risks are the posterior draws."
_UNFAMILIAR = (
    " Unfamiliar patients have a value, a combination of values or a pattern of missing values "
    "that lies well outside the training data."
)


def statements(results: Results, lineup: Lineup) -> dict[str, str]:
    """In the order of the paragraph. A topic that does not apply is absent."""
    found = {
        "data": _data(results),
        "use": _use(results),
        "follow-up": outcome_words(results).definition,
        "start": follow_up_from(results),
        "carried": visit_values(results),
        "eligibility": when(kept := results.excluded.where, f"We included patients with {kept}."),
        "exclusions": _exclusions(results),
        "derived": _derived(results),
        "mapping": _mapping(results),
        "confirmed": _confirmed(results),
        "population": sampling(results),
        **_made(results, lineup),
        "updating": updating(results),
        "visits": visit_analysis(results),
        **treatment_statements(results),
        **_evaluated(results),
        "software": f"The analysis used posterisk {results.provenance.versions['posterisk']}, "
        f"with seed {results.provenance.seed}.",
    }
    return {topic: text for topic, text in found.items() if text}


def _data(results: Results) -> str:
    cohort = results.cohort
    size, event = patients_of(results), f"the event ({coded_event(results)}){by_horizon(results)}"
    if cohort.rows == cohort.patients:
        return f"The cohort held {size}, {cohort.events:,} with {event}."
    if cohort.visits:
        return (
            f"The cohort held {size}, of whom {cohort.visits.with_event:,} had the event, and "
            f"{cohort.rows:,} visits, with {event} in {cohort.events:,}."
        )
    return (
        f"The cohort held {cohort.rows:,} rows of {size}, with {event} in "
        f"{cohort.events:,} rows; every split, interval and test treated the patient as the unit."
    )


def _use(results: Results) -> str:
    said = {"Intended population": results.population, "Action at the threshold": results.action}
    return " ".join(f"{topic}: {text.rstrip('.')}." for topic, text in said.items() if text)


def _exclusions(results: Results) -> str:
    groups = [
        f"{'under five records' if rows is None else counted(rows, 'record')} {why}"
        for why, rows in results.excluded.by_reason.items()
    ]
    text = f"We excluded {listed(groups)}." if groups else "No record was excluded."
    return text + when(results.outcome.blank_is_no, " A blank outcome was counted as no event.")


def _derived(results: Results) -> str:
    said = "; ".join(f"{name} as {text}" for name, text in results.cohort.derived.items())
    return when(said, f"We defined {said}.")


def _mapping(results: Results) -> str:
    def labels(names: Iterable[str]) -> str:
        return listed((label_of(results, name) for name in names), most=99)

    settings = study_settings(results)
    mapped = listed(each.name for each in settings if each.mapping.columns)
    said = [when(mapped, f"The names, codes and units in {mapped} were mapped to the model's.")]
    said += [
        f"In {each.name}, {labels(each.mapping.unrecorded)} "
        "had never been recorded, so each patient's risk was averaged over plausible values."
        for each in settings
        if each.mapping.unrecorded
    ]
    return " ".join(filter(None, said))


def _confirmed(results: Results) -> str:
    said = "; and that ".join(results.conclusion.confirmed)
    return when(said, f"Where automated checks raised a doubt, we confirmed that {said}.")


def _made(results: Results, lineup: Lineup) -> dict[str, str]:
    """Where the predictions came from."""
    if results.development:
        return developed(results.development, results, lineup)
    entry, model = lineup.focus
    threshold = f"Decisions were taken at a risk of {numbers.level(model.threshold)}."
    if results.validation:
        return validated(results.validation, results, entry) | {"threshold": threshold}
    given = (key for key in results.models if not (results.update and key == results.update.key))
    names = listed(lineup[key].label for key in given)
    made = f"Predictions made elsewhere ({names}) were judged as given."
    return {"predictions": made, "threshold": when(not model.ranks_only, threshold)}


def _evaluated(results: Results) -> dict[str, str]:
    model, referral = results.models[results.focus], results.referral.get(results.focus)
    size, words = results.cohort.sample_size, outcome_words(results)
    intervals = words.intervals.format(resamples=results.assessed.resamples)
    found = {
        "measures": f"{words.measures} The 95% confidence intervals are "
        f"{sampled_intervals(results) or intervals}."
        + when(model.sites or model.subgroups, f" {words.within_groups}")
    }
    found["measures"] += f" {CALIBRATION_RULE}" + when(model.subgroups, f" {SUBGROUP_RULE}")
    found["measures"] += when(model.sites, f" {SITE_RULE}")
    if model.ranks_only:
        found["measures"] = (
            "A score is no risk, so we assessed only its discrimination, by the AUC."
        )
    if any(not results.models[each.reference].ranks_only for each in results.comparisons):
        test = _OVER_SITES if model.sites_held_out else words.paired_tests
        brier = any(each.loss == "brier" for each in results.comparisons)
        losses = "Log losses" + when(brier, " (Brier scores, where a risk of 0 or 1 was wrong)")
        found["comparisons"] = (
            f"{losses} were compared by {test}, with Holm's correction for all the comparisons "
            "between models in a cohort."
        )
        found["comparisons"] += when(
            any(
                forms_of(name, results.focus)[1:] and f"gain-over-{name}" in results.verdict
                for name in BASELINES
            ),
            " Superiority to regression required a significantly lower loss than regression both "
            "with and without splines.",
        )
    ratios = results.cohort.odds_ratios or results.cohort.hazard_ratios
    found["associations"] = when(
        ratios,
        "For description only, crude and adjusted associations were estimated by unpenalised "
        f"{words.regression} regression on complete records.",
    )
    found["contrasts"] = planned_contrasts(results)
    if model.sites:
        found["sites"] = (
            f"Results at {spelt(len(model.sites), 'site')} were summarised by random effects "
            "(REML, with Hartung and Knapp's interval; variances were smoothed by site size for "
            "log loss and the Brier score, and for all measures if sites averaged under 25 events)."
        )
    if by := listed(label_of(results, column) for column in named_subgroups(results)):
        found["subgroups"] = f"Performance was also measured by {by}."
    if referral is not None:
        found["referral"] = (
            f"The main model leaves a patient uncertain, for a clinician to decide, when "
            f"{referral.description}."
            + when("plausible" in referral.description, _PLAUSIBLE)
            + when(referral.plan.unfamiliar, _UNFAMILIAR)
        )
    if size is not None and not model.ranks_only:
        to_validate = f"{size.validation:,} patients for a precise external validation"
        needs = [
            when(results.development, f"{size.development:,} patients for development"),
            when(results.external or not results.development, to_validate),
        ]
        found["size"] = (
            (
                f"Riley's criteria ask for {listed(filter(None, needs))}"
                f"{when(words.allowed_for, ', allowing for censoring')}."
            )
            + when(
                results.development,
                " For development we assumed a regression with "
                f"{counted(size.parameters, 'parameter')} and 15% of the largest possible "
                "Cox-Snell R².",
            )
            + when(needs[1], _PRECISE)
        )
    return found
