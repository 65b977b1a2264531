"""Parts become HTML. The templates only lay out; they escape everything that they are given."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from string import ascii_lowercase

from jinja2 import Environment, PackageLoader, StrictUndefined

from posterisk.report.charts.export import Picture
from posterisk.report.document import Chart, Listing, Quotation, ReportTable, Section, references
from posterisk.report.overview import Overview


def _footnotes(table: ReportTable) -> dict[str, str]:
    """Each distinct note's mark."""
    notes = dict.fromkeys(cell.note for row in table.cells for cell in row if cell.note)
    letters = len(ascii_lowercase)
    return {note: ascii_lowercase[n % letters] * (1 + n // letters) for n, note in enumerate(notes)}


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("posterisk.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda content: b64encode(content).decode(),
        "footnotes": _footnotes,
    }
    environment.tests |= {
        "chart": lambda part: isinstance(part, Chart),
        "quotation": lambda part: isinstance(part, Quotation),
        "listing": lambda part: isinstance(part, Listing),
    }
    return environment


def report_page(
    overview: Overview, sections: Sequence[Section], pictures: Mapping[str, Picture]
) -> str:
    template = _environment().get_template("report.html")
    return template.render(
        overview=overview, sections=sections, pictures=pictures, references=references(sections)
    )


def summary_fragment(overview: Overview, models: ReportTable) -> str:
    template = _environment().get_template("summary.html")
    return template.render(overview=overview, models=models, references={})
