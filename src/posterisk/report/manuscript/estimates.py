"""Figures as a journal prints them, and the sentences that the abstract and results share."""

from collections.abc import Mapping

from posterisk.core import numbers
from posterisk.core.estimates import Interval
from posterisk.core.numbers import Style
from posterisk.core.wording import capitalised, counted, listed, when
from posterisk.evidence.cohort.description import CohortSummary
from posterisk.evidence.performance import Performance
from posterisk.evidence.validation.update import Update
from posterisk.report.manuscript.draft import Draft
from posterisk.report.methods.sampling import implied_rate
from posterisk.report.settings import StudySetting
from posterisk.report.topics.model_table import journal_style


def with_ci(value: Interval, style: Style) -> str:
    """For a paragraph's first interval. Those after it go unnamed."""
    return numbers.with_limits(value, style).replace("(", "(95% CI ")


def headline(model: Performance, metric: str) -> str:
    return numbers.with_limits(model.headline(metric), journal_style(metric))


def size_of(cohort: CohortSummary, draft: Draft) -> str:
    patients = counted(cohort.patients, when(draft.results.simulated, "simulated ") + "patient")
    rows = counted(cohort.rows, "visit" if cohort.visits else "record")
    return patients if cohort.rows == cohort.patients else f"{rows} of {patients}"


def events_in(cohort: CohortSummary) -> str:
    """One patient's event may follow several visits, so patients are counted."""
    if cohort.visits:
        return f"{cohort.visits.with_event:,} of whom had the event"
    return counted(cohort.events, "event")


def outcomes(setting: StudySetting, draft: Draft) -> str:
    """Who was in a cohort, and how many had the event."""
    cohort, by = setting.cohort, draft.words.by_horizon
    risk, design = cohort.observed_risk, cohort.sampling
    share = when(not by, f" ({numbers.percent(cohort.events / cohort.rows)})")
    had = f", of whom {cohort.events:,}{share} had {draft.the_event}{by}"
    if cohort.visits:
        had = f", of whom {cohort.visits.with_event:,} had {draft.the_event}. It occurred{by} in "
        had += counted(cohort.events, "instance")
    elif cohort.rows > cohort.patients:
        had = f"; {cohort.events:,}{share} of the records were followed by {draft.the_event}"
        had += by.replace(" by ", " within ", 1)
    said = f"{capitalised(setting.name)} comprised {size_of(cohort, draft)}{had}"
    weighted = when(design and design.weight, "weighted ")
    if by and risk:
        said += f", for a {weighted}risk of {with_ci(risk, numbers.percent)}"
        adjusted = cohort.follow_up and cohort.follow_up.risks[0].weighted
        if adjusted and adjusted.estimate:
            said += f", or {numbers.percent(adjusted.value)} with conditional censoring weights"
        return f"{said}."
    if design and design.prevalence:
        said += f". The population's rate was taken to be {numbers.level(design.prevalence)}."
        return f"{said} {implied_rate(design)}".strip()
    if weighted and risk:
        return f"{said}. Weighted to the population, that is {with_ci(risk, numbers.percent)}."
    return f"{said}."


def performance(setting: StudySetting, draft: Draft, key: str | None = None) -> str:
    """Discrimination and calibration, in one sentence, of the cohort's main model or another."""
    model, name = setting.model, draft.model_in(setting)
    if key:
        model, name = setting.evidence.models[key], draft.name(key)
    figures = [f"AUC of {with_ci(model.headline('auc'), journal_style('auc'))}"]
    if not model.ranks_only:
        figures.append(f"an O:E ratio of {headline(model, 'oe_ratio')}")
    if not (model.ranks_only or model.rests_on_clipping):
        figures.append(f"a calibration slope of {headline(model, 'calibration_slope')}")
    mean = when(model.sites_held_out, ", on average,")
    if key:
        where = when(draft.settings[1:], f" {setting.where}")
        return f"{capitalised(name)} had{mean} an {listed(figures)}{where}."
    return f"{capitalised(setting.where)}, {name} had{mean} an {listed(figures)}."


def benefit(setting: StudySetting) -> str:
    """Net benefit at the threshold; nothing where it is hidden."""
    model = setting.model
    is_chosen = all(each.code != "threshold" for each in setting.evidence.findings)
    at = f"At {'a' if is_chosen else 'an illustrative'} threshold of "
    at += f"{numbers.level(model.threshold)}, net benefit was"
    if model.sites_held_out and not model.ranks_only:
        # Pooled, a model would gain merely by telling high-risk sites from low-risk ones.
        gains = [site["net_benefit_gain"] for site in model.sites]
        sides = [gain.side_of(0) for gain in gains]
        unknown = sum(gain.estimate is None for gain in gains)
        return (
            f"{at} clearly higher than that of treating all or none at {sides.count(1) or 'none'} "
            f"of {len(sides)} sites, and clearly lower at {sides.count(-1) or 'none'}"
            + when(unknown, f"; it is not reported at {unknown}")
            + "."
        )
    own, gain = model["net_benefit"], model["net_benefit_gain"]
    if own.estimate is None:
        return ""
    return (
        f"{at} {numbers.fixed(own.value)}, a gain of {numbers.with_limits(gain, numbers.fixed)} "
        "over the better of treating all and treating none."
    )


def measures(model: Performance, names: Mapping[str, str]) -> str:
    """Those of these that are known, as in "sensitivity 80.1% (75.0% to 84.4%)"."""
    return listed(
        f"{label} {headline(model, name)}"
        for name, label in names.items()
        if name in model.metrics and model[name].estimate is not None
    )


def elsewhere(setting: StudySetting, draft: Draft) -> str:
    """Another cohort's size and the model's performance there, for the abstract."""
    size = f"{size_of(setting.cohort, draft)}, {events_in(setting.cohort)}"
    return performance(setting._replace(where=f"{setting.where} ({size})"), draft)


def update_gain(update: Update, draft: Draft) -> str:
    """What the update that was made did for the log loss, and what the data support."""
    words, change = draft.words.updates, update.gains[update.kind].negated()
    added = when(update.added, f", which added {draft.labels(update.added)},")
    plainer = {update.kind: "that update", "none": "leaving the model as it was"}
    chosen = plainer.get(update.supported, words[update.supported])
    return (
        f"{capitalised(words[update.kind])}{added} changed the cross-validated log loss by "
        f"{with_ci(change, journal_style('log_loss'))}, and the data supported {chosen}."
    )
