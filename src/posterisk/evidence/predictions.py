"""What is assessed: out-of-sample risks, with all that is needed to judge them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import final

from posterisk.core.records import Floats, Ints, Texts


@final
@dataclass(frozen=True)
class Predicted:
    """One model's output."""

    risk: Floats  # (repeat, row)
    threshold: float  # the one to quote, to mark on figures and to price net benefit at
    row_threshold: Floats | None = None  # (repeat, row), when each training fold chose its own


@final
@dataclass(frozen=True)
class Predictions:
    """Every repeat predicts the same rows, in the same order."""

    outcome: Ints
    patient: Ints  # any integer labels
    models: Mapping[str, Predicted]
    fold: Ints | None = None  # (repeat, row)
    site: Texts | None = None
    subgroups: Mapping[str, Texts] = field(default_factory=dict)
