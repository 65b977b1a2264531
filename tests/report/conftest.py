import pytest

from posterisk.evidence.disclosure import hide_small_counts
from posterisk.report.publish import publish
from tests.report import examples
from tests.report.reading import COARSE
from tests.service.conftest import chromium  # noqa: F401


@pytest.fixture(scope="session")
def small_study():
    return examples.study()


@pytest.fixture(scope="session")
def results(small_study):
    return examples.with_diagnostics(small_study.results)


@pytest.fixture(scope="session")
def kinds(results, small_study):
    """Every kind of results that the report must show, by name."""
    timed = examples.timed_study().results
    return {
        "timed": timed,
        "timed, hidden": hide_small_counts(examples.changed(timed, small_counts_hidden=True)),
        "study": results,
        "crowded": examples.crowded(results),
        "hidden": hide_small_counts(examples.changed(results, small_counts_hidden=True)),
        "sites": examples.by_held_out_sites(results),
        "validate": examples.validation(small_study.model),
        "trial": examples.trial(),
        "evaluate": examples.evaluation(),
        "replicate": examples.replication(results),
    }


@pytest.fixture(scope="session")
def files(results):
    """With coarse PNG files, whose pixels would take nearly half of the time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("posterisk.report.charts.export._PNG_DPI", COARSE)
        return publish(results)
