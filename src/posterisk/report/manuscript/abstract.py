"""The title page, the structured abstract and the introduction."""

from collections.abc import Iterator

from posterisk.core.wording import listed, spelt, when
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.report.manuscript import estimates, verdicts
from posterisk.report.manuscript.blocks import (
    Block,
    Heading,
    Lead,
    Paragraph,
    Piece,
    Prompt,
    Reported,
    Sentence,
    paragraph,
)
from posterisk.report.manuscript.claims import added_in_sum, claims, in_sum
from posterisk.report.manuscript.draft import Draft
from posterisk.report.manuscript.limitations import abstract_caveats
from posterisk.report.manuscript.treatment import benefit_in_sum, variation_sentence
from posterisk.report.topics.treatment import benefit_sentence
from posterisk.report.topics.visits import gain_sentences

_HOW_TO_FINISH = (
    "This draft was written from the analysis. Check every sentence, replace each highlighted "
    "prompt, and delete this note."
)
_UNLABELLED = (
    " Some columns go by their names in the file. To change that, label them in the dictionary and "
    "run the same command again, before you edit this."
)
_UNNAMED = " The outcome label gives the event a name in the same way."
_NO_UNIT = " The file did not give the unit of time, so give the time unit too."


def title_page(draft: Draft) -> Iterator[Block]:
    results = draft.results
    yield Paragraph((*title_of(draft), Reported("1")), "Title")
    yield paragraph(Prompt("Give the authors, their affiliations and an address to write to."))
    if results.replication:
        agreement = results.replication
        source = f"This study replicates: {agreement.source.rstrip('.')}."
        yield paragraph(Lead(agreement.statement), source, agreement.summary)
    elif results.simulated:
        yield paragraph(Lead("The data are simulated. No figure here is of real patients."))
    words = (results.words.get(each.name) for each in results.cohort.table)
    unlabelled = not all(each and each.label for each in words)
    unnamed = when(draft.the_event != draft.event, _UNNAMED)
    no_unit = when(results.outcome.horizons and not results.outcome.time_unit, _NO_UNIT)
    yield paragraph(Prompt(_HOW_TO_FINISH + when(unlabelled, _UNLABELLED) + unnamed + no_unit))


def title_of(draft: Draft) -> tuple[Piece, ...]:
    results = draft.results
    if results.title:
        return (results.title,)
    kind = "Evaluation"
    if results.development:
        kind = f"Development and {listed(_validations(draft))} validation"
    elif results.validation and results.validation.is_external:
        kind = "External validation"
    kind += when(results.update, " and updating")
    return f"{kind} of a prediction model for {draft.target} in ", _population(draft, "1")


def _population(draft: Draft, item: str) -> Piece:
    return (draft.results.population or "").rstrip(".") or Prompt("name the population", item)


def _validations(draft: Draft) -> list[str]:
    results = draft.results
    others = {"temporal" if there.is_later else "external" for there in results.external.values()}
    own = "internal-external" if results.assessed.sites_held_out else "internal"
    return sorted(others, reverse=True) or [own]


def _aim(draft: Draft, item: str) -> tuple[Piece, ...]:
    """To follow "to"."""
    results = draft.results
    aim = "develop and validate a model that predicts"
    if not results.development:
        given = results.validation
        aim = "evaluate" + when(results.update, " and update")
        aim += " an existing model that predicts" if given else " predictions of"
    further = [
        f"measure the added value of {draft.labels(each.columns)}"
        if each.topic == "added"
        else f"compare the model with {draft.labels(each.columns)}"
        for each in results.contrasts
        if each.model == results.focus
    ]
    further += ["estimate who benefits from treatment"] * bool(results.treatment)
    rest = when(further, f", and to {listed(dict.fromkeys(further))}")
    return f"{aim} {draft.target} in ", _population(draft, item), f"{rest}."


def abstract(draft: Draft) -> Iterator[Block]:
    settings = draft.settings
    yield Heading("Abstract", 1)
    yield paragraph(Lead("Background."), Prompt("Give the clinical context and the need.", "2"))
    yield paragraph(Lead("Objective."), ("To ", *_aim(draft, "2")))
    yield paragraph(
        Lead("Methods."),
        Prompt("Give the design, setting, dates and eligibility.", "2"),
        _methods(draft),
    )
    yield paragraph(Lead("Results."), *_results(draft))
    yield paragraph(
        Lead("Conclusions."),
        *(verdicts.conclusion(each, draft) for each in settings),
        in_sum(draft),
        added_in_sum(draft),
        benefit_in_sum(draft),
        verdicts.standing(draft.results.conclusion),
        *abstract_caveats(draft),
        Prompt("Say what this means for practice or research.", "2"),
    )
    registration = draft.answers.get("18d") or Prompt("Give it, or say that there was none.", "2")
    yield paragraph(Lead("Registration."), registration, Reported("2"))


def _results(draft: Draft) -> Iterator[Sentence]:
    """Other cohorts are the harder test, so benefit and the rivals are reported there."""
    home, *others = draft.settings
    at_home, *there = (list(claims(each, draft, briefly=True)) for each in draft.settings)
    yield estimates.outcomes(home, draft)
    yield estimates.performance(home, draft)
    yield when(not others, estimates.benefit(home))
    if all(len(at_home) > len(each) for each in there):
        yield from at_home
    yield from (benefit_sentence(draft.results), variation_sentence(draft))
    if update := draft.results.update:
        yield estimates.update_gain(update, draft)
    if draft.results.development and (gains := draft.results.development.visit_gains):
        yield from gain_sentences(gains)
    for setting, claimed in zip(others, there, strict=True):
        yield from (estimates.elsewhere(setting, draft), estimates.benefit(setting), *claimed)


def _methods(draft: Draft) -> str:
    results, development = draft.results, draft.results.development
    measures = "the area under the receiver operating characteristic curve (AUC)"
    if not results.models[results.focus].ranks_only:
        measures += ", the observed to expected (O:E) ratio, the calibration slope and net benefit"
    allowed = [*draft.words.allowed_for, *["the sampling design"] * bool(results.cohort.sampling)]
    measures += when(allowed, f", allowing for {listed(allowed)}")
    if development is None:
        made = "We applied" if results.validation else "We took the predictions of"
        said = f"{made} {draft.name(results.focus)} unchanged, and measured {measures}."
        return said + when(results.update, " Updates to it were compared by cross-validation.")
    plan = development.plan
    main = MODELS[Key.parse(results.focus).model].worded_for(plan.outcome_kind).description
    others, elsewhere = len(plan.models) - 1, listed(each.where for each in draft.settings[1:])
    return (
        f"From {spelt(results.cohort.predictors, 'candidate predictor')}, we fitted {main}"
        + when(others, f" and {spelt(others, 'other model')}")
        + f". Performance was assessed {development.how_tested}"
        + when(elsewhere, f", and then {elsewhere}")
        + f". The measures were {measures}."
    )


def introduction(draft: Draft) -> Iterator[Block]:
    yield Heading("Introduction", 1, new_page=True)
    yield paragraph(draft.ask("3a"))
    yield paragraph(draft.ask("3b"), draft.ask("3c"))
    yield paragraph(("We aimed to ", *_aim(draft, "4")), draft.ask("4"))
