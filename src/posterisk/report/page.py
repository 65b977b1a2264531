"""Parts become HTML. The templates only lay out; they escape everything that they are given."""

from base64 import b64encode
from collections.abc import Mapping, Sequence

from jinja2 import Environment

from posterisk.core.options.flags import as_flag
from posterisk.core.templates import templates_of
from posterisk.report.charts.export import Picture
from posterisk.report.document import Chart, Listing, Quotation, ReportTable, Section, references
from posterisk.report.overview import Overview
from posterisk.report.terms import Terms


def _environment() -> Environment:
    environment = templates_of("posterisk.report")
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.tests |= {
        "chart": lambda part: isinstance(part, Chart),
        "quotation": lambda part: isinstance(part, Quotation),
        "listing": lambda part: isinstance(part, Listing),
    }
    return environment


def report_page(
    overview: Overview,
    sections: Sequence[Section],
    pictures: Mapping[str, Picture],
    printed: Mapping[str, bytes],
) -> str:
    """`printed` holds each table's file to download."""
    terms = Terms()
    meanings = {
        "steps": terms.new_in(
            overview.role, *(str(x) for step in overview.steps for x in (step.cause, *step.repair))
        ),
        "answers": terms.new_in(*(answer.detail for answer, _ in overview.answers)),
    }
    template = _environment().get_template("report.html")
    return template.render(
        overview=overview,
        face=as_flag,
        meanings=meanings,
        sections=terms.explaining(sections),
        pictures=pictures,
        printed=printed,
        references=references(sections),
    )


def summary_fragment(overview: Overview, models: ReportTable) -> str:
    """For a notebook, where an option is a keyword and no flag."""
    template = _environment().get_template("summary.html")
    return template.render(overview=overview, models=models, references={}, face=str)
