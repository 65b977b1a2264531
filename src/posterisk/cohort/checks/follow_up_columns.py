"""Find predictors that were recorded during follow-up: times to events, and their flags.

They leak the outcome as a group, often with no strong member, so they are all reported together.
They can be recognised from the data. Times to two events are equal in a patient who had neither,
since one censoring ends both, and a flag marks the patients in whom one of the times is shorter.

"""

from collections.abc import Iterator, Mapping
from itertools import combinations, compress
from typing import final

import numpy as np

from posterisk.cohort.checks.follow_up import with_known_outcomes
from posterisk.cohort.checks.later_events import MAX_STATES, later_event_flags
from posterisk.cohort.checks.per_column import ColumnCheck
from posterisk.cohort.checks.univariable import Strength
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.columns import names
from posterisk.cohort.schema import Predictor
from posterisk.core.records import Bools, Floats

MAX_ROWS = 5_000
MIN_ROWS = 5  # needed both with and without a pattern
SHARED_ROWS = 0.2
# A flag and a shorter time agree only roughly, since death or loss to follow-up ends every time.
AGREEMENT, RECORDED_AGREEMENT = 0.6, 0.95
# Unless its name says so, a column is a time only if it has more values than a count or a scale.
MIN_TIMES = 30

FOLLOW_UP = ColumnCheck(
    "follow-up-time",
    "Some columns seem to have been recorded during follow-up, and leak the outcome alone or "
    "together",
    "{drop:Use}, keeping only a column that was known at the time of prediction.",
    "No column looks like a follow-up time or a later event.",
)


def follow_up_columns(cohort: Cohort, alone: Mapping[str, Strength]) -> dict[str, str]:
    """Return each follow-up column with the evidence for it, in the file's order."""
    table, predictors = _Candidates(with_known_outcomes(cohort)), cohort.schema.predictors
    found = later_event_flags(cohort) | dict(table.censored_times())
    for predictor in predictors:
        name = predictor.name
        if name in table.times and (evidence := _named_time(predictor, alone[name], table.outcome)):
            found[name] = evidence
        elif names.names_a_death(name, predictor.label):
            found.setdefault(name, "its name")
    if not found:
        return found
    for predictor in predictors:
        possible = predictor.name in table.times or predictor.name in table.owners
        if possible and names.names_a_later_column(predictor.name, predictor.label):
            found.setdefault(predictor.name, "its name")
    times = [name for name in table.times if name in found]
    for time in times:  # the list grows, since a new member can bring in others
        joining = [other for other in table.often_equal[time] if other not in found]
        found |= dict.fromkeys(joining, f"often equal to {time!r}")
        times += joining
    pairs = [(flag, t) for t in times for flag in table.owners if names.names_pair_up(t, flag)]
    pairs += [(flag, time) for time in times for flag in table.flags_of(time)]
    for flag, time in pairs:
        found.setdefault(flag, f"marks the event of {time!r}")
    return {p.name: found[p.name] for p in predictors if p.name in found}


def _named_time(predictor: Predictor, strength: Strength, outcome: str) -> str | None:
    """Give the evidence that a column named like a time is a follow-up time.

    An event ends follow-up, so a vague name needs less evidence if patients with the event have
    shorter times.
    """
    called, shift = (predictor.name, predictor.label), strength.shift
    plain = names.names_follow_up(*called)
    vague = names.names_a_duration(*called) and not -0.1 < shift < 0.25
    if (plain or vague) and abs(shift) >= max(3 * strength.shift_error, 0.05):
        return f"{'longer' if shift > 0 else 'shorter'} with the event, AUC {0.5 + abs(shift):.2f}"
    if plain and strength.by_missing >= 0.6:
        return f"AUC {strength.by_missing:.2f} by being missing"
    return "named as the outcome's time" if names.names_pair_up(predictor.name, outcome) else None


@final
class _Candidates:
    """A sample of rows from the columns that could be times, or flags of events."""

    def __init__(self, cohort: Cohort) -> None:
        rows = np.random.default_rng(0).permutation(len(cohort.target))[:MAX_ROWS]
        self.outcome, self.event = cohort.schema.outcome.name, cohort.target.event[rows] == 1
        self.times: dict[str, Floats] = {}
        self.recorded: dict[str, Bools] = {}
        self.owners, states = [self.outcome], [self.event]  # each state's column, and its rows
        for predictor, column in zip(cohort.schema.predictors, cohort.values.T, strict=True):
            x = column[rows]
            values = np.unique(x[~np.isnan(x)])
            if len(values) <= MAX_STATES:
                self.owners += [predictor.name] * len(values)
                states += [x == value for value in values]
            signed = np.mean(x < 0) > 0.05
            if predictor.kind == "number" and len(values) > 3 and values[-1] > 1 and not signed:
                # A time of zero is a condition at baseline, or a column that is mostly zeros.
                self.times[predictor.name] = np.where(x > 0, x, np.nan)
                self.recorded[predictor.name] = ~np.isnan(x)
        self.states = np.array(states)
        self.often_equal: dict[str, list[str]] = {name: [] for name in self.times}
        for first, second in combinations(self.times, 2):
            if _often_equal(self.times[first], self.times[second]):
                self.often_equal[first].append(second)
                self.often_equal[second].append(first)

    def censored_times(self) -> Iterator[tuple[str, str]]:
        """Find the columns that behave like censored times, whatever their names."""
        for name, x in self.times.items():
            values = np.unique(x[x > 0])
            # Follow-up times start near zero, unlike ages and weights.
            if len(values) < MIN_TIMES or values[1] > values[-1] / 10:
                continue
            event_free_at_end = not self.event[x == values[-1]].any()
            if event_free_at_end and self.outcome in self._marking(x, values[-1]):
                yield name, "at its greatest only without the event"
            for other in self.often_equal[name]:
                y = self.times[other]
                if (x > y).sum() <= (x < y).sum() / 10 and self._marking(x, y):
                    yield name, f"equal to {other!r} unless an event ends it"

    def flags_of(self, time: str) -> list[str]:
        """Find the flags that mark where this time ends early, or is recorded at all."""
        x = self.times[time]
        ends = [np.full_like(x, np.nanmax(x)), *(self.times[n] for n in self.often_equal[time])]
        recorded = _phi_correlation(self.states, self.recorded[time]) >= RECORDED_AGREEMENT
        early = (flag for end in ends for flag in self._marking(x, end))
        return [*early, *compress(self.owners, recorded)]

    def _marking(self, time: Floats, end: Floats | float) -> list[str]:
        known = ~np.isnan(time - end)
        agreement = _phi_correlation(self.states[:, known], (time < end)[known])
        return list(compress(self.owners, agreement >= AGREEMENT))


def _often_equal(x: Floats, y: Floats) -> bool:
    equal = np.count_nonzero(x == y)
    if equal < MIN_ROWS:
        return False
    both = (x > 0) & (y > 0)
    # Subtract chance agreement, since small counts often equal another patient's too. Times at the
    # end of the study also do, so the column's maximum is not counted as chance.
    by_chance = (x[both] == np.roll(y[both], 1)) & (x[both] < np.nanmax(x))
    return bool(equal - by_chance.sum() >= SHARED_ROWS * both.sum())


def _phi_correlation(states: Bools, pattern: Bools) -> Floats:
    """Each state's phi correlation with the pattern, or 0 where either hardly varies."""
    rows, marked = len(pattern), np.count_nonzero(pattern)
    held, both = states.sum(axis=1), (states & pattern).sum(axis=1)
    varied = np.minimum(np.minimum(held, rows - held), min(marked, rows - marked)) >= MIN_ROWS
    spread = np.sqrt(1.0 * held * (rows - held) * marked * (rows - marked))
    return np.where(varied, (rows * both - held * marked) / np.maximum(spread, 1), 0.0)
