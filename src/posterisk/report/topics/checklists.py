"""TRIPOD+AI and PROBAST+AI, filled in as far as the run can. Judgement is left to people."""

import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal, final

from posterisk.core.options.flags import in_flags
from posterisk.core.records import Record
from posterisk.core.wording import listed, when
from posterisk.report.document import Cell, Part, ReportTable, Row
from posterisk.report.subject import authors_answers
from posterisk.study.results import Results

_ANSWERED, _DRAFTED = Cell("Answered", tone="good"), Cell("To finish", tone="doubt")
_OPEN, _NOT_APPLICABLE = Cell("Open", tone="bad"), Cell("Not applicable", tone="none")


@final
class Item(Record):
    """One item of a checklist. The checklist's TOML file explains the fields."""

    heading: str
    number: str
    asks: str
    only: Literal["development", "evaluation"] | None = None
    drafts: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    complete: bool = False
    lacking: str = ""


def items_of(checklist: str) -> list[Item]:
    text = (files("posterisk.report") / "checklists" / f"{checklist}.toml").read_text("utf-8")
    return [
        Item(heading=heading, number=number, **fields)
        for heading, items in tomllib.loads(text).items()
        for number, fields in items.items()
    ]


@final
@dataclass(frozen=True)
class Sources:
    """What a checklist can draw on."""

    results: Results
    statements: Mapping[str, str]  # by topic
    names: Collection[str]  # of the sections, tables and figures that the report has

    def applies(self, item: Item) -> bool:
        return item.only != "development" or self.results.development is not None

    def evidence(self, item: Item) -> tuple[str, tuple[str, ...]]:
        sentences = [self.statements[topic] for topic in item.drafts if topic in self.statements]
        for code in item.findings:
            found = [in_flags(each.message) for each in self.results.findings if each.code == code]
            if found:
                sentences.append(found[0] + when(found[1:], " More are under Checks."))
        return " ".join(sentences), tuple(name for name in item.links if name in self.names)


def _cell(text: str, links: tuple[str, ...], aside: str = "") -> Cell:
    values = {"": text, "from the run": aside or None, "see": ", ".join(links) or None}
    return Cell(text, values, links=links, aside=aside)


def _answer(item: Item, sources: Sources, authors: str) -> tuple[Cell, Cell]:
    draft, links = sources.evidence(item)
    if authors:
        return _ANSWERED, _cell(authors, links, aside=draft)
    if not sources.applies(item):
        return _NOT_APPLICABLE, _cell("No model was developed in this run.", ())
    if draft or links:
        # Only their makers can say how predictions made elsewhere were calculated.
        elsewhere = sources.results.evaluation and "predictions" in item.drafts
        return _ANSWERED if item.complete and not elsewhere else _DRAFTED, _cell(draft, links)
    beyond_the_study = item.only == "evaluation" and sources.results.development
    return _NOT_APPLICABLE if beyond_the_study else _OPEN, _cell(item.lacking, ())


def tripod(sources: Sources) -> Iterator[Part]:
    authors = authors_answers(sources.results)
    rows: list[Row] = []
    statuses: Counter[str] = Counter()
    for item in items_of("tripod"):
        status, answer = _answer(item, sources, authors.pop(item.number, ""))
        statuses[status.text] += 1
        rows.append(
            {
                "Part": item.heading,
                "Item": Cell(item.number, code=True),
                "Report": item.asks,
                "Status": status,
                "Answer and evidence": answer,
            }
        )
    counts = [f"{count} {status.lower()}" for status, count in statuses.most_common()]
    how = when(
        sources.results.development,
        " To answer an item, give its text under [authors] in plan.toml.",
    )
    yield f"TRIPOD+AI has {len(rows)} rows. Here: {listed(counts)}.{how}"
    if authors:
        yield f"These answers in the plan match no item: {listed(list(authors))}."
    yield ReportTable(
        "tripod",
        "TRIPOD+AI",
        "The items are paraphrased; submit the original checklist (Collins et al., BMJ "
        "2024;385:e078378). “To finish” has a draft or evidence that the authors must complete. "
        "“Open” has no answer yet.",
        rows,
        grouped=True,
        folded=True,
    )


def probast(sources: Sources) -> ReportTable:
    rows: list[Row] = []
    for item in items_of("probast"):
        text, links = sources.evidence(item)
        if not sources.applies(item):
            text, links = "Not applicable: no model was developed in this run.", ()
        evidence = _cell(text, links) if text or links else Cell("None from the run", tone="none")
        rows.append(
            {
                "Domain": item.heading,
                "Item": Cell(item.number, code=True),
                "Question": item.asks,
                "Evidence": evidence,
            }
        )
    return ReportTable(
        "probast",
        "PROBAST+AI",
        "The questions are paraphrased; assess with the original tool (Moons et al., BMJ "
        "2025;388:e082505). The run supplies evidence; the judgement of bias is a person's.",
        rows,
        grouped=True,
        folded=True,
    )
