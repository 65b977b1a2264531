"""Small multiples that would outgrow a page become several figures."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from matplotlib.figure import Figure

from posterisk.report.document import Chart

Panel = TypeVar("Panel")
_ROWS_ON_A_PAGE = 4


def paged(
    name: str,
    title: str,
    caption: str,
    draw: Callable[[Sequence[Panel], int], Figure],
    panels: Sequence[Panel],
    *,
    columns: int,
    folded: bool = False,
) -> Iterator[Chart]:
    """`draw` takes one page's panels and the number of columns."""
    most = columns * _ROWS_ON_A_PAGE
    for page, start in enumerate(range(0, len(panels), most), start=1):
        drawing = partial(draw, panels[start : start + most], columns)
        if page == 1:
            yield Chart(name, title, caption, drawing, folded=folded)
        else:
            yield Chart(f"{name}-{page}", f"{title}, part {page}", caption, drawing, folded=True)
