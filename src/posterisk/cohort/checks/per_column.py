"""What the checks on single columns share: value counts, and the template of a finding."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import Piece, phrase
from posterisk.core.records import Bools, Floats, Ints
from posterisk.core.wording import detailed

MAX_INTEGER_CODES = 12


@final
@dataclass(frozen=True)
class ColumnCheck:
    code: str
    concern: str
    repair: str  # a phrase's template
    clear: str  # the message when the check passes

    def finding(self, found: Mapping[str, Piece], **options: Any) -> Finding:
        """A concern that lists each column with its evidence, or a pass when none was found."""
        if not found:
            return Finding(code=self.code, status=Status.PASS, message=self.clear)
        named = {key: list(found) for key in ("drop", "categorical", "numeric")}
        message = phrase("{}: {}.", self.concern, detailed(found))
        repair = phrase(self.repair, **named | options)
        return Finding(
            code=self.code,
            status=Status.CONCERN,
            message=message,
            repair=repair,
            columns=tuple(found),
        )


@final
@dataclass(frozen=True)
class ValueCounts:
    values: Floats  # ascending
    counts: Ints

    @classmethod
    def of(cls, x: Floats) -> "ValueCounts":
        return cls(*np.unique(x[~np.isnan(x)], return_counts=True))

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def is_whole(self) -> bool:
        return bool((self.values == self.values.round()).all())

    def only(self, keep: Bools) -> "ValueCounts":
        return ValueCounts(self.values[keep], self.counts[keep])

    def mirrored(self) -> "ValueCounts":
        return ValueCounts(-self.values[::-1], self.counts[::-1])

    def quantile(self, share: float) -> float:
        return float(self.values[np.searchsorted(self.counts.cumsum(), share * self.rows)])
