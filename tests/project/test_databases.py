import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

import project
from project.databases import databases
from project.environment import Environment


def test_an_sqlite_that_is_too_old_is_refused_by_its_version(monkeypatch, tmp_path):
    monkeypatch.setenv("LOADBAY_HOME", str(tmp_path))
    monkeypatch.delenv("DATABASE_URL", raising=False)
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(ImproperlyConfigured, match=r"SQLite 3\.35\.5 or later, and this Python has 3\.34\.1"):
        runpy.run_path(project.__path__[0] + "/settings.py")


def test_an_empty_address_of_another_database_counts_as_unset(monkeypatch, tmp_path):
    monkeypatch.setenv("LOADBAY_DATABASE_URL_ERP", "")
    assert "erp" not in databases(Environment(), tmp_path)
