"""The methods, under TRIPOD+AI's headings. Their sentences are the report's own."""

from collections.abc import Iterator

from posterisk.core.wording import when
from posterisk.report.manuscript.blocks import (
    Block,
    Cite,
    Heading,
    Lead,
    Prompt,
    See,
    Sentence,
    paragraph,
)
from posterisk.report.manuscript.draft import Draft

_MOST_NAMED = 30
_IN_THE_SUPPLEMENT = "The supplement gives further details of the models."
_DEFINE_SCORES = Prompt(
    "Cite each existing score, and say whether it was developed on any of these patients."
)
_HIDDEN = "Counts of one to four patients, and figures that would reveal them, are not shown."


def methods(draft: Draft) -> Iterator[Block]:
    yield Heading("Methods", 1)
    yield paragraph(("This report follows the TRIPOD+AI statement.", Cite("tripod")))
    for title, paragraphs in (*_data(draft), *_analysis(draft)):
        if any(any(sentences) for sentences in paragraphs):
            yield Heading(title)
            yield from (paragraph(*sentences) for sentences in paragraphs)


Topic = tuple[str, list[list[Sentence]]]  # a heading, and the sentences of each paragraph


def _data(draft: Draft) -> Iterator[Topic]:
    results, ask, said = draft.results, draft.ask, draft.said
    simulated = when(results.simulated, "The data were simulated.")
    yield "Data", [[simulated, ask("5a"), ask("5b")], said("population")]
    yield (
        "Participants",
        [[ask("6a"), *said("eligibility"), ask("6b"), *said("treatment"), ask("6c")]],
    )
    prepared = said("exclusions", "preparation", "derived", "mapping")
    listing = See(("mapping",), sentence="The supplement lists the mapping")
    yield (
        "Data preparation",
        [[*prepared, listing, *said("confirmed"), ask("7")]],
    )
    outcome = f"The event of interest was {draft.event}."
    yield "Outcome", [[outcome, *said("follow-up", "start"), ask("8a"), ask("8b"), ask("8c")]]
    names = [each.name for each in results.cohort.table if not results.evaluation]
    names = [name for name in names if not (results.update and name in results.update.added)]
    which = f"The {'candidates' if results.development else 'predictors'} "
    if names[_MOST_NAMED:]:
        which += "are listed with the patients' characteristics."
    else:
        which += f"were {draft.labels(names, _MOST_NAMED)}."
    chosen = [ask("9a")] if results.development else []
    timed = results.cohort.visits and results.cohort.predictors > len(names) > 0
    which += when(timed, " The time of the visit was one too.")
    predictors = [*said("predictors"), when(names, which), *chosen, ask("9b"), ask("9c")]
    yield "Predictors", [predictors]
    yield "Sample size", [[ask("10"), *said("size")]]
    given = when(results.evaluation, "Only records with every prediction were used.")
    yield "Missing data", [[*said("carried", "missing"), given, ask("11")]]


def _analysis(draft: Draft) -> Iterator[Topic]:
    results, ask, said = draft.results, draft.ask, draft.said
    developed, model = results.development, results.models[results.focus]
    fitting: list[list[Sentence]] = [
        [*said("predictions"), ask("12g", unless=not results.evaluation)]
    ]
    if developed:
        fitting = [
            [*said("models"), ask("12c"), *said("fitting", "directions")],
            [*said("coding"), ask("12b"), *said("tuning"), _IN_THE_SUPPLEMENT],
            [*said("design"), *fitting[0], *said("saved", "refits"), ask("12a")],
        ]
    yield (
        "Analytical methods",
        [
            *fitting,
            said("visits", "benefit"),
            [*said("measures"), ask("12e")],
            [
                *said("comparisons", "contrasts"),
                _DEFINE_SCORES if any(each.topic == "score" for each in results.contrasts) else "",
                *said("sites"),
                ask("12d") if model.sites else "",
                *said("associations", "explanations", "monitoring", "updating"),
                ask("12f") if said("updating") else "",
            ],
            [*said("software"), when(results.small_counts_hidden, _HIDDEN)],
        ],
    )
    as_they_were = when(not developed, "The data were evaluated as they were, with no rebalancing.")
    yield "Class imbalance", [[*said("rebalancing"), as_they_were, ask("13")]]
    subgroups = draft.statements.get("subgroups", "Performance was not measured in subgroups.")
    yield "Fairness", [[subgroups, ask("14")]]
    output = f"The output is a patient's risk of {draft.the_event}{draft.words.by_horizon}."
    action = f"The action at or above it is: {(results.action or '').rstrip('.')}."
    yield (
        "Model output",
        [
            [
                when(not model.ranks_only, output),
                *said("threshold"),
                when(results.action, action),
                ask("15") if developed else "",
                *said("referral"),
            ]
        ],
    )
    alike = developed and not results.external
    source = "different sites of one" if results.assessed.sites_held_out else "one"
    same = f"Training and test data were drawn from {source} cohort, and coded alike."
    yield (
        "Training versus evaluation",
        [[*said("external", "case-mix"), when(alike, same), ask("16", unless=alike)]],
    )
    yield "Ethical approval", [[ask("17")]]


def open_science(draft: Draft) -> Iterator[Block]:
    yield Heading("Open science", 1)
    topics = {
        "18a": "Funding",
        "18b": "Conflicts of interest",
        "18c": "Protocol",
        "18d": "Registration",
        "18e": "Data sharing",
        "18f": "Code sharing",
    }
    for item, topic in topics.items():
        yield paragraph(Lead(f"{topic}."), draft.ask(item))
    yield Heading("Patient and public involvement", 1)
    yield paragraph(draft.ask("19"))
