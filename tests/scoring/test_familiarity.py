import json
import re

import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

from benchmarks.cohorts import listed_cohorts
from benchmarks.familiarity import folds_of, warned_columns
from posterisk.cohort.schema import UNSEEN, Predictor
from posterisk.scoring.checks.combinations import Axis, Ellipsoid
from posterisk.scoring.checks.familiarity import fit_familiarity
from posterisk.scoring.checks.profile import profile_of
from posterisk.scoring.checks.shift import ShiftMonitor
from tests.scoring import examples

SCHEMA, VALUES = examples.cohort()
FAMILIARITY = fit_familiarity(SCHEMA.predictors, VALUES)
ORDINARY = {"height": 170, "weight": 75, "marker": 1, "sex": 0, "pregnant": 0, "stage": 1}
NUMBER = Predictor(name="x", kind="number")


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        ({}, None),
        ({"marker": np.nan, "stage": np.nan, "pregnant": 1}, None),
        ({"marker": 900}, "marker: far above the development range"),
        ({"marker": -9}, "marker: far below the development range"),
        ({"pregnant": 2}, "pregnant: far above the development range"),
        ({"weight": np.nan}, "weight: missing, which it never was in development"),
        ({"stage": 3}, "stage: a category not seen in development"),
        ({"stage": UNSEEN}, "stage: a category not seen in development"),
        ({"sex": 1, "pregnant": 1}, "sex: never seen in development with this value of pregnant"),
        (
            {"height": 155, "weight": 88},
            "(height|weight): unlikely given the patient's other values",
        ),
    ],
)
def test_each_flag_names_its_column_and_reason(change, flags):
    values = np.array([list(ORDINARY.values()), list((ORDINARY | change).values())], dtype=float)
    found = FAMILIARITY.flags(values)
    assert list(found) == ([1] if flags else [])
    assert FAMILIARITY.unfamiliar(values).tolist() == [False, bool(flags)]
    assert not flags or re.fullmatch(flags, "; ".join(found[1]))


def test_what_reading_said_of_a_cell_is_not_said_again():
    values = np.array([list((ORDINARY | {"stage": UNSEEN, "marker": 900}).values())], dtype=float)
    assert FAMILIARITY.flags(values, {0: ("stage: unseen category 'V'",)}) == {
        0: ("stage: unseen category 'V'", "marker: far above the development range")
    }


def test_few_ordinary_patients_are_flagged_even_with_many_predictors_and_few_rows():
    schema, values = examples.cohort(rows=2120, extra=40)
    assert fit_familiarity(schema.predictors, values[:120]).unfamiliar(values[120:]).mean() < 0.03


def test_the_distance_with_a_gap_is_that_of_the_observed_values():
    covariance = np.array([[1, 0.9, 0.5], [0.9, 1, 0.6], [0.5, 0.6, 1]])
    axes = [Axis(predictor=i, knots=(-9, 9), scores=(-9, 9)) for i in range(3)]
    squared = mahalanobis([2, -1], [0, 0], np.linalg.inv(covariance[::2, ::2])) ** 2
    for limit, rows in ((squared - 1e-6, 1), (squared + 1e-6, 0)):
        ellipsoid = Ellipsoid(axes=axes, covariance=covariance.tolist(), limit=limit)
        assert len(list(ellipsoid.outside(np.array([[2, np.nan, -1]])))) == rows


def test_a_profile_describes_the_values_and_holds_none_of_them():
    x = np.random.default_rng(0).lognormal(size=300)
    spread = profile_of(NUMBER, np.r_[x, np.full(100, np.nan)]).spread
    assert (spread.mean, spread.sd) == pytest.approx((x.mean(), x.std(ddof=1)), abs=0.01)
    assert spread.quartiles == pytest.approx(np.quantile(x, [0.25, 0.5, 0.75]), abs=0.01)
    assert not set(re.findall(r"[\d.]+", spread.model_dump_json())) & set(map(json.dumps, x))


def test_one_slip_in_development_neither_shows_nor_widens_the_range():
    x = np.random.default_rng(0).normal(120, 15, 300)
    spread = profile_of(NUMBER, np.r_[x, 12000]).spread
    assert spread.floor < spread.low < 90 < 150 < spread.high < spread.ceiling < 200


@pytest.mark.parametrize(
    "x",
    [
        [0.0] * 9,
        [7.5] * 9,
        [np.nan] * 9,
        [1e-9, 2e-9, 3e-9] * 3,
        [1e15, -1e15, 0] * 3,
    ],
)
def test_degenerate_columns_accept_their_own_values_and_flag_others(x):
    values = np.array(x)[:, None]
    familiarity = fit_familiarity([NUMBER], values)
    assert not familiarity.unfamiliar(values).any()
    assert familiarity.unfamiliar(np.array([[1e17]])).all()


def test_a_column_with_a_few_values_is_not_described():
    familiarity = fit_familiarity([NUMBER], np.array([[np.nan] * 20 + [3.5, 4.25]]).T)
    assert familiarity.profiles[0].spread is None
    flags = familiarity.flags(np.array([[np.nan], [3.5]]))
    assert flags == {1: ("x: hardly ever recorded in development",)}


def shifted_columns(*parts):
    monitor = ShiftMonitor(FAMILIARITY)
    for part in parts:
        monitor.add(part)
    return {finding.columns[0]: finding.message for finding in monitor.findings()}


@pytest.mark.parametrize(("factor", "word"), [(10, "higher"), (0.1, "lower")])
def test_a_batch_of_a_skewed_value_in_other_units_is_named_however_it_is_cut(factor, word):
    batch = examples.cohort(rows=50, seed=1)[1] * [1, 1, factor, 1, 1, 1]
    found = shifted_columns(batch)
    assert list(found) == ["marker"]
    assert word in found["marker"]
    assert shifted_columns(*np.split(batch, 50)) == found


def test_a_column_left_empty_or_recoded_is_named():
    batch = examples.cohort(rows=80, seed=1)[1]
    batch[:, 2], batch[:, 5] = np.nan, 2
    found = shifted_columns(batch)
    assert "missing or unreadable in 100%" in found["marker"]
    assert "mix of categories" in found["stage"]


@pytest.mark.parametrize("rows", [0, 1, 50, 20_000])
def test_ordinary_batches_of_any_size_raise_no_alarm(rows):
    assert not shifted_columns(examples.cohort(rows=rows, seed=2)[1])


def real_folds(shared, name, column):
    names, folds = folds_of(*listed_cohorts(shared / "cohorts", [name]))
    return np.array(names) == column, folds


def test_glucose_in_other_units_flags_nearly_every_pima_patient(shared):
    glucose, folds = real_folds(shared, "pima", "glucose")
    ordinary, converted = (
        np.concatenate([known.unfamiliar(x / np.where(glucose, by, 1)) for known, x in folds])
        for by in (1, 18)
    )
    assert ordinary.mean() <= 0.03
    assert converted.mean() >= 0.95


def test_bilirubin_in_other_units_is_named_in_every_batch_of_support2(shared):
    bilirubin, ((known, x), *_) = real_folds(shared, "support2", "bili")
    named = list(warned_columns(known, x * np.where(bilirubin, 17.1, 1)))
    assert named == [{"bili"}] * 36


def test_flags_and_notes_are_the_same_alone_as_in_a_batch():
    values = examples.cohort(rows=60, seed=4)[1]
    values[:20, 0] += np.linspace(-60, 60, 20)
    values[20:23, 5] = UNSEEN, 3, 4
    values[23, 1] = np.nan
    for remarks in (FAMILIARITY.flags, FAMILIARITY.range_notes):
        alone = {row: said for row in range(60) for said in remarks(values[[row]]).values()}
        assert alone == remarks(values) != {}
    assert {20, 21, 22, 23} <= FAMILIARITY.flags(values).keys()


def test_a_shift_is_found_in_rows_that_come_one_at_a_time():
    shifted, whole, singly = VALUES[:12] + np.eye(6)[0] * 50, *map(ShiftMonitor, [FAMILIARITY] * 2)
    whole.add(shifted)
    singly.add(shifted[:1])
    assert singly.findings() == ()
    for row in shifted[1:]:
        singly.add(row[None])
    assert singly.findings() == whole.findings() != ()
