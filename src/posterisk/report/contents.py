"""The report's sections, in order. One that has nothing to show is left out."""

from collections.abc import Callable, Iterable

from posterisk.report.document import Listing, Part, Section, Table
from posterisk.report.lineup import Lineup
from posterisk.report.sections import calibration, decisions, performance
from posterisk.study.results import Results

_SECTIONS: dict[str, tuple[str, Callable[[Results, Lineup], Iterable[Part]]]] = {
    "performance": ("Performance", performance.parts),
    "calibration": ("Calibration", calibration.parts),
    "decisions": ("Decisions", decisions.parts),
}


def sections_of(results: Results) -> list[Section]:
    lineup, sections = Lineup(results), []
    for name, (title, write) in _SECTIONS.items():
        if parts := tuple(filter(_has_content, write(results, lineup))):
            sections.append(Section(name, title, parts))
    return sections


def _has_content(part: Part) -> bool:
    return bool(part.rows if isinstance(part, Table | Listing) else part)
