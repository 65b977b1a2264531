import pytest

from tests.app.driving import App, User
from tests.service.conftest import chromium  # noqa: F401
from tests.simulated import simulated_cohort


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with App(tmp_path_factory.mktemp("app") / "studies") as running:
        yield running


@pytest.fixture
def user(app, chromium):  # noqa: F811
    with User(chromium, app) as each:
        yield each


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "cohort.csv"
    simulated_cohort().to_csv(path, index=False)
    return path
