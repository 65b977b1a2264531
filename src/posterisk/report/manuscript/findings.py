"""The results in prose, with each main table and figure after the paragraph that points to it."""

from collections.abc import Iterator, Mapping

from posterisk.core import numbers
from posterisk.core.wording import counted, listed, when
from posterisk.evidence.performance import with_named_groups
from posterisk.report.document import Chart, ReportTable
from posterisk.report.manuscript import estimates, figures, verdicts
from posterisk.report.manuscript.blocks import (
    Block,
    Heading,
    Sentence,
    capitalised,
    paragraph,
    pointing,
)
from posterisk.report.manuscript.draft import Draft
from posterisk.report.manuscript.flow import flow_diagram
from posterisk.report.settings import StudySetting
from posterisk.report.subject import label_of
from posterisk.report.topics.performance import model_table
from posterisk.report.topics.table_one import table_one
from posterisk.study.parts import Development

Parts = Mapping[str, ReportTable | Chart]  # the report's, by name
_LEADING = 3
_RATES = {"sensitivity": "sensitivity was", "specificity": "specificity"}


def findings(draft: Draft, parts: Parts) -> Iterator[Block]:
    yield Heading("Results", 1)
    yield from _participants(draft)
    if development := draft.results.development:
        yield Heading("Model development")
        yield paragraph(*_development(development, draft))
        yield from _specification(development, draft, parts)
    yield from _performance(draft, parts)
    yield from _updating(draft)


def _participants(draft: Draft) -> Iterator[Block]:
    results = draft.results
    home, *others = (
        [estimates.outcomes(each, draft), _follow_up(each, draft)] for each in draft.settings
    )
    yield Heading("Participants")
    yield paragraph(
        pointing(home[0], "manuscript-flow"),
        home[1],
        *(sentence for there in others for sentence in there),
        draft.ask("20a"),
        "" if results.development else draft.ask("21"),
    )
    yield flow_diagram(draft)
    compared = results.external or not results.development
    described = "The patients' characteristics are summarised by outcome"
    described += when(results.external, " and by cohort")
    incomplete = results.missing_data and results.missing_data.incomplete_rows
    yield paragraph(
        pointing(when(results.cohort.table, f"{described}."), "characteristics"),
        when(
            incomplete,
            f"In {draft.settings[0].name}, {counted(incomplete or 0, draft.unit)} lacked one "
            "predictor or more.",
        ),
        draft.ask("20b", unless=results.cohort.table),
        draft.ask("20c", unless=results.cohort.table) if compared else "",
    )
    if results.cohort.table:
        yield table_one(results)


def _follow_up(setting: StudySetting, draft: Draft) -> str:
    followed, unit = setting.cohort.follow_up, draft.words.time_unit
    if followed is None:
        return ""
    said = []
    if followed.censored is not None:
        competing = when(
            followed.competing, f"{followed.competing or 0:,} had a competing event and "
        )
        censored = f"{followed.censored:,}" if followed.censored else "none"
        said.append(f"By then, {competing}{censored} had been censored.")
    if followed.median.estimate is not None:
        median = numbers.significant(followed.median.estimate)
        said.append(f"Median follow-up was {median}{when(unit, f' {unit}')}.")
    return " ".join(said)


def _development(development: Development, draft: Draft) -> Iterator[Sentence]:
    results, cohort, assessed = draft.results, draft.results.cohort, draft.results.assessed
    yield pointing(
        f"Performance was measured out of sample in {counted(assessed.rows, draft.unit)} with "
        f"{counted(assessed.events, 'event')}.",
        "splits",
    )
    if saved := results.saved_model:
        yield (
            f"The final model, {draft.name(saved)}, was then fitted to all "
            f"{counted(cohort.rows, draft.unit)}."
        )
    if reasons := development.explanations:
        leading = [each.predictor for each in reasons.importance[:_LEADING]]
        said = f"Its risks depended most on {draft.labels(leading)}."
        yield pointing(said, "importance-plot")
    if short := development.equations.get("short"):
        kept = draft.labels([term.predictor for term in short.formula.terms], most=50)
        yield f"The short model kept {kept}."
    if refits := development.instability:
        yield pointing(
            "Refitting on bootstrap samples changed a patient's risk by "
            f"{numbers.points(refits.overall.absolute_change)} percentage points on average.",
            "optimism",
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
    for key in (saved, "short", "logistic", "cox"):
        if key and key in development.equations:
            suffix = key.replace("/", "-")
            shown = [
                name for kind in ("equation", "baseline") if (name := f"{kind}-{suffix}") in parts
            ]
            written = f"{capitalised(draft.name(key))} is written out with a worked example."
            said.append(pointing(written, *shown))
            break
    if "points-card" in parts:
        shown.append("points-card")
        said.append(pointing("The points score can be worked by hand.", "points-card"))
    yield Heading("Model specification")
    yield paragraph(*said, draft.ask("22"))
    yield from (parts[name] for name in shown)


def _performance(draft: Draft, parts: Parts) -> Iterator[Block]:
    home = draft.settings[0]
    yield Heading("Model performance")
    for setting in draft.settings:
        model = setting.model
        concordance = estimates.measures(model, {"c_index": "Harrell's C was"})
        # Pooled rates are left to the table, which marks them so.
        rates = when(not model.sites_held_out, estimates.measures(model, _RATES))
        yield paragraph(
            pointing(estimates.performance(setting, draft), "models"),
            verdicts.miscalibration(setting),
            when(concordance, f"{concordance}."),
            estimates.benefit(setting),
            when(rates, f"At that threshold, {rates}."),
        )
    yield paragraph(
        *verdicts.rivals(draft, figures=True),
        *_other_horizons(draft),
        *_subgroups(draft),
        _referral(draft),
        _drift(draft),
        draft.ask("23a"),
    )
    yield model_table(draft.results, draft.lineup)
    if home.model.sites:
        yield paragraph(*_sites(draft), draft.ask("23b"))
        if home.model.sites_held_out and isinstance(chart := parts.get("sites-plot"), Chart):
            yield figures.by_site(chart)
    kinds = dict(figures.curves_of(draft))
    yield paragraph(*(pointing(said, *(c.name for c in charts)) for said, charts in kinds.items()))
    yield from (chart for charts in kinds.values() for chart in charts)


def _other_horizons(draft: Draft) -> Iterator[Sentence]:
    results = draft.results
    for each in results.horizons:
        if found := each.models.get(results.focus):
            auc, ratio = (
                numbers.with_limits(found[name], estimates.style_of(name))
                for name in ("auc", "oe_ratio")
            )
            yield (
                f"For the risk by {draft.words.duration(each.horizon)}, the AUC "
                f"{draft.settings[0].where} was {auc} and the O:E ratio {ratio}."
            )


def _subgroups(draft: Draft) -> Iterator[Sentence]:
    for column, groups in draft.settings[0].model.subgroups.items():
        aucs = sorted(auc for group in groups if (auc := group["auc"].estimate) is not None)
        if aucs[1:]:
            low, high = map(numbers.short_of_one, (aucs[0], aucs[-1]))
            by = label_of(draft.results, column)
            yield pointing(f"In groups by {by}, the AUC ran from {low} to {high}.", "by-subgroup")


def _referral(draft: Draft) -> str:
    referral = draft.results.referral.get(draft.results.focus)
    share = referral.rule.referred.share.estimate if referral else None
    if not share:
        return ""
    return f"The model left {numbers.percent(share)} of {draft.unit}s uncertain."


def _drift(draft: Draft) -> Sentence:
    """Its verdict is plain prose already."""
    answer = draft.results.verdict.get("drift")
    return answer.detail if answer and answer.tone != "none" else ""


def _sites(draft: Draft) -> Iterator[Sentence]:
    results = draft.results
    model = with_named_groups(results.models[results.focus], results.words, results.site)
    new_site = [
        f"{numbers.span(summary.new_site, estimates.style_of(name))} for the {label}"
        for name, label in {"auc": "AUC", "oe_ratio": "O:E ratio"}.items()
        if (summary := model.across_sites.get(name)) and summary.new_site.low is not None
    ]
    measured = f"Performance was measured at each of {counted(len(model.sites), 'site')}."
    yield pointing(measured, "sites-plot", "by-site")
    for side, direction in ((1, "more"), (-1, "fewer")):
        if sites := [
            f"{site.level} (O:E {numbers.two(site['oe_ratio'].value)})"
            for site in model.sites
            if site["oe_ratio"].side_of(1) == side
        ]:
            yield f"Clearly {direction} events occurred than were predicted at {listed(sites)}."
    if new_site:
        yield f"The 95% prediction interval for a new site was {', and '.join(new_site)}."


def _updating(draft: Draft) -> Iterator[Block]:
    results = draft.results
    update = results.validation.update if results.validation else None
    if update is None:
        return
    made = draft.words.updates[update.kind]
    fitted = [
        f"{name} {numbers.fixed(value)}"
        for name, value in (("intercept", update.intercept), ("slope", update.slope))
        if value is not None and (name, update.kind) != ("slope", "intercept")
    ]
    figures = estimates.measures(
        results.models[update.key],
        {"oe_ratio": "the O:E ratio was", "calibration_slope": "the calibration slope"},
    )
    yield Heading("Model updating")
    yield paragraph(
        f"The model was given {made}{when(fitted, f' ({listed(fitted)})')}.",
        pointing(when(figures, f"In cross-validation, {figures}."), "models", "update"),
        "The updated model has not been validated in other patients.",
        draft.ask("24"),
    )
