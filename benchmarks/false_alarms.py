"""How often the checks on values doubt a simulated honest column, and find a planted fault.

python -m benchmarks.false_alarms
"""

from collections.abc import Callable

import numpy as np

from posterisk.cohort.checks.impossible_values import classify_values
from posterisk.cohort.checks.per_column import ValueCounts
from posterisk.core.records import Floats, Ints

Column = Callable[[np.random.Generator, int], Floats]


def _coded(rng: np.random.Generator, values: Ints, codes: tuple[int, ...]) -> Floats:
    """With a code in 8% of the rows."""
    return np.where(rng.random(len(values)) < 0.08, rng.choice(codes, len(values)), values) * 1.0


HONEST: dict[str, Column] = {
    "blood pressure": lambda rng, n: rng.normal(135, 20, n).round(),
    "skewed lab": lambda rng, n: rng.lognormal(1, 1, n).round(1),
    "very skewed lab": lambda rng, n: rng.lognormal(0, 2, n).round(3),
    "lab with limits": lambda rng, n: rng.lognormal(3, 1.5, n).clip(5, 500).round(),
    "count": lambda rng, n: rng.poisson(1.2, n) * 1.0,
    "dispersed count": lambda rng, n: rng.negative_binomial(0.3, 0.1, n) * 1.0,
    "rare count": lambda rng, n: rng.negative_binomial(0.05, 0.3, n) * 1.0,
    "zero-inflated": lambda rng, n: (rng.random(n) < 0.2) * rng.gamma(1.2, 15, n).round(),
    "heaped": lambda rng, n: 10 * (rng.lognormal(2.5, 1, n) / 10).round(),
    "signed change": lambda rng, n: rng.normal(4, 2, n).round(1),
    "whole signed change": lambda rng, n: rng.normal(5, 3, n).round(),
    "heavy-tailed change": lambda rng, n: (2 + rng.standard_t(3, n)).round(1),
    "change, mostly none": lambda rng, n: (rng.random(n) < 0.3) * rng.normal(6, 5, n).round(),
    "short signed scale": lambda rng, n: rng.normal(1, 1.2, n).round(),
    "short count": lambda rng, n: rng.poisson(2.5, n) * 1.0,
    "saturation": lambda rng, n: 100.0 - rng.negative_binomial(1.5, 0.3, n),
}
CODED: dict[str, Column] = {
    "1 to 5, with -1 and -2": lambda rng, n: _coded(rng, rng.integers(1, 6, n), (-1, -2)),
    "0 to 3, with -1 and -2": lambda rng, n: _coded(rng, rng.integers(0, 4, n), (-1, -2)),
    "1 to 5, with 7 and 9": lambda rng, n: _coded(rng, rng.integers(1, 6, n), (7, 9)),
    "count, with 95 to 99": lambda rng, n: _coded(rng, rng.poisson(3, n), (95, 97, 98, 99)),
}
FAULTS: dict[str, Callable[[Floats], Floats]] = {
    "one cell × 1,000": lambda x: np.append(x[1:], 1_000 * x[0]),
    "one cell × 10": lambda x: np.append(x[1:], 10 * x[0]),
    "one sign reversed": lambda x: np.append(x[1:], -x[0]),
    "5% at 555": lambda x: np.where(np.arange(len(x)) % 20, x, 555),
}
ROWS = (100, 1_000, 10_000)


def doubted(column: Column, rows: int, trials: int) -> float:
    """The share of these columns in which any value is taken for a code or a wild cell."""
    rng = np.random.default_rng(0)
    kept = (classify_values(ValueCounts.of(column(rng, rows))).measured.rows for _ in range(trials))
    return float(np.mean([count < rows for count in kept]))


if __name__ == "__main__":
    pressure = HONEST["blood pressure"]
    planted: dict[str, Column] = {
        name: lambda rng, n, fault=fault: fault(pressure(rng, n))  # type: ignore[misc]
        for name, fault in FAULTS.items()
    }
    for name, column in (HONEST | planted | CODED).items():
        print(f"{name:22}", *(f"{doubted(column, rows, 500):7.1%}" for rows in ROWS))
