"""The report's files, as a pure function of a study's results."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from posterisk.report.charts.export import Picture, exported
from posterisk.report.contents import sections_of
from posterisk.report.document import Chart, Listing, ReportTable
from posterisk.report.lineup import Lineup
from posterisk.report.manuscript.outline import manuscript_of
from posterisk.report.overview import overview_of
from posterisk.report.page import report_page, summary_fragment
from posterisk.report.spreadsheets import csv_of, printed_csv
from posterisk.report.topics.model_table import model_table
from posterisk.report.topics.table_one import TABLE_ONE
from posterisk.report.word.writer import word_file
from posterisk.study.results import Results

# A function like `map`, which turns charts into pictures.
Drawing = Callable[[Callable[[Chart], Picture], Sequence[Chart]], Iterable[Picture]]


def on_threads(draw: Callable[[Chart], Picture], charts: Sequence[Chart]) -> list[Picture]:
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(draw, charts))


def figure_files(name: str) -> tuple[str, str]:
    return f"figures/{name}.svg", f"figures/{name}.png"


def publish(results: Results, drawing: Drawing = on_threads) -> dict[str, bytes]:
    """report.html, manuscript.docx, figures/ and tables/, by relative path."""
    overview, sections = overview_of(results), sections_of(results)
    parts = [part for section in sections for part in section.parts]
    charts = [measure.chart for measure in overview.measures]
    charts += [part for part in parts if isinstance(part, Chart)]
    manuscript, names = manuscript_of(results, sections), {chart.name for chart in charts}
    charts += [chart for chart in manuscript.charts if chart.name not in names]
    drawn = drawing(partial(exported, simulated=results.simulated), charts)
    pictures = {chart.name: picture for chart, picture in zip(charts, drawn, strict=True)}
    files: dict[str, bytes] = {}
    for name, picture in pictures.items():
        files |= zip(figure_files(name), (picture.svg, picture.png), strict=True)
    printed = {}
    for part in parts:
        if isinstance(part, ReportTable | Listing):
            files[f"tables/{part.name}.csv"] = csv_of(part, simulated=results.simulated)
        if isinstance(part, ReportTable):
            printed[part.name] = printed_csv(part, simulated=results.simulated)
    if TABLE_ONE in printed:
        # It goes into a paper as it is.
        files[f"tables/{TABLE_ONE}-unrounded.csv"] = files[f"tables/{TABLE_ONE}.csv"]
        files[f"tables/{TABLE_ONE}.csv"] = printed[TABLE_ONE]
    files["report.html"] = report_page(overview, sections, pictures, printed).encode()
    return files | {"manuscript.docx": word_file(manuscript, pictures)}


def summary_html(results: Results) -> str:
    """The first screen's words and the model table, as a fragment for a notebook."""
    return summary_fragment(overview_of(results), model_table(results, Lineup(results)))
