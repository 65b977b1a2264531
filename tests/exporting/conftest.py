import pytest

from tests.exporting.languages import Equation, PostgreSQL, R, SQLite, postgres_server


@pytest.fixture(scope="session")
def postgres_client():
    with postgres_server() as client:
        yield client


@pytest.fixture
def r(tmp_path):
    return R(tmp_path)


@pytest.fixture
def equation(tmp_path):
    return Equation(tmp_path)


@pytest.fixture
def sqlite(tmp_path):
    return SQLite(tmp_path)


@pytest.fixture
def postgresql(tmp_path, postgres_client):
    return PostgreSQL(tmp_path, postgres_client)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["r", "sqlite", "postgresql"])
def language(request):
    return request.getfixturevalue(request.param)
