"""The analyses that the paper leaves out, and TRIPOD+AI's checklist with the place of each item."""

from collections.abc import Iterator, Sequence

from posterisk.core.wording import listed, when
from posterisk.report.document import (
    Cell,
    Chart,
    ReportTable,
    Row,
    Section,
    exhibits_of,
    has_content,
)
from posterisk.report.manuscript.blocks import (
    Block,
    Heading,
    Paragraph,
    Prompt,
    Reported,
    See,
    paragraph,
)
from posterisk.report.manuscript.draft import Draft
from posterisk.report.manuscript.figures import roc_figure
from posterisk.report.methods.network import network
from posterisk.report.topics.checklists import items_of
from posterisk.report.topics.model_table import journal_table

MOST = {ReportTable: 14, Chart: 10}  # in the paper and its supplement together
# What a reviewer is likeliest to ask for comes first. The report has all that finds no room.
_WANTED = (
    "mapping", "other-models", "verdicts", "against-scores", "added-value", "added-association",
    "benefit-by-risk", "benefit-by-modifier", "benefit-calibration",
    "by-site", "by-subgroup", "visit-gains", "complete-rows", "by-period", "optimism",
    "sizes-in-figures", "horizons",
    "odds-ratios", "hazard-ratios", "referral-outcomes", "across-sites", "chosen", "sites-plot",
    "by-period-plot", "beeswarm", "effect-curves", "instability", "sizes", "manuscript-roc",
)  # fmt: skip
_PLAN = "The analysis plan, plan.toml, records every setting and repeats the study."
_REPLICATED = ("replication", "uncertainty", "referral", "fitting", "rebalancing")  # sections


def supplement(
    draft: Draft, sections: Sequence[Section], paper: Sequence[Block]
) -> Iterator[Block]:
    models, last = list(_models(draft)), checklist(paper)
    yield Heading("Supplement", 1, new_page=True)
    yield from models
    chosen = _further(draft, sections, [*paper, *models, last])
    if chosen:
        yield Heading("Further results")
    pieces = (piece for each in paper if isinstance(each, Paragraph) for piece in each.pieces)
    cited = [name for piece in pieces if isinstance(piece, See) for name in piece.names]
    cited += [part.name for part in chosen]
    # In the order of their first mention, with the figures after the tables.
    yield from sorted(chosen, key=lambda part: (isinstance(part, Chart), cited.index(part.name)))
    yield Heading("Checklist", new_page=True)
    yield last


def _models(draft: Draft) -> Iterator[Block]:
    development = draft.results.development
    if development and "bayes" in development.plan.models:
        yield Heading("The Bayesian neural network")
        for part in network(development.plan, draft.words):
            yield paragraph(part) if isinstance(part, str) else part
        yield paragraph(*draft.said("sampling"))
    if development:
        yield Heading("Fitting the models")
        yield paragraph(*draft.said("comparators"))
        yield paragraph(_PLAN)


def _further(
    draft: Draft, sections: Sequence[Section], placed: Sequence[Block]
) -> list[ReportTable | Chart]:
    """As many as there is room for. A replication also keeps the analyses of its paper."""
    results, taken = draft.results, [p for p in placed if isinstance(p, ReportTable | Chart)]
    others = [key for key in results.models if key not in draft.main_models]
    others = [key for key in others if results.is_main(key)]
    table = journal_table("other-models", "The other models", others, results, draft.lineup)
    offered = exhibits_of(sections) | {each.name: each for each in roc_figure(draft)}
    offered |= {table.name: table} if others else {}
    # With a competing event, a nomogram takes two pages and a second total.
    nomogram = when(not draft.words.competing, f"nomogram-{draft.written_out}".replace("/", "-"))
    chosen: dict[str, ReportTable | Chart] = {}
    for name in (*_WANTED, nomogram):
        part = offered.get(name)
        if part and has_content(part) and all(each.name != name for each in taken):
            alike = sum(type(each) is type(part) for each in (*taken, *chosen.values()))
            chosen |= {name: part} if alike < MOST[type(part)] else {}
    if results.replication:
        chosen = exhibits_of([each for each in sections if each.name in _REPLICATED]) | chosen
    return list(chosen.values())


def checklist(paper: Sequence[Block]) -> ReportTable:
    places: dict[str | None, dict[str, None]] = {}
    unfinished, heading = set(), "Title page"
    for block in paper:
        if isinstance(block, Heading):
            heading = block.text
        for piece in block.pieces if isinstance(block, Paragraph) else ():
            if isinstance(piece, Prompt | Reported):
                places.setdefault(piece.item, {})[heading] = None
            if isinstance(piece, Prompt):
                unfinished.add(piece.item)
    rows: list[Row] = [
        {
            "Part": item.heading,
            "Item": item.number,
            "What is asked": item.asks,
            "Where": listed(places.get(item.number, ())),
            "Status": Cell("To complete", tone="doubt")
            if item.number in unfinished
            else Cell("Reported" if item.number in places else "Not applicable"),
        }
        for item in items_of("tripod")
    ]
    caption = "The items are paraphrased. Journals ask for the original form, with page numbers."
    return ReportTable("checklist", "TRIPOD+AI checklist", caption, rows, grouped=True)
