import itertools
import os
import subprocess

import hypothesis
import pytest
from sqlalchemy import make_url

from baitwatch.settings import Settings
from baitwatch.storage.database import connect
from baitwatch.storage.schema import migrate
from baitwatch.storage.server import EmbeddedServer
from tests.support import BAITWATCH

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")

# A developer's own settings must never reach a test.
for name in [name for name in os.environ if name.startswith("BAITWATCH_")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def new_database(tmp_path_factory):
    """Makes migrated databases on one real Postgres, and returns each one's URL."""
    server = EmbeddedServer(tmp_path_factory.mktemp("postgres"))
    url = make_url(server.start())
    admin = connect(url).execution_options(isolation_level="AUTOCOMMIT")
    numbers = itertools.count()

    def create(name, template):
        with admin.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {template}")
        return url.set(database=name).render_as_string(hide_password=False)

    try:
        migrated = connect(create("migrated", "template0"))
        migrate(migrated)
        migrated.dispose()
        yield lambda: create(f"test_{next(numbers)}", "migrated")
    finally:
        server.stop()


@pytest.fixture
def database_url(new_database):
    return new_database()


@pytest.fixture
def engine(database_url):
    engine = connect(database_url)
    yield engine
    engine.dispose()


@pytest.fixture
def settings(database_url, tmp_path):
    return Settings(home=tmp_path / "home", database_url=database_url)


@pytest.fixture
def baitwatch(request, tmp_path):
    """Runs the real command in `tmp_path`, on the test's database if the test has one."""
    home = tmp_path / "home"
    variables = {**os.environ, "BAITWATCH_HOME": str(home)}
    if "database_url" in request.fixturenames:
        variables["BAITWATCH_DATABASE_URL"] = request.getfixturevalue("database_url")

    def run(*arguments, input="", env=None):
        return subprocess.run(
            [*BAITWATCH, *map(str, arguments)],
            input=input,
            env=variables | (env or {}),
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
        )

    yield run
    EmbeddedServer(home).stop()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a missing Java or browser must not pass for a green run."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report
