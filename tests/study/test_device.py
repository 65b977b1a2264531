"""Which fits of a study go to a GPU, and which are kept. The CPU stands in for the card."""

import pytest

from posterisk.models import devices
from posterisk.models.devices import CPU, Device
from posterisk.study.engine import fit_and_assess, fold_jobs, study_data
from posterisk.study.planning.preparation import prepare
from posterisk.study.running import runner
from posterisk.study.running.fit_names import name_of_job
from posterisk.study.running.store import Store
from tests.simulated import QUICK_SETTINGS, quick_plan, simulated_cohort

CARD = Device("Stand-in", block=512, max_rows=1_000_000)


@pytest.fixture(autouse=True)
def every_cohort_is_large(monkeypatch):
    monkeypatch.setattr(devices, "_FEWEST_ROWS", 0)
    monkeypatch.setattr(devices, "_FEWEST_VALUES", 0)
    monkeypatch.setattr(devices, "_may_have_gpu", lambda: True)
    monkeypatch.setattr(devices, "_open_gpu", lambda: CPU.in_jax)
    monkeypatch.setattr(runner, "best_device", lambda: CARD)


def prepared(**options):
    return prepare(quick_plan(**{"jobs": 0} | options), simulated_cohort())


@pytest.mark.parametrize(
    ("options", "device"),
    [
        ({"models": "bayes"}, CARD),
        ({"models": "bayes", "jobs": 1}, CARD),
        ({"models": "dropout,logistic"}, CPU),
        ({"models": "bayes", "scheduler": "unused"}, CPU),
    ],
)
def test_only_a_local_study_with_the_sampler_uses_the_card(options, device):
    assert runner.device_of(study_data(prepared(**options))) == device


def test_the_device_names_the_fits_of_the_sampler_and_its_projections_alone():
    study = prepared(models="bayes,dropout,logistic", short=2)
    data, other_card = study_data(study), Device("Another", CARD.block, CARD.max_rows)
    names = {
        job.key.model: len({name_of_job(job, data, each) for each in (CPU, CARD, other_card)})
        for job in fold_jobs(study)
    }
    assert names == {"bayes": 3, "short": 3, "points": 3, "dropout": 1, "logistic": 1}


def test_a_rerun_without_the_card_takes_none_of_its_fits(monkeypatch, tmp_path):
    settings = {"bayes": QUICK_SETTINGS["bayes"]}
    study = prepared(models="bayes,logistic", design="holdout", settings=settings)

    def cards():
        fits = fit_and_assess(study, Store(tmp_path)).results.development.fits
        bayes = [*fits["bayes"].folds, fits["bayes"].final]
        return [each.settings.get("GPU") for each in (*bayes, *fits["logistic"].folds)]

    assert cards() == ["Stand-in", "Stand-in", None]
    monkeypatch.setattr(runner, "best_device", lambda: CPU)
    assert cards() == [None, None, None]
