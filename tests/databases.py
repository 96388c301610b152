"""Fixtures that point Django at a fresh, migrated database, with real commits."""

import os
import runpy
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
from asgiref.local import Local
from django.conf import settings
from django.core.management import call_command
from django.db import connections
from django.test import override_settings
from filelock import FileLock

import project.settings

VENDORS = ["sqlite", "postgresql"]
SQLITE_FILE = "loadbay.sqlite3"


@dataclass(frozen=True)
class Database:
    home: Path
    url: str = ""  # Empty for SQLite, which lives in `home`.

    @property
    def vendor(self):
        return "postgresql" if self.url else "sqlite"

    @property
    def env(self):
        return {"LOADBAY_HOME": str(self.home)} | ({"DATABASE_URL": self.url} if self.url else {})


def _point_default_at(configuration):
    from django.contrib.contenttypes.models import ContentType

    connections.close_all()
    connections.settings.update(connections.configure_settings({"default": configuration}))
    # A new store makes every thread, also one that outlives a test, open a new connection.
    connections._connections = Local(connections.thread_critical)
    ContentType.objects.clear_cache()


@contextmanager
def connected_to(database, blocker):
    """Give this process the database and attachments that the real settings derive for `database`."""
    with mock.patch.dict(os.environ, database.env):
        derived = runpy.run_path(project.settings.__file__)
    before = connections.settings["default"]
    with blocker.unblock(), override_settings(LOADBAY_HOME=database.home, STORAGES=derived["STORAGES"]):
        _point_default_at(derived["DATABASES"]["default"])
        try:
            yield database
        finally:
            _point_default_at(before)


def _migrate(database, blocker):
    with connected_to(database, blocker):
        call_command("migrate", verbosity=0)


def _new_home(tmp_path_factory):
    """It holds this process's keys, so that a subprocess can read the secrets that a test stores."""
    home = tmp_path_factory.mktemp("home")
    for file in settings.LOADBAY_HOME.iterdir():
        if file.is_file() and not file.name.startswith(SQLITE_FILE):
            shutil.copy(file, home)
    return home


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory, django_db_blocker):
    base = tmp_path_factory.getbasetemp()
    template = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "template.sqlite3"
    with FileLock(template.with_suffix(".lock")):
        if not template.exists():
            database = Database(_new_home(tmp_path_factory))
            _migrate(database, django_db_blocker)
            (database.home / SQLITE_FILE).rename(template)
    return template


@pytest.fixture(scope="session")
def postgresql_template(postgres, tmp_path_factory, django_db_blocker):
    url = postgres.new_database()
    _migrate(Database(_new_home(tmp_path_factory), url), django_db_blocker)
    return url


@pytest.fixture
def sqlite(sqlite_template, tmp_path_factory, django_db_blocker):
    home = _new_home(tmp_path_factory)
    shutil.copy(sqlite_template, home / SQLITE_FILE)
    with connected_to(Database(home), django_db_blocker) as database:
        yield database
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture
def postgresql(postgres, postgresql_template, tmp_path_factory, django_db_blocker):
    home, url = _new_home(tmp_path_factory), postgres.new_database(postgresql_template)
    with connected_to(Database(home, url), django_db_blocker) as database:
        yield database
    postgres.drop_database(url)
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture(params=VENDORS)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def db(request):
    """Replaces pytest-django's, so that `admin_client` and the like use the test's own database."""
    chosen = next((name for name in ("database", "postgresql") if name in request.fixturenames), "sqlite")
    return request.getfixturevalue(chosen)


@pytest.fixture
def transactional_db(db):
    return db


@pytest.fixture(scope="session")
def django_db_setup():
    pytest.fail("Use the `database` or `sqlite` fixture instead of the django_db mark.", pytrace=False)
