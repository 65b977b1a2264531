"""Censoring that depends on the patient: bias, coverage, the choice of weights, and their cost.

python -m benchmarks.censoring [bias] [coverage] [choice] [cost]

Every cohort is simulated, and is judged with its true risks by a horizon of 1.
"""

import sys
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.tables import print_table
from posterisk.cohort.target import TimeToEvent
from posterisk.core.estimates import Interval
from posterisk.core.records import Floats, Ints
from posterisk.stats.forecast import Forecast
from posterisk.stats.metrics import METRICS
from posterisk.stats.sampling import Sampling
from posterisk.stats.survival.calibration import cloglog
from posterisk.stats.survival.censoring.choice import ModelledCensoring, Setting

Row = dict[str, object]
LEAST_COVERAGE = 0.92


@dataclass(frozen=True)
class Scenario:
    """The predictors are age in decades, a marker, the date of entry or of the visit, and noise."""

    dropout: float = 0.7  # its hazard, at the mean age
    by_age: float = 1.0  # its hazard ratio for a decade
    closes: float = np.inf  # the first recruits' longest follow-up; the last's is 2 less
    trend: float = 0.0  # the event's log hazard ratio for an SD of the date
    competing: float = 0.0  # its hazard at the mean age, which doubles with each decade
    noise: int = 0
    visits: int = 1  # the most that a patient has, half a horizon apart
    is_sampled: bool = False  # a third of those who are not seen to have the event


SCENARIOS = {
    "Independent": Scenario(),
    "Independent, 50 predictors": Scenario(noise=47),
    "Independent, visits": Scenario(visits=5),
    "Older leave sooner": Scenario(by_age=2),
    "Younger leave sooner": Scenario(by_age=0.5),
    "Older leave sooner, 50 predictors": Scenario(by_age=2, noise=47),
    "Older leave sooner, a competing event": Scenario(by_age=2, competing=0.2),
    "Older leave sooner, sampled": Scenario(by_age=2, is_sampled=True),
    "Later recruits at lower risk": Scenario(dropout=0.05, closes=2.2, trend=-0.6),
    "Later recruits at the same risk": Scenario(dropout=0.05, closes=2.2),
    "Visits, later ones at higher risk": Scenario(dropout=0.1, closes=2.4, trend=0.4, visits=5),
}


@dataclass(frozen=True)
class Simulated:
    values: Floats
    patient: Ints
    risk: Floats
    seen: TimeToEvent
    uncensored: TimeToEvent  # the same rows, had nobody left

    def target(self, setting: Setting, *, given_risk: bool = False) -> TimeToEvent:
        values = cloglog(self.risk)[:, None] if given_risk else self.values
        names = {at: f"x{at}" for at in range(values.shape[1])}
        model = ModelledCensoring(values, np.arange(len(values)), names, (), (1.0,), setting)
        return replace(self.seen, censoring=model)

    def forecast(self, target: TimeToEvent) -> Forecast:
        return Forecast(target.observed(self.patient), self.risk, 0.25)


def simulate(scenario: Scenario, patients: int, rng: np.random.Generator) -> Simulated:
    x = rng.normal(size=(patients, 3 + scenario.noise))
    hazard = 0.25 * np.exp(0.7 * x[:, 0] + 0.5 * x[:, 1])
    other = scenario.competing * 2 ** x[:, 0] + 1e-12
    leaves = rng.exponential(1 / (scenario.dropout * scenario.by_age ** x[:, 0]))
    if scenario.visits == 1:
        entry = rng.random(patients)
        x[:, 2] = (entry - 0.5) * 12**0.5
        hazard *= np.exp(scenario.trend * x[:, 2])
        leaves = np.minimum(leaves, scenario.closes - 2 * entry)
        ends = np.array([leaves, rng.exponential(1 / hazard), rng.exponential(1 / other)])
        patient, risk = np.arange(patients), hazard / (hazard + other) * -np.expm1(-hazard - other)
    else:
        # A Gompertz hazard, on a clock that starts with the first visit.
        growth = scenario.trend / 0.7 or 1e-9
        event = np.log1p(growth * rng.exponential(1 / hazard)) / growth
        leaves = np.minimum(leaves, scenario.closes - 0.5 * rng.random(patients))
        times = np.arange(scenario.visits) / 2
        patient, visit = np.nonzero(times < np.minimum(event, leaves)[:, None])
        x, start = x[patient], times[visit]
        x[:, 2] = start
        ends = np.array([leaves, event, np.full(patients, np.inf)])[:, patient] - start
        risk = -np.expm1(-hazard[patient] * np.exp(growth * start) * np.expm1(growth) / growth)
    seen = TimeToEvent(ends.min(axis=0), ends.argmin(axis=0), (1.0,))
    whole = TimeToEvent(ends[1:].min(axis=0), ends[1:].argmin(axis=0) + 1, (1.0,))
    if not scenario.is_sampled:
        return Simulated(x, patient, risk, seen, whole)
    chance = np.where(seen.event, 1, 1 / 3)
    rows = np.flatnonzero(rng.random(patients) < chance)
    sampling = Sampling.of(1 / chance[rows])
    seen, whole = (replace(each.take(rows), sampling=sampling) for each in (seen, whole))
    return Simulated(x[rows], np.arange(len(rows)), risk[rows], seen, whole)


def figures(cohort: Simulated, target: TimeToEvent, names: tuple[str, ...]) -> list[Interval]:
    forecast = cohort.forecast(target)
    return [METRICS[name].of(forecast) for name in names]


def errors(cohort: Simulated, target: TimeToEvent) -> Floats:
    """In the O:E ratio, the AUC and the slope, against the same rows without censoring."""
    names = "oe_ratio", "auc", "calibration_slope"
    found, truth = (
        np.array([each.value for each in figures(cohort, which, names)])
        for which in (target, cohort.uncensored)
    )
    return np.array([found[0] / truth[0] - 1, *(found - truth)[1:]])


def bias(failures: list[str]) -> Iterator[Row]:
    """Means over ten cohorts of 20,000 patients."""
    for name, scenario in SCENARIOS.items():
        cohorts = (simulate(scenario, 20_000, np.random.default_rng(seed)) for seed in range(10))
        found = np.mean(
            [
                [
                    errors(each, target)
                    for target in (
                        each.seen,
                        each.target("auto"),
                        each.target("auto", given_risk=True),
                    )
                ]
                for each in cohorts
            ],
            axis=0,
        )
        if np.any(np.abs(found[1:, :2]) > [0.02, 0.01]):
            failures.append(f"{name}: biased")
        cells = (f"{oe:+.1%}, {auc:+.3f}, {slope:+.2f}" for oe, auc, slope in found)
        headings = "`marginal`", "`auto`", "`auto`, given the risks alone"
        yield {"Censoring": name, **dict(zip(headings, cells, strict=True))}


def coverage(failures: list[str]) -> Iterator[Row]:
    """Under `auto`, in 1,000 cohorts of 1,000 patients. The truth is a large uncensored one's."""
    names = "oe_ratio", "auc", "brier", "calibration_slope", "net_benefit", "c_index_weighted"
    for name, scenario in SCENARIOS.items():
        rng = np.random.default_rng(0)
        large = simulate(replace(scenario, noise=0), 1_000_000, rng)
        truth = [each.value for each in figures(large, large.uncensored, names)]
        cohorts = (simulate(scenario, 1000, rng) for _ in range(1000))
        held = np.mean(
            [
                [
                    found.low is not None and not found.side_of(true)
                    for found, true in zip(figures(x, x.target("auto"), names), truth, strict=True)
                ]
                for x in cohorts
            ],
            axis=0,
        )
        if held.min() < LEAST_COVERAGE:
            failures.append(f"{name}: intervals too narrow")
        cells = {METRICS[each].label: f"{x:.1%}" for each, x in zip(names, held, strict=True)}
        yield {"Censoring": name, **cells}


def choice(failures: list[str]) -> Iterator[Row]:
    """What `auto` chooses in 300 cohorts, and each setting's root mean square error in O:E."""
    weaker = {f"Hazard ratio {ratio} a decade": Scenario(by_age=ratio) for ratio in (1.15, 1.4)}
    settings: tuple[Setting, ...] = "marginal", "auto", "conditional"
    for name, scenario in (SCENARIOS | weaker).items():
        for patients in (200, 1000):
            rng, methods, squares = np.random.default_rng(0), Counter[str](), np.zeros(3)
            for _ in range(300):
                cohort = simulate(scenario, patients, rng)
                chosen = cohort.target("auto").censoring_choice(cohort.patient)
                methods[chosen.method if chosen else "marginal"] += 1
                truth = cohort.uncensored.observed(cohort.patient).rate
                rates = [cohort.target(each).observed(cohort.patient).rate for each in settings]
                squares += (np.array(rates) / truth - 1) ** 2 / 300
            error = np.sqrt(squares)
            if name.startswith("Independent") and error[1] > 1.02 * error[0]:
                failures.append(f"{name}: worse than marginal")
            yield {
                "Censoring": name,
                "Patients": f"{patients:,}",
                **{each: f"{methods[each] / 300:.0%}" for each in ("cox", "stratified")},
                **{f"`{each}`": f"{x:.1%}" for each, x in zip(settings, error, strict=True)},
            }


def cost(failures: list[str]) -> Iterator[Row]:
    """CPU seconds and peak memory for every metric of one model, with 20 predictors."""
    for name in ("Independent", "Older leave sooner", "Later recruits at lower risk"):
        for rows in (100_000, 1_000_000):
            cohort = simulate(replace(SCENARIOS[name], noise=17), rows, np.random.default_rng(0))
            row: Row = {"Censoring": name, "Rows": f"{rows:,}"}
            for setting in ("marginal", "auto"):
                tracemalloc.start()
                start = time.process_time()
                figures(cohort, cohort.target(setting), tuple(METRICS))
                seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                row[f"`{setting}`"] = f"{seconds:.1f} s, {peak / 1e6:,.0f} MB"
            yield row


PARTS: dict[str, Callable[[list[str]], Iterator[Row]]] = {
    each.__name__: each for each in (bias, coverage, choice, cost)
}


def main(parts: list[str]) -> int:
    failures: list[str] = []
    for part in parts or PARTS:
        print(PARTS[part].__doc__, end="\n\n")
        print_table(PARTS[part](failures))
    print(*failures, sep="\n")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
