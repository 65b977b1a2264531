"""Ways to read a report without drawing it."""

import csv
import io

from posterisk.report.contents import sections_of
from posterisk.report.document import Chart, Listing, ReportTable
from posterisk.report.manuscript.outline import manuscript_of
from posterisk.report.overview import overview_of
from posterisk.report.spreadsheets import csv_of

COARSE = 20  # dots an inch


def parts_of(results):
    return [part for section in sections_of(results) for part in section.parts]


def exhibits_in_view(results):
    body = (part for each in sections_of(results) if not each.in_appendix for part in each.parts)
    return [part for part in body if isinstance(part, ReportTable | Chart)]


def charts_of(results):
    essentials = [measure.chart for measure in overview_of(results).measures]
    return essentials + [part for part in parts_of(results) if isinstance(part, Chart)]


def papers_charts(results):
    charts = manuscript_of(results, sections_of(results)).charts
    return [chart for chart in charts if chart.name.startswith("manuscript")]


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def tables_of(results):
    """Each CSV file's rows, by name."""
    tables = [part for part in parts_of(results) if isinstance(part, ReportTable | Listing)]
    return {part.name: rows_of(csv_of(part, simulated=False)) for part in tables}
