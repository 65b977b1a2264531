"""A chart as SVG and PNG bytes, the same on every run and whatever the user's own settings."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import RLock
from typing import Any, final

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.transforms import Bbox

from posterisk.report.charts.canvas import INK, MUTED
from posterisk.report.charts.lettering import LINE, SIZE, add_fallback_fonts, font_advice
from posterisk.report.charts.png import png_of
from posterisk.report.document import Chart

_PNG_DPI, _SVG_RASTER_DPI = 300, 200
_STYLE: dict[str, Any] = {
    "font.size": SIZE,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "none",
    "axes.edgecolor": MUTED,
    "axes.facecolor": "none",
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1.0,
    "legend.borderaxespad": 0.2,
    "legend.columnspacing": 1.4,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.4,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "patch.linewidth": 0,
    "svg.fonttype": "none",
    "svg.hashsalt": "posterisk",
    **{
        f"{side}tick.{name}": value
        for side in "xy"
        for name, value in {
            "color": MUTED,
            "labelsize": SIZE - 1,
            "major.pad": 2.5,
            "major.size": 2.5,
            "major.width": 0.6,
        }.items()
    },
}
# Matplotlib's settings are global, so only one thread may draw at a time.
_STYLE_LOCK = RLock()


@final
@dataclass(frozen=True)
class Picture:
    svg: bytes
    png: bytes
    width: float  # in inches
    height: float
    note: str | None  # what is wrong with the PNG, and its repair


@contextmanager
def house_style() -> Iterator[None]:
    """Use our Matplotlib settings for a while. `add_fallback_fonts` deals with missing glyphs."""
    style: list[str | dict[str, Any]] = ["default", _STYLE]
    with _STYLE_LOCK, matplotlib.style.context(style), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        yield


def exported(chart: Chart, *, simulated: bool) -> Picture:
    """Draw a chart once and save it in both formats, with a mark if the data are simulated."""
    with house_style():
        figure = chart.draw()
        width, height = figure.get_size_inches()
        margin = LINE + 0.04 if simulated else 0
        if simulated:
            figure.text(0.03 / width, -LINE / height, "Simulated data", color=MUTED, style="italic")
        frame = Bbox.from_extents(0, -margin, width, height) if simulated else None
        title = chart.title + (" (simulated data)" if simulated else "")
        svg, pixels = io.BytesIO(), io.BytesIO()
        canvas = FigureCanvasAgg(figure)
        figure.savefig(
            svg,
            format="svg",
            dpi=_SVG_RASTER_DPI,
            bbox_inches=frame,
            metadata={"Title": title} | dict.fromkeys(("Creator", "Date", "Format", "Type")),
        )
        # A browser finds its own fonts for the SVG.
        missing = add_fallback_fonts(figure)
        figure.savefig(pixels, format="rgba", dpi=_PNG_DPI, bbox_inches=frame)
    # Compressing needs no lock, so one thread can do it while another draws.
    size = int(canvas.renderer.width), int(canvas.renderer.height)
    png = png_of(pixels.getvalue(), *size, _PNG_DPI, title)
    note = font_advice(missing) if missing else None
    return Picture(svg.getvalue(), png, width, height + margin, note)
