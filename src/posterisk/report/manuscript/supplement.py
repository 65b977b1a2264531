"""The analyses that the paper leaves out, and TRIPOD+AI's checklist with the place of each item."""

from collections.abc import Iterator, Sequence

from posterisk.core.phrases import Phrase
from posterisk.core.wording import listed
from posterisk.report.document import Cell, Chart, ReportTable, Row, Section
from posterisk.report.manuscript.blocks import Block, Heading, Paragraph, Prompt, Reported
from posterisk.report.manuscript.draft import Draft
from posterisk.report.topics.checklists import items_of

# The paper says these in its own words, draws them again, or has no use for them.
_NOT_SECTIONS = ("checks", "methods")
_NOT_PARTS = (
    "characteristics", "flow", "calibration-plot", "external-calibration",
    "external-plot", "external-flow", "fold-means", "plan", "roc", "decision-curves",
)  # fmt: skip


def supplement(
    draft: Draft, sections: Sequence[Section], paper: Sequence[Block]
) -> Iterator[Block]:
    shown = {*_NOT_PARTS, *(each.name for each in paper if isinstance(each, ReportTable | Chart))}
    by_topic: dict[str, list[Block]] = {}
    for section in (each for each in sections if each.name not in _NOT_SECTIONS):
        blocks = by_topic.setdefault(section.topic, [])
        for part in section.parts:
            if isinstance(part, ReportTable | Chart) and part.name not in shown:
                blocks.append(part)
            elif isinstance(part, str) and not isinstance(part, Phrase):  # which is advice
                blocks.append(Paragraph((part,)))
    yield Heading("Supplement", 1, new_page=True)
    for topic, blocks in by_topic.items():
        if blocks:
            yield from (Heading(topic), *blocks)
    yield Heading("Checklist", new_page=True)
    yield checklist(paper)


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
