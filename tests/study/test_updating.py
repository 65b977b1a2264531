from dataclasses import replace

import numpy as np
import pytest

from posterisk.cohort.cohort import Cohort
from posterisk.cohort.target import BinaryTarget, TimeToEvent
from posterisk.scoring.graph.evaluator import Evaluator
from posterisk.scoring.graph.heads import HazardHead
from posterisk.scoring.model import from_bytes
from posterisk.scoring.model_file import to_bytes
from posterisk.stats.sampling import Sampling
from posterisk.study.assessing.full_update import risks_from_scratch
from posterisk.study.assessing.updating import Rows, updated
from posterisk.study.assessing.without_refitting import predict_with_model
from posterisk.study.planning.plan import Plan
from tests.scoring import examples
from tests.study.test_external import new_cohort


@pytest.fixture(scope="module")
def model():
    return examples.model(draws=12)


def update(model, cohort, kind=None):
    before = predict_with_model(model, cohort, cohort.target.observed(cohort.patient)).forecast
    return updated(model, Rows(cohort, cohort, None), before, Plan(update=kind), lambda *_: None)


@pytest.mark.parametrize(
    ("intercept", "slope", "supported"), [(0, 1, "none"), (1, 1, "intercept"), (1, 0.3, "both")]
)
def test_the_data_support_the_update_that_made_them(model, intercept, slope, supported):
    cohort = new_cohort(model, 2000, intercept=intercept, slope=slope)
    record, new, _ = update(model, cohort, "intercept")
    assert (record.kind, record.slope, record.supported) == ("intercept", 1, supported)
    risk = new.posterior.risk_draws(cohort.values).mean()
    assert risk == pytest.approx(cohort.target.event.mean())


@pytest.mark.parametrize("kind", ["intercept", "both"])
def test_an_update_on_a_case_control_sample_is_for_its_population(model, kind):
    cohort = new_cohort(model, intercept=1, slope=1)
    sampling = Sampling.case_control(cohort.target.event, cohort.patient, 0.01)
    new = update(model, replace(cohort, target=BinaryTarget(cohort.target.event, sampling)), kind)
    risk = new.model.posterior.risk_draws(cohort.values).mean(axis=0)
    assert np.average(risk, weights=sampling.weight) == pytest.approx(0.01, rel=0.03)


def test_hazards_get_the_slope_and_the_level_of_a_weighted_population():
    model, rng, rows = examples.timed_model(draws=1), np.random.default_rng(0), 4000
    loadings = np.array([1.0, 0.0]).reshape(1, 2, 1, 1) * np.ones(3)
    head = HazardHead(np.array([10.0]), np.full((1, 2, 1), 0.05), loadings, np.zeros((1, 1, 1)), 5)
    model = replace(model, posterior=model.posterior.with_head(head))
    values = examples.cohort(rows, seed=1)[1]
    hazard = 0.04 * np.exp(0.5 * model.posterior.outputs(values).sum(axis=0)[0])
    times = rng.exponential(size=(3, rows)) / [np.full(rows, 0.05), hazard, np.full(rows, 0.03)]
    cause = times.argmin(axis=0)
    kept = (cause == 1) | (rng.random(rows) < 0.4)
    sampling = Sampling.of(np.where(cause == 1, 1, 2.5)[kept])
    target = TimeToEvent(times.min(axis=0)[kept], cause[kept], (5.0,), sampling)
    order = np.arange(kept.sum())
    record, new, _ = update(
        model, Cohort(model.schema, values[kept], target, order, order, ""), "both"
    )
    assert (record.supported, record.slope) == ("both", pytest.approx(0.5, abs=0.1))
    truth = hazard / (hazard + 0.03) * -np.expm1(-5 * (hazard + 0.03))
    risk = from_bytes(to_bytes(new)).posterior.risk_draws(values)[0]
    assert np.abs(risk - truth).mean() < 0.1 * truth.mean()


@pytest.mark.parametrize("kind", ["both", "full"])
def test_an_updated_model_remembers_no_patient(model, kind):
    remembering = replace(model, posterior=model.posterior.remembering())
    new = update(remembering, new_cohort(model, 300, intercept=1, slope=1), kind).model
    assert isinstance(new.posterior._evaluator, Evaluator)


def test_a_model_from_scratch_has_the_same_risks_on_any_workers(model):
    cohort, told = new_cohort(model, 300, intercept=1, slope=1), []
    fold = np.arange(300) % 2
    quick = {"bayes": {"steps": 100, "draws": 40}}
    one, two = (
        risks_from_scratch(cohort, fold, Plan(jobs=jobs, settings=quick), told.append)
        for jobs in (1, 2)
    )
    assert np.array_equal(one, two)
    assert told[-1] == 2
    assert one.mean() == pytest.approx(cohort.target.event.mean(), abs=0.05)
