"""A patient's risk under each arm of a trial, and the benefit: a difference of the same draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import final

import numpy as np

from posterisk.cohort.arms import Arms
from posterisk.core.records import Floats
from posterisk.scoring.graph.posterior import FrozenPosterior, Posterior
from posterisk.scoring.missing.unknown import Filled
from posterisk.scoring.summary import draws_in_parts, limits, why_no_limits


@final
@dataclass(frozen=True)
class Benefits:
    """Shaped (arm, patient). A benefit is the risk under control less that under the arm."""

    risk: Floats  # the control first
    low: Floats | None  # 95% limits of the benefit, for the arms after the control
    high: Floats | None

    @property
    def benefit(self) -> Floats:
        return np.asarray(self.risk[0] - self.risk[1:])

    def columns(self, arms: Arms) -> dict[str, Floats | None]:
        found: dict[str, Floats | None] = {
            f"risk:{name}": risk for name, risk in zip(arms.names, self.risk, strict=True)
        }
        parts = {"benefit": self.benefit, "benefit_low": self.low, "benefit_high": self.high}
        for index, name in enumerate(arms.names[1:]):
            found |= {f"{k}:{name}": None if x is None else x[index] for k, x in parts.items()}
        return found


def by_arm(posterior: Posterior, arms: Arms) -> list[Filled | FrozenPosterior]:
    """For each arm, the model that gives its risk to a patient who is coded as a control."""
    source = posterior.source if isinstance(posterior, Filled) else posterior
    assert isinstance(source, FrozenPosterior)
    swapped = (source.with_levels_swapped(arms.position, arms.codes[0], to) for to in arms.codes)
    return [replace(posterior, source=s) if isinstance(posterior, Filled) else s for s in swapped]


def benefits_of(posteriors: Sequence[Filled | FrozenPosterior], values: Floats) -> Benefits:
    """From the models of `by_arm`, and patients who are coded as controls."""
    first = posteriors[0]
    has_limits = not why_no_limits(first.source_draws if isinstance(first, Filled) else first.draws)
    risk = np.empty((len(posteriors), len(values)))
    bounds = np.empty((2, len(posteriors) - 1, len(values)))
    for parts in zip(*(draws_in_parts(each, values) for each in posteriors), strict=True):
        rows, control = parts[0]
        risk[:, rows] = [draws.mean(axis=0) for _, draws in parts]
        if has_limits:
            bounds[:, :, rows] = np.stack([limits(control - x) for _, x in parts[1:]], axis=1)
    return Benefits(risk, *(bounds if has_limits else (None, None)))
