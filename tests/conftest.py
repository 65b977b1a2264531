from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings

from posterisk.models.compilation import keep_compiled_programs

keep_compiled_programs()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

TESTS = Path(__file__).parent
# These run whole studies, a browser or many fits, so `make quick` leaves them out. Each entry is
# the start of a test's id.
SLOW = (
    "api/", "app/", "cli/", "exporting/", "pairs/", "released/", "replications/", "service/",
    "study/", "test_manual", "test_recipes", "report/test_written_models",
    "report/test_manuscript", "report/test_browser", "scoring/test_unknown",
    "scoring/test_not_measured", "models/test_event_times", "models/test_copula",
    "models/test_libraries", "models/bayes/test_hard_cohorts",
    "models/test_estimators.py::test_scikit_learns_checks",
    "models/test_imputation.py::test_a_chance_link", "report/test_charts.py::test_no_label",
    "evidence/test_disclosure.py::test_a_hidden_number_censored",
)  # fmt: skip


def pytest_ignore_collect(collection_path, config):
    """`make quick` does not even import the slow files, since every worker would pay for that."""
    name = collection_path.as_posix().removeprefix(f"{TESTS.as_posix()}/")
    if config.option.markexpr == "not slow" and name.startswith(SLOW):
        return True
    return None


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("tests/").startswith(SLOW):
        item.add_marker("slow")


def pytest_runtest_setup(item):
    """Windows makes symbolic links only in developer mode, and Wine only pretends to."""
    if isinstance(item, pytest.Function) and "symlink_to" in item.function.__code__.co_names:
        with TemporaryDirectory() as folder:
            with suppress(OSError):
                Path(folder, "link").symlink_to("target")
            if not Path(folder, "link").is_symlink():
                pytest.skip("needs symbolic links")


@pytest.fixture(scope="session")
def shared():
    """The folder of public cohorts and reference values, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("it needs the public cohorts and reference values in ../shared")
    return folder


@pytest.fixture
def coarse_pictures(monkeypatch):
    """For a study with `jobs=0` that fills a folder. Full-size PNG files take much of its time."""
    monkeypatch.setattr("posterisk.report.charts.export._PNG_DPI", 10)


@pytest.fixture(scope="module")
def unpooled():
    """For tests of how cells are read, in tables so small that every label is rare."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("posterisk.cohort.loading.rare_labels.PRIVACY_FLOOR", 0)
        yield
