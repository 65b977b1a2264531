"""The flow diagram: a column of boxes for each cohort, from the file to the analysis."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from posterisk.core.wording import counted, when
from posterisk.report.charts.canvas import INK, WIDTH, Canvas
from posterisk.report.charts.lettering import LINE, fit_text
from posterisk.report.document import Chart
from posterisk.report.manuscript.draft import Draft
from posterisk.report.manuscript.estimates import size_of
from posterisk.report.settings import StudySetting
from posterisk.report.subject import by_horizon

_PAD, _ARROW, _GUTTER, _INDENT, _WIDEST = 0.1, 0.28, 0.3, 0.2, 3.9  # inches; the indent is a share
_ACROSS, _LEADING, _BOLD = 3, 1.15, 1.1


class Box(NamedTuple):
    title: str
    lines: Sequence[str]
    aside: bool = False  # of those who left


def flow_diagram(draft: Draft) -> Chart:
    columns = [_boxes(setting, draft) for setting in draft.settings]
    caption = f"The event is {draft.event}."
    return Chart("manuscript-flow", "Flow of patients", caption, partial(_draw, columns))


def _boxes(setting: StudySetting, draft: Draft) -> list[Box]:
    results, cohort = draft.results, setting.cohort
    excluded, boxes = setting.excluded.by_reason, []
    if excluded:
        # With a hidden count among them, their total would reveal it.
        known = [rows for rows in excluded.values() if rows is not None]
        total = counted(cohort.rows + sum(known), "record")
        whole = len(known) == len(excluded)
        boxes.append(Box("Records available", [total] * whole))
        reasons = [f"{f'{n:,}' if n else 'Under five'} {why}" for why, n in excluded.items()]
        boxes.append(Box("Excluded", reasons, aside=True))
    title = setting.title if results.external else "Included"
    boxes.append(Box(title, [size_of(cohort, draft), *_endings(setting, draft)]))
    return [*boxes, _analysed(setting, draft)]


def _endings(setting: StudySetting, draft: Draft) -> list[str]:
    cohort, followed = setting.cohort, setting.cohort.follow_up
    lines = [f"{cohort.events:,} with the event{by_horizon(draft.results)}"]
    if cohort.visits:
        first = draft.words.period(draft.results.outcome.horizons[0])
        lines = [
            f"{counted(cohort.visits.with_event, 'patient')} with the event",
            f"{counted(cohort.events, 'visit')} with it in the next {first}",
        ]
    if followed is None:
        return [*lines, f"{cohort.rows - cohort.events:,} without it"]
    endings = {
        "with a competing event": followed.competing if draft.words.competing else None,
        "censored before then": followed.censored,
        "event-free then": followed.event_free,
    }
    return lines + [f"{rows:,} {ending}" for ending, rows in endings.items() if rows is not None]


def _analysed(setting: StudySetting, draft: Draft) -> Box:
    results, assessed = draft.results, setting.evidence.assessed
    tested = f"{counted(assessed.rows, draft.unit)}, {counted(assessed.events, 'event')}"
    if setting.cohort.visits:
        tested = f"{counted(assessed.rows, 'visit')} of {counted(assessed.patients, 'patient')}"
    if not results.development or setting.evidence is not results:
        return Box("Model evaluated unchanged", [tested])
    design = f"Tested {results.development.how_tested}"
    final = when(results.saved_model, f"Final model fitted to all {setting.cohort.rows:,}")
    return Box(design, list(filter(None, (tested, final))))


def _draw(columns: Sequence[Sequence[Box]]) -> Figure:
    across = min(len(columns), _ACROSS)
    wide = min(_WIDEST, (WIDTH + _GUTTER - 2 * _PAD) / across - _GUTTER)
    wrapped = [[_wrapped(box, wide) for box in boxes] for boxes in columns]
    # Columns end level with each other, so that like boxes stand side by side.
    heights = [
        max(_height(boxes[-step]) for boxes in wrapped if len(boxes) >= step)
        for step in range(max(map(len, wrapped)), 0, -1)
    ]
    tall = sum(heights) + _ARROW * len(heights)
    bands = -(-len(columns) // across)
    width, height = across * (wide + _GUTTER) - _GUTTER + 2 * _PAD, bands * tall - _ARROW + 2 * _PAD
    canvas = Canvas(width, height)
    axes = canvas.axes(0, 0, width, height)
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        look = {"arrowstyle": "-|>", "color": INK, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", end, start, arrowprops=look)

    for place, boxes in enumerate(wrapped):
        left, skipped = _PAD + place % across * (wide + _GUTTER), len(heights) - len(boxes)
        top = _PAD + place // across * tall + sum(heights[:skipped]) + _ARROW * skipped
        stem, above = left + wide * _INDENT / 2, None
        for box, high in zip(boxes, heights[skipped:], strict=True):
            start = left + wide * _INDENT * box.aside
            frame = Rectangle((start, top), left + wide - start, high, fill=False, ec=INK, lw=0.8)
            axes.add_patch(frame)
            for line, text in enumerate([box.title, *box.lines]):
                weight = "normal" if line else "bold"
                y = top + _PAD + (line + 0.5) * LINE * _LEADING
                axes.text(start + _PAD, y, text, va="center", weight=weight)
            if box.aside:
                arrow((stem, top + high / 2), (start, top + high / 2))
            else:
                if above is not None:
                    arrow((stem, above), (stem, top))
                above = top + high
            top += high + _ARROW
    return canvas.figure


def _wrapped(box: Box, wide: float) -> Box:
    room = wide * (1 - _INDENT * box.aside) - 2 * _PAD
    lines = [part for line in box.lines for part in fit_text(line, room, 4).split("\n")]
    return box._replace(title=fit_text(box.title, room / _BOLD), lines=lines)


def _height(box: Box) -> float:
    return 2 * _PAD + (1 + len(box.lines)) * LINE * _LEADING
