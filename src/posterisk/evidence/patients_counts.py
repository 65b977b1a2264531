"""Counting and binning rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress
from statistics import fmean

import numpy as np

from posterisk.core.records import Bools, Floats, Ints
from posterisk.evidence.estimate import attempt, mean_estimate
from posterisk.evidence.patients_records import Cell, Grid, Tally
from posterisk.stats.intervals import proportion


def tally(repeats: Iterable[tuple[Bools, Bools, Ints]]) -> Tally:
    """From each repeat's (which rows count, among which rows, each row's patient)."""
    parts = [(hit[among], patient[among]) for hit, among, patient in repeats]
    return Tally(
        count=fmean(hit.sum() for hit, _ in parts),
        of=fmean(len(hit) for hit, _ in parts),
        share=mean_estimate([attempt(partial(proportion, h, patient=p)) for h, p in parts]),
    )


def edges_to(largest: float, bins: int) -> Floats:
    """From zero to a round number, which is no patient's value."""
    step = 10.0 ** np.floor(np.log10(max(largest, 1e-9))) / 2
    return np.linspace(0, (largest // step + 1) * step, bins + 1)


def _bins(x: Floats, edges: Floats) -> list[int]:
    return list((np.searchsorted(edges, x, "right") - 1).clip(0, len(edges) - 2).tolist())


def grid(
    x: tuple[Floats, Floats],
    y: tuple[Floats, Floats] | None = None,
    *,
    outcome: Bools | None = None,
    groups: Sequence[str] | None = None,
) -> Grid:
    """Each axis is (values, edges)."""
    rows = len(x[0])
    labels: Sequence[str | None] = groups or [None] * rows
    places = list(zip(_bins(*x), _bins(*y) if y else [0] * rows, labels, strict=True))
    events = None if outcome is None else Counter(compress(places, outcome))
    return Grid(
        x_edges=tuple(float(f"{edge:.6g}") for edge in x[1]),
        y_edges=tuple(float(f"{edge:.6g}") for edge in y[1]) if y else (),
        cells=tuple(
            Cell(
                x=at[0], y=at[1], group=at[2], rows=n, events=None if events is None else events[at]
            )
            for at, n in sorted(Counter(places).items())
        ),
    )
