"""Binned patients as dots, sized by their number: no dot is one patient's exact place."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from posterisk.core.records import Floats
from posterisk.evidence.tallies import Bin, Binned

# A few sizes, so that an SVG file defines each marker once.
_FEWEST_ROWS = (1, 3, 10, 30, 100, 1000)
_DIAMETERS = (0.4, 0.55, 0.7, 0.85, 1.0, 1.15)


def centres(edges: Sequence[float]) -> Floats:
    return np.convolve(edges, [0.5, 0.5], mode="valid")


def dots(
    axes: Axes,
    grid: Binned,
    counts: Iterable[tuple[Bin, int]],
    size: float,
    shift: float = 0,
    **style: Any,
) -> None:
    """`shift` is in bins, to the right, so that two kinds of dot can share a bin."""
    x = centres(grid.x_edges) + shift * np.diff(grid.x_edges)
    y = centres(grid.y_edges)
    edge = style.pop("mew", 0)
    by_size: dict[int, list[Bin]] = {}
    for cell, rows in counts:
        if rows:
            by_size.setdefault(bisect_right(_FEWEST_ROWS, rows) - 1, []).append(cell)
    for rank, cells in sorted(by_size.items()):
        places = x[[cell.x for cell in cells]], y[[cell.y for cell in cells]]
        axes.plot(*places, "o", ms=size * _DIAMETERS[rank], mew=edge, clip_on=False, **style)
    axes.set(xlim=(grid.x_edges[0], grid.x_edges[-1]), ylim=(grid.y_edges[0], grid.y_edges[-1]))
