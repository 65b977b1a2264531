"""The checks' concerns as a paper's limitations, and the discussion around them."""

from collections.abc import Iterator

from posterisk.core.finding_catalogue import Concern, Severity
from posterisk.core.findings import Finding, Status
from posterisk.core.wording import capitalised, listed, spelt, when
from posterisk.evidence.verdicts.design import PRECISION
from posterisk.evidence.verdicts.steps import catalogued
from posterisk.report.manuscript import verdicts
from posterisk.report.manuscript.blocks import Block, Heading, Prompt, Sentence, paragraph
from posterisk.report.manuscript.claims import added_in_sum, in_sum
from posterisk.report.manuscript.draft import Draft
from posterisk.report.manuscript.treatment import benefit_in_sum, benefit_limits
from posterisk.report.settings import StudySetting


def _concerns(draft: Draft, setting: StudySetting) -> list[tuple[Finding, Concern]]:
    """In the catalogue's order, and without those that the results state already."""
    has_visits = setting.cohort.rows > setting.cohort.patients
    found = [each for each in setting.evidence.findings if each.status is Status.CONCERN]
    # A study's checks repeat those of its other cohorts, which have their own paragraphs.
    found = [each for each in found if each.cohort is None]
    if any(each.code == "calibration" for each in found):
        # A fault that was found needs no remark that one could not be ruled out.
        found = [each for each in found if each.code != PRECISION]
    rows = catalogued(found, has_visits=has_visits)
    return [(finding, concern) for finding, concern in rows if not concern.is_result]


def _limitations(draft: Draft, setting: StudySetting, *, in_abstract: bool = False) -> list[str]:
    """Concerns with the same words share a sentence."""
    columns: dict[tuple[str, str | None], list[str]] = {}
    for finding, concern in _concerns(draft, setting):
        if concern.limitation and (concern.in_abstract or not in_abstract):
            subject = finding.subject if "{model}" in concern.limitation else None
            columns.setdefault((concern.limitation, subject), []).extend(finding.columns)
    benefit = setting.evidence.verdict.get("net-benefit")
    harmed = listed(benefit.sites if benefit else ())
    sentences: list[str] = []
    for (template, subject), names in columns.items():
        key = subject or setting.evidence.focus
        said = template.format(
            model="the model" if key == draft.results.focus else draft.name(key),
            columns=draft.labels(list(dict.fromkeys(names))) or "some predictors",
            sites=when(harmed, f" at every site, and was clearly worse at {harmed}"),
        )
        # Another cohort's paragraph names it once, but an abstract has no paragraph for it.
        is_other = setting.evidence is not draft.results
        is_placed = is_other if in_abstract else len(draft.settings) > 1 and not sentences
        if is_placed:
            said = f"in {setting.name}, {said}"
        # A column's name keeps its letter case.
        starts_with_a_name = template.startswith("{columns}") and not is_placed
        sentences.append((said if starts_with_a_name else capitalised(said)) + ".")
    return sentences


def abstract_caveats(draft: Draft) -> Iterator[str]:
    """What a reader of the abstract alone must know."""
    for setting in draft.settings:
        yield from _limitations(draft, setting, in_abstract=True)


def _unsettled(draft: Draft) -> Iterator[Prompt]:
    """Doubts about the data that only the authors can settle."""
    for setting in draft.settings:
        where = when(draft.results.external, f" in {setting.name}")
        for finding, concern in _concerns(draft, setting):
            said = f"A check raised this{where}: {finding.message} Settle it before submitting"
            if finding.is_minor:
                continue
            if concern.limitation is None:
                # A misread column cannot be mended by admitting to it.
                may_stand = concern.severity is Severity.LIMITS
                yield Prompt(f"{said}{when(may_stand, ', or state it here')}.", "26")
            elif concern.in_abstract and concern.severity is not Severity.LIMITS:
                yield Prompt(f"{said}.", "26")


def _of_the_design(draft: Draft) -> Iterator[Sentence]:
    results = draft.results
    if results.evaluation:
        yield (
            "The predictions were made elsewhere; if their models learned from these patients, "
            "their performance is overstated."
        )
    if results.cohort.sampling and results.cohort.sampling.prevalence:
        yield "Calibration and net benefit take the population's event rate as known."
    if visits := results.cohort.visits:
        yield (
            "The figures hold for visits that are scheduled as these were, since the timing of a "
            "visit may itself reflect a patient's health."
        ) + when(visits.carried_forward, " Values that were carried forward may be out of date.")
    yield benefit_limits(draft)
    if not results.development:
        return
    yield "The confidence intervals leave out the variation that refitting would add."
    if (found := results.development.shortening) and not found.is_as_good:
        yield (
            "The short model and its points score were not as good as the full model, and should "
            "not be used in its place."
        )
    yield _missing_indicators(draft)
    if results.assessed.sites_held_out:
        sites = spelt(len(results.development.splits), "site")
        yield f"The estimates of variation between sites rest on {sites}."
    if results.conclusion.stage != "external":
        # Other cohorts test the saved model, which may not be the main one.
        has_two = any(there.focus != results.focus for there in results.external.values())
        name = capitalised(draft.name(results.focus)) if has_two else "The model"
        yield f"{name} has not been validated in a cohort from another setting."


def _missing_indicators(draft: Draft) -> str:
    gaps = draft.results.missing_data.gaps if draft.results.missing_data else ()
    if not (learned := [each for each in gaps if each.is_state]):
        return ""
    by_site = [each.predictor for each in learned if each.varies_by_site]
    return (
        f"The models learned from whether {draft.labels([each.predictor for each in learned], 4)} "
        "had been measured, which reflects local practice and may not carry over to other settings."
    ) + when(
        by_site,
        f" Missingness of {draft.labels(by_site, 4)} differed widely between sites, so it may "
        "stand in for the site.",
    )


def discussion(draft: Draft) -> Iterator[Block]:
    results = draft.results
    yield Heading("Discussion", 1)
    yield Heading("Interpretation")
    yield paragraph(
        *(verdicts.conclusion(each, draft) for each in draft.settings),
        in_sum(draft),
        added_in_sum(draft),
        benefit_in_sum(draft),
        verdicts.standing(results.conclusion),
    )
    yield paragraph(draft.ask("25"))
    yield Heading("Limitations")
    for setting in draft.settings:
        yield paragraph(*_limitations(draft, setting))
    yield from map(paragraph, _unsettled(draft))
    yield paragraph(*_of_the_design(draft), draft.ask("26"))
    yield Heading("Usability of the model in the context of current care")
    if results.development:
        yield paragraph(draft.ask("27a"), draft.ask("27b"))
    yield paragraph(draft.ask("27c"))
