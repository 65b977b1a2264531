"""A manuscript's blocks, in order."""

from collections.abc import Sequence
from typing import NamedTuple

from posterisk.report.document import Chart, Section, exhibits_of
from posterisk.report.manuscript.abstract import abstract, introduction, title_page
from posterisk.report.manuscript.blocks import Block
from posterisk.report.manuscript.draft import Draft
from posterisk.report.manuscript.findings import findings
from posterisk.report.manuscript.limitations import discussion
from posterisk.report.manuscript.methods import methods, open_science
from posterisk.report.manuscript.supplement import supplement
from posterisk.study.results import Results


class Manuscript(NamedTuple):
    paper: list[Block]  # up to the references
    supplement: list[Block]

    @property
    def charts(self) -> list[Chart]:
        return [each for each in (*self.paper, *self.supplement) if isinstance(each, Chart)]


def manuscript_of(results: Results, sections: Sequence[Section]) -> Manuscript:
    """`sections` are the report's, whose tables and figures it shares."""
    draft = Draft(results)
    paper = [
        *title_page(draft),
        *abstract(draft),
        *introduction(draft),
        *methods(draft),
        *findings(draft, exhibits_of(sections)),
        *discussion(draft),
        *open_science(draft),
    ]
    return Manuscript(paper, list(supplement(draft, sections, paper)))
