"""Performance in the rows where nothing had to be imputed for a published equation."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self, final

import numpy as np

from posterisk.core.counts import Count, Reveals, is_small
from posterisk.core.estimates import HIDDEN, NotEstimable
from posterisk.core.records import Record
from posterisk.evidence.groups import Measured
from posterisk.evidence.predictions import AssessedRows, Repeat
from posterisk.models.keys import Key

MEASURES = ("auc", "brier", "oe_ratio", "calibration_slope")


@final
class CompleteRows(Record):
    equation: str
    rows: Count
    events: Count
    models: dict[str, Measured]  # the main model, and each form of the equation
    mean_risk: dict[str, float]
    reveals: Reveals = ()

    def suppressed(self) -> Self:
        """Beside the figures of all rows, these would describe the few that were imputed."""
        if not is_small(*self.reveals):
            return self
        hidden = dict.fromkeys(MEASURES, HIDDEN)
        models = {key: each.model_copy(update=hidden) for key, each in self.models.items()}
        return self.model_copy(
            update={"rows": None, "events": None, "models": models, "mean_risk": {}}
        )


def complete_rows(
    tested: AssessedRows, models: Mapping[str, Sequence[Repeat]], focus: str
) -> Iterator[CompleteRows]:
    event = tested.observed.event
    for name, complete in tested.complete.items():
        rows = np.flatnonzero(complete)
        keys = [key for key in models if key == focus or Key.parse(key).tag == name]
        try:
            parts = {key: [each.forecast.take(rows) for each in models[key]] for key in keys}
        except NotEstimable:  # too few to report; a finding gives their number
            continue
        events, others = int(event[rows].sum()), int(event[~complete].sum())
        yield CompleteRows(
            equation=name,
            rows=len(rows),
            events=events,
            models={
                key: Measured.of(each, MEASURES).without_decisions() for key, each in parts.items()
            },
            mean_risk={
                key: first.observed.without_ipcw.mean(first.risk)
                for key, (first, *_) in parts.items()
            },
            reveals=(events, len(rows) - events, others, int(np.sum(~complete)) - others),
        )
