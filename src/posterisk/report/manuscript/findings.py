"""The results in prose, with each main table and figure after the paragraph that points to it."""

from collections.abc import Iterator, Mapping

from posterisk.core import numbers
from posterisk.core.wording import IN_A_YEAR, capitalised, counted, listed, spelt, when, whole_years
from posterisk.evidence.comparisons import Verdict
from posterisk.evidence.performance import with_named_groups
from posterisk.evidence.verdicts.calibration import sites_in_error
from posterisk.report.document import Chart, ReportTable
from posterisk.report.manuscript import estimates, figures, verdicts
from posterisk.report.manuscript.blocks import (
    Block,
    Heading,
    Prompt,
    See,
    Sentence,
    paragraph,
    pointing,
)
from posterisk.report.manuscript.claims import claims
from posterisk.report.manuscript.draft import Draft
from posterisk.report.manuscript.flow import flow_diagram
from posterisk.report.manuscript.treatment import benefit_results
from posterisk.report.settings import StudySetting
from posterisk.report.subject import label_of, named_subgroups
from posterisk.report.topics.model_table import journal_style, journal_table
from posterisk.report.topics.over_time import incidence_charts
from posterisk.report.topics.table_one import TABLE_ONE, arm_headings, table_one
from posterisk.report.topics.visits import gain_sentences, visits_each
from posterisk.study.parts import Development

Parts = Mapping[str, ReportTable | Chart]  # the report's, by name
_ACROSS_RISKS = "Calibration and net benefit were also examined across the range of risk."
_OVER_TIME = "The observed risk over time is shown for groups of predicted risk."
_MOST_OF_A_KIND = 3  # figures, of two cohorts each
_RATIOS = ("odds-ratios", "hazard-ratios")
_BY_SITE = Prompt("Say how the patients differed between sites.", "20b")
_IN_SUBGROUPS = {"auc": "the AUC ranged", "oe_ratio": "the O:E ratio", "sensitivity": "sensitivity"}
_NO_SUBGROUPS = Prompt("Report performance in important subgroups, or say why not.", "23a")
_AS_PUBLISHED = Prompt(
    "Check it against its source, and say whether any of these patients took part in developing it."
)
_LEADING = 3
_RATES = {
    "sensitivity": "sensitivity was",
    "specificity": "specificity",
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
}


def findings(draft: Draft, parts: Parts) -> Iterator[Block]:
    yield Heading("Results", 1)
    yield from _participants(draft)
    if development := draft.results.development:
        yield Heading("Model development")
        yield paragraph(*_development(development, draft))
        yield from _specification(development, draft, parts)
    if equation := parts.get("published-equation"):
        yield Heading("Model specification")
        yield paragraph(
            pointing("We give the equation as it was applied.", equation.name), _AS_PUBLISHED
        )
        yield equation
    yield from _performance(draft, parts)
    yield from benefit_results(draft, parts)
    yield from _updating(draft, parts)


def _participants(draft: Draft) -> Iterator[Block]:
    results = draft.results
    first, *rest = (
        sentence
        for each in draft.settings
        for sentence in (
            estimates.outcomes(each, draft),
            visits_each(each.cohort),
            _follow_up(each, draft),
        )
    )
    yield Heading("Participants")
    yield paragraph(
        pointing(first, "manuscript-flow"),
        *rest,
        draft.ask("20a"),
        "" if results.development else draft.ask("21"),
    )
    yield flow_diagram(draft)
    compared = results.external or not results.development
    described = "The patients' characteristics"
    described += when(results.cohort.visits, " at their first visit")
    described += f" are summarised by {'arm' if arm_headings(results) else 'outcome'}"
    described += when(results.external, " and by cohort")
    gaps = results.missing_data.gaps if results.missing_data else ()
    by_site = [each.predictor for each in gaps if each.varies_by_site]
    incomplete = results.missing_data and results.missing_data.incomplete_rows
    yield paragraph(
        pointing(when(results.cohort.table, f"{described}."), TABLE_ONE),
        See(_RATIOS, sentence="Crude and adjusted associations are in the supplement"),
        when(
            incomplete,
            f"In {draft.settings[0].name}, {counted(incomplete or 0, draft.unit)} lacked one "
            "predictor or more.",
        ),
        when(by_site, f"Missingness of {draft.labels(by_site)} differed widely between sites."),
        draft.ask("20b", unless=results.cohort.table),
        _BY_SITE if draft.settings[0].model.sites else "",
        draft.ask("20c", unless=not results.evaluation) if compared else "",
    )
    if results.cohort.table:
        yield table_one(results)


def _follow_up(setting: StudySetting, draft: Draft) -> str:
    followed, unit = setting.cohort.tabulated.follow_up, draft.words.time_unit
    if followed is None:
        return ""
    said = []
    if followed.censored is not None:
        competing = when(
            followed.competing, f"{followed.competing or 0:,} had had a competing event and "
        )
        censored = f"{followed.censored:,}" if followed.censored else "none"
        first = draft.words.period(draft.results.outcome.horizons[0])
        then = f"within {first} of their first visit," if setting.cohort.visits else "by then"
        said.append(f"{then} {competing}{censored} had been censored")
    if (median := followed.median.estimate) is not None:
        if whole_years(draft.results.outcome.horizons[0], unit):
            median, unit = median / IN_A_YEAR[str(unit)], "years"
        length = numbers.significant(median, 2 if unit == "years" else 3)
        said.append(f"median follow-up was {length}{when(unit, f' {unit}')}")
    return when(said, f"{capitalised('; '.join(said))}.")


def _development(development: Development, draft: Draft) -> Iterator[Sentence]:
    results, cohort, tested = draft.results, draft.results.cohort, draft.results.assessed
    if tested.rows < cohort.rows:
        size = f"{counted(tested.rows, draft.unit)} with {counted(tested.events, 'event')}"
        if cohort.visits:
            size = f"{counted(tested.rows, 'visit')} of {counted(tested.patients, 'patient')}"
        yield f"Performance was measured in {size}."
    if saved := results.saved_model:
        size = f"{counted(cohort.rows, draft.unit)}, with {counted(cohort.events, 'event')}"
        size = estimates.size_of(cohort, draft) if cohort.visits else size
        yield f"The final model, {draft.name(saved)}, was fitted to all {size}."
    if reasons := development.explanations:
        leading = [each.predictor for each in reasons.importance[:_LEADING]]
        said = f"Its risks depended most on {draft.labels(leading)}."
        yield pointing(said, "beeswarm", "effect-curves")
    if short := development.equations.get("short"):
        kept = draft.labels([term.predictor for term in short.formula.terms], most=50)
        yield pointing(f"The short model kept {kept}.", "chosen")
    if refits := development.instability:
        yield pointing(
            "Refitting on bootstrap samples changed a patient's risk by "
            f"{numbers.points(refits.overall.absolute_change)} percentage points on average.",
            "optimism",
            "instability",
        )
    yield draft.ask("21")


def _specification(development: Development, draft: Draft, parts: Parts) -> Iterator[Block]:
    results = draft.results
    saved = results.saved_model
    said: list[Sentence] = []
    if saved and saved not in development.equations and saved not in development.cards:
        said.append(
            f"{capitalised(draft.name(saved))} has no closed equation, and is given in full by its "
            "model file."
        )
    shown = []
    if key := draft.written_out:
        suffix = key.replace("/", "-")
        shown = [name for kind in ("equation", "baseline") if (name := f"{kind}-{suffix}") in parts]
        written = f"We give the equation of {draft.name(key)}, with a worked example."
        said.append(pointing(written, *shown, f"nomogram-{suffix}"))
        if key != saved:
            theirs = "That is a different model, whose own performance is reported below."
            said.append(pointing(theirs, "models"))
            said.append(_if_worse(key, draft))
    if "points-card" in parts:
        shown.append("points-card")
        said.append(pointing("The points score can be worked by hand.", "points-card"))
    yield Heading("Model specification")
    yield paragraph(*said, draft.ask("22"))
    yield from (parts[name] for name in shown)


def _if_worse(key: str, draft: Draft) -> str:
    """A reader will use the printed equation, and must know what it gives up."""
    focus = draft.results.focus
    worse = {(key, focus, Verdict.WORSE), (focus, key, Verdict.BETTER)}
    places = listed(
        setting.where
        for setting in draft.settings
        if any((x.model, x.reference, x.verdict) in worse for x in setting.evidence.comparisons)
    )
    return when(places, f"It predicted significantly worse than {draft.name(focus)} {places}.")


def _performance(draft: Draft, parts: Parts) -> Iterator[Block]:
    results, home = draft.results, draft.settings[0]
    yield Heading("Model performance")
    for setting in draft.settings:
        model = setting.model
        concordance = estimates.measures(model, {"c_index": "Harrell's C was"})
        # Rates of pooled sites would be another analysis than the means beside them.
        rates = when(not model.sites_held_out, estimates.measures(model, _RATES))
        yield paragraph(
            pointing(estimates.performance(setting, draft), "models", "manuscript-roc"),
            when(concordance, f"{concordance}."),
            *verdicts.miscalibration(setting),
            estimates.benefit(setting),
            when(rates, f"There, {rates}."),
        )
        others = any(results.is_main(key) for key in results.models.keys() - draft.main_models)
        further = when(others and setting is home, "The supplement has the other models.")
        yield paragraph(
            *claims(setting, draft),
            *_complete_rows(setting, draft),
            pointing(further, "other-models"),
        )
    if results.development and (gains := results.development.visit_gains):
        *said, last = gain_sentences(gains)
        yield paragraph(*said, pointing(last, "visit-gains"))
    yield paragraph(*_simpler_models(draft))
    title = f"Performance in predicting {draft.the_event}{draft.words.by_horizon}"
    yield journal_table("models", title, draft.main_models, results, draft.lineup)
    if home.model.sites:
        yield paragraph(*_sites(draft), draft.ask("23b"))
        if home.model.sites_held_out and isinstance(chart := parts.get("sites-plot"), Chart):
            yield figures.by_site(chart)
    curves = list(figures.performance_figures(draft))[:_MOST_OF_A_KIND]
    over_time = list(incidence_charts(results, draft.lineup))[:_MOST_OF_A_KIND]
    yield paragraph(
        pointing(when(curves, _ACROSS_RISKS), *(each.name for each in curves)),
        pointing(when(over_time, _OVER_TIME), *(each.name for each in over_time)),
        *_other_horizons(draft),
        *_subgroups(draft),
        _referral(draft),
        _drift(draft),
        draft.ask("23a") if named_subgroups(results) or "23a" in draft.answers else _NO_SUBGROUPS,
    )
    yield from (*curves, *over_time)


def _complete_rows(setting: StudySetting, draft: Draft) -> Iterator[Sentence]:
    for found in setting.evidence.complete_rows:
        aucs = listed(
            f"{numbers.with_limits(model['auc'], journal_style('auc'))} for {draft.name(key)}"
            for key, model in list(found.models.items())[:2]
        )
        if found.rows:
            said = f"Among the {counted(found.rows, draft.unit)} with every predictor of the "
            yield pointing(f"{said}equation, the AUC was {aucs}.", "complete-rows")


def _simpler_models(draft: Draft) -> Iterator[Sentence]:
    """How well the models did that a reader could take from the paper's own pages."""
    results, development = draft.results, draft.results.development
    for key in dict.fromkeys([draft.written_out, "points"]):
        if key and key != results.focus and key in results.models:
            # The last cohort that has it is the hardest test, and the table has the others.
            *_, setting = (each for each in draft.settings if key in each.evidence.models)
            if key != setting.evidence.focus:  # whose figures have been given
                yield estimates.performance(setting, draft, key)
    if development and (found := development.shortening):
        size = found.sizes[found.size - 1]
        loss, auc = (numbers.with_limits(gap, numbers.fixed) for _, gap in size.less_full)
        yield pointing(
            f"Keeping {spelt(found.size, 'predictor')}, as the analysis plan specified, "
            f"changed the network's log loss by {loss} and its AUC by {auc}, so the short model "
            f"was {'about' if size.as_good else 'not'} as good.",
            "sizes-in-figures",
            "sizes",
        )


def _other_horizons(draft: Draft) -> Iterator[Sentence]:
    results = draft.results
    for each in results.horizons:
        if found := each.models.get(results.focus):
            auc, ratio = (
                numbers.with_limits(found[name], journal_style(name))
                for name in ("auc", "oe_ratio")
            )
            yield pointing(
                f"For the risk by {draft.words.period(each.horizon)}, the AUC "
                f"{draft.settings[0].where} was {auc} and the O:E ratio {ratio}.",
                "horizons",
            )


def _subgroups(draft: Draft) -> Iterator[Sentence]:
    results = draft.results
    model = with_named_groups(results.models[results.focus], results.words, None)
    for column, groups in model.subgroups.items():
        ranges, by = [], label_of(results, column)
        for metric, name in _IN_SUBGROUPS.items():
            found = sorted(x for group in groups if (x := group[metric].estimate) is not None)
            style = journal_style(metric)
            ranges += [f"{name} from {style(found[0])} to {style(found[-1])}"] if found[1:] else []
        said = f"By {by}{when(draft.settings[1:], ' in development')}, "
        said += when(model.sites_held_out, "with the sites pooled, ")
        yield pointing(when(ranges, f"{said}{listed(ranges)}."), "by-subgroup")
        yield verdicts.in_groups(model, column, by)


def _referral(draft: Draft) -> Sentence:
    referral = draft.results.referral.get(draft.results.focus)
    share = referral.rule.referred.share.estimate if referral else None
    if not share:
        return ""
    said = f"{capitalised(draft.settings[0].where)}, the model left {numbers.percent(share)} of "
    said += f"{draft.unit}s uncertain."
    return pointing(said, "referral-outcomes")


def _drift(draft: Draft) -> Sentence:
    """Its verdict is plain prose already."""
    answer = draft.results.verdict.get("drift")
    said = answer.detail if answer and answer.tone != "none" else ""
    return pointing(said, "by-period", "by-period-plot")


def _sites(draft: Draft) -> Iterator[Sentence]:
    results = draft.results
    model = with_named_groups(results.models[results.focus], results.words, results.site)
    new_site = [
        f"{numbers.span(summary.new_site, journal_style(name))} for the {label}"
        for name, label in {"auc": "AUC", "oe_ratio": "O:E ratio"}.items()
        if (summary := model.across_sites.get(name)) and summary.new_site.low is not None
    ]
    measured = f"Performance was measured at each of {spelt(len(model.sites), 'site')}."
    yield pointing(measured, "sites-plot", "by-site", "across-sites")
    yield when(sites_in_error(model), f"Risks were {sites_in_error(model)}.")
    slopes = [x for site in model.sites if (x := site["calibration_slope"].estimate) is not None]
    if slopes[1:] and not model.rests_on_clipping:
        low, high = (numbers.two(x) for x in (min(slopes), max(slopes)))
        yield f"The sites' calibration slopes ranged from {low} to {high}."
    if new_site:
        yield f"The 95% prediction interval for a new site was {', and '.join(new_site)}."


def _updating(draft: Draft, parts: Parts) -> Iterator[Block]:
    results, update = draft.results, draft.results.update
    if update is None:
        return
    made = draft.words.updates[update.kind]
    fitted = [
        f"{name} {numbers.fixed(value)}"
        for name, value in (("intercept", update.intercept), ("slope", update.slope))
        if value is not None and (name, update.kind) != ("slope", "intercept")
    ]
    names = {"oe_ratio": "the O:E ratio", "calibration_slope": "the calibration slope"}
    figures = estimates.measures(results.models[update.key], {"auc": "the AUC was", **names})
    yield Heading("Model updating")
    yield paragraph(
        f"The model was given {made}{when(fitted, f' ({listed(fitted)})')}.",
        when(figures, f"In cross-validation, {figures}."),
        pointing(estimates.update_gain(update, draft), "update-choice"),
        "The updated model is given in full by its model file, and has not been validated in "
        "other patients.",
        draft.ask("24"),
    )
    yield parts["update-choice"]
