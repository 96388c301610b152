import os

import pytest
from hypothesis import HealthCheck, settings

from tests.browser import browser, page, page_faults  # noqa: F401
from tests.configuration import apply, dump  # noqa: F401
from tests.databases import (  # noqa: F401
    database,
    db,
    django_db_setup,
    postgresql,
    postgresql_template,
    sqlite,
    sqlite_template,
    transactional_db,
)
from tests.installation import each_installation, installation, new_installation  # noqa: F401
from tests.remotes import azurite, moto, new_remote, remote, shared_servers, writable_remote  # noqa: F401
from tests.servers.postgres import Postgres
from tests.servers.process import ROOT, MissingProgram
from tests.servers.receiver import new_receiver, receiver  # noqa: F401
from tests.servers.redis import Redis

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000, derandomize=False)
settings.load_profile("quick")


def _skip_without_program():
    try:
        return (yield)
    except MissingProgram as missing:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(missing))


pytest_runtest_setup = pytest_runtest_call = pytest.hookimpl(wrapper=True)(_skip_without_program)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture
def redis(redis_server):
    """The shared Redis, emptied."""
    redis_server.start().flush()
    return redis_server


@pytest.fixture(scope="session")
def samples():
    folder = ROOT.parent / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("The public sample files are not in ../shared/samples.")
    return folder
