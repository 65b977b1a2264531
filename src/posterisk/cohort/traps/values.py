"""Numbers that are not measurements, and columns that carry little."""

from dataclasses import dataclass
from typing import final

import numpy as np

from posterisk.cohort.cells import counted, spell
from posterisk.cohort.cohort import Cohort
from posterisk.cohort.inference import MANY_LEVELS
from posterisk.cohort.names import names_a_code, names_a_patient, names_a_quantity
from posterisk.cohort.schema import Predictor
from posterisk.cohort.traps.verdicts import verdict
from posterisk.records import Finding, Floats, Ints

_REPEATED = [digit * int("1" * n) for digit in (7, 8, 9) for n in range(2, 8)]
HIGH_CODES = (9, 97, 98, 99.9, 99.99, 997, 998, 999.9, 999.99, 9997, 9998, 9999.9, *_REPEATED)
LOW_CODES = (-1, -7, -8, *(-code for code in HIGH_CODES))
MOSTLY = 0.5
MOST_INTEGER_CODES = 12


@final
@dataclass(frozen=True)
class Spread:
    """A predictor's distinct values, in order, and how often each occurs."""

    predictor: Predictor
    values: Floats
    counts: Ints

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def is_whole(self) -> bool:
        return self.predictor.kind == "number" and bool((self.values % 1 == 0).all())

    def only(self, keep: np.ndarray) -> "Spread":
        return Spread(self.predictor, self.values[keep], self.counts[keep])

    def quantile(self, share: float) -> float:
        return float(self.values[np.searchsorted(self.counts.cumsum(), share * self.rows)])


def check_values(cohort: Cohort) -> list[Finding]:
    rows, options = len(cohort.outcome), cohort.options
    ids, codes, zeros, integers, constant, sparse, many = ({} for _ in range(7))  # type: ignore[var-annotated]
    for predictor, x in zip(cohort.schema.predictors, cohort.values.T, strict=True):
        name = predictor.name
        spread = Spread(predictor, *np.unique(x[~np.isnan(x)], return_counts=True))
        if spread.rows < MOSTLY * rows:
            sparse[name] = f"{1 - spread.rows / rows:.0%}"
        if len(spread.values) <= 1:
            if spread.rows in (0, rows) and name not in options.stratum:
                constant[name] = "one value" if spread.rows else "no value"
        elif evidence := _identifier(spread, x):
            ids[name] = evidence
        elif predictor.kind == "category":
            if len(spread.values) > MANY_LEVELS:
                many[name] = counted(len(spread.values), "level")
        else:
            suspects = _missing_codes(spread)
            rest = spread.only(~np.isin(spread.values, suspects))
            if suspects:
                found = spread.only(np.isin(spread.values, suspects))
                pairs = zip(found.values.tolist(), found.counts.tolist(), strict=True)
                codes[name] = ", ".join(f"{spell(v)} in {counted(n, 'row')}" for v, n in pairs)
            if evidence := _impossible_zeros(rest):
                zeros[name] = evidence
            if name not in (*options.numeric, *cohort.schema.sums) and _looks_coded(rest):
                low, high = rest.values[[0, -1]]
                integers[name] = f"{len(rest.values)} codes, {low:g} to {high:g}"
    both = {n: ", ".join(d[n] for d in (codes, zeros) if n in d) for n in codes | zeros}
    return [
        verdict(
            "id-as-predictor",
            ids,
            "A predictor looks like an identifier, which can only memorise patients or their order",
            "Name it with --id, or pass --drop.",
            "No predictor looks like an identifier.",
        ),
        verdict(
            "missing-codes",
            both,
            "Some values stand apart from the rest, like undeclared codes for missing",
            "If they mean not measured, pass --missing COLUMN=VALUE; the column * means all.",
            "No value looks like an undeclared code for missing.",
        ),
        verdict(
            "integer-codes",
            integers,
            "Whole numbers that may be categories are being used as quantities",
            "Pass --categorical if their order or spacing means nothing, or --numeric to confirm.",
            "No number column looks like coded categories.",
        ),
        verdict(
            "constant",
            constant,
            "A predictor is the same for every patient",
            "Pass --drop, or check the export.",
            "Every predictor varies.",
        ),
        verdict(
            "mostly-missing",
            sparse,
            "A predictor is missing for most patients",
            "Pass --drop, unless it will be missing for the same reasons when the model is used.",
            "Every predictor is recorded for at least half of the rows.",
        ),
        verdict(
            "many-levels",
            many,
            f"A category has more than {MANY_LEVELS} levels, and the model file names them all",
            "Join them with `merge` in a plan, or pass --drop.",
            f"No category has more than {MANY_LEVELS} levels.",
        ),
    ]


def _identifier(spread: Spread, x: Floats) -> str | None:
    predictor, distinct = spread.predictor, len(spread.values)
    if predictor.kind == "number" and not spread.is_whole:
        return None
    many = distinct > min(MANY_LEVELS, spread.rows / 2) and distinct >= spread.rows / 100
    if many and names_a_patient(predictor.name, predictor.label):
        return f"its name, and {distinct:,} values"
    if not spread.is_whole or distinct < max(MANY_LEVELS, spread.rows):
        return None
    # Were they measurements over this range, about this many pairs of rows would tie.
    ties = distinct**2 / (2 * np.ptp(spread.values))
    in_order = abs(np.sign(np.diff(x[~np.isnan(x)])).mean()) > 0.9
    return "a different whole number in every row" if ties > 8 or in_order else None


def _missing_codes(spread: Spread) -> list[float]:
    """Customary codes beyond all other values, and either far off or piled up."""
    codes = np.isin(spread.values, (*LOW_CODES, *HIGH_CODES))
    suspects = []
    for at in np.flatnonzero(codes):
        code, count = float(spread.values[at]), int(spread.counts[at])
        # Of 97, 98 and 99, each must be judged without the others.
        kin = codes & (abs(spread.values - code) <= max(2, 0.25 * abs(code)))
        rest = spread.only(~kin & ~(codes & (spread.values * np.sign(code) > abs(code))))
        if not len(rest.values):
            continue
        low, high = rest.values[[0, -1]]
        gap = code - high if code > 0 else low - code
        if gap <= 0:
            continue
        nearest = rest.counts[-5:] if code > 0 else rest.counts[:5]
        piled = count >= 5 * nearest.max() and len(rest.values) > MOST_INTEGER_CODES
        if code in (-1, 9):
            coded = len(rest.values) >= 2 and gap > high - low and gap > 2
            odd = coded if code == 9 else low >= 0 and len(rest.values) > 2
            odd = odd and (code == -1 or rest.is_whole)
        else:
            far = gap > (high - low) * (0.25 if count > 1 or abs(code) > 100 else 1)
            odd = far or piled or (code < 0 <= low)
        if odd:
            suspects.append(code)
    return suspects


def _impossible_zeros(spread: Spread) -> str | None:
    """A true zero has small values beside it. A zero for "not measured" stands alone."""
    if len(spread.values) <= MOST_INTEGER_CODES or spread.values[0] != 0:
        return None
    rest, zeros = spread.only(spread.values > 0), int(spread.counts[0])
    typical, step = rest.quantile(0.5), float(np.median(np.diff(rest.values)))
    apart = rest.quantile(0.01) >= max(0.1 * typical, 5 * step)
    small = rest.counts[rest.values < typical / 3].sum()
    return f"0 in {counted(zeros, 'row')}" if apart and zeros > 3 * small else None


def _looks_coded(spread: Spread) -> bool:
    """Counts start at 0 and rise and fall once; codes start at 1 or are named like codes."""
    names, levels = (spread.predictor.name, spread.predictor.label), len(spread.values)
    if not spread.is_whole or levels < 3 or spread.rows < 3 * levels or spread.values[0] < 0:
        return False
    if names_a_code(*names) and not names_a_quantity(spread.predictor.name):
        return levels <= 5 * MOST_INTEGER_CODES
    if names_a_quantity(*names) or levels > MOST_INTEGER_CODES or spread.values[-1] > 2 * levels:
        return False
    # A count thins out towards its largest value.
    thins_out = spread.counts[-1] < spread.counts.max() / 10
    return spread.values[0] <= 1 and not (thins_out and (spread.values[0] == 0 or levels > 6))
