import os
import runpy
import sqlite3
from contextlib import contextmanager
from unittest import mock

import pytest
from django.db import OperationalError, connections

import project.settings
from datasources.targets.load_table import LoadTable
from edl import Refused, cancel_request
from edl.engine.inline import work_on
from edl.engine.submission import submit
from edl.engine.summaries import waiting_for
from edl.models import Process
from edl.states import Status
from tests.loading import counts, errors, make_dataset, make_process, run

TABLES = [
    "CREATE TABLE makers (code text PRIMARY KEY)",
    "INSERT INTO makers VALUES ('acme')",
    """CREATE TABLE prices (sku varchar(4) PRIMARY KEY, name text NOT NULL, amount numeric(5, 2) CHECK (amount > 0),
    stock integer NOT NULL DEFAULT 7, "valid %" timestamp(0),
    maker text REFERENCES makers DEFERRABLE INITIALLY DEFERRED)""",
]


@contextmanager
def configured(url):
    with mock.patch.dict(os.environ, {"LOADBAY_DATABASE_URL_ERP": url}):
        derived = runpy.run_path(project.settings.__file__)["DATABASES"]
    connections.settings["erp"] = connections.configure_settings(derived)["erp"]
    try:
        yield
    finally:
        connections["erp"].close()
        del connections["erp"], connections.settings["erp"]


def ask(statement):
    with connections["erp"].cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
def erp(request, sqlite, settings, tmp_path):
    settings.LOADBAY_TABLES = ["erp.prices", "erp.kinds", "erp.missing"]
    if getattr(request, "param", "sqlite") == "sqlite":
        sqlite3.connect(tmp_path / "erp.db").close()
        url = f"sqlite:///{tmp_path}/erp.db"
    else:
        url = request.getfixturevalue("postgres").new_database()
    with configured(url):
        for statement in TABLES:
            ask(statement)
        yield url


both = pytest.mark.parametrize("erp", ["sqlite", "postgresql"], indirect=True)
on_postgresql = pytest.mark.parametrize("erp", ["postgresql"], indirect=True)


def loading(table="prices", database="erp", key_fields=(), **fields):
    options = {"database": database, "table": table, "key_fields": list(key_fields)}
    return make_process("load-table", f"p{Process.objects.count()}", options=options, **fields)


@both
def test_absent_fields_get_the_database_s_defaults_and_are_left_alone_on_update(erp):
    process = loading(format_options={"time_zone": "Europe/Berlin"})
    items = [
        {"sku": "A", "name": "a", "amount": "1.50", "valid %": "2026-07-01 12:00"},
        {"sku": "B", "name": "b", "stock": 1},
    ]
    assert counts(run(process, items)) == {"read": 2, "created": 2}
    assert counts(run(process, items)) == {"read": 2, "unchanged": 2}
    assert counts(run(process, [{"sku": "A", "maker": "acme"}, {"sku": "B", "stock": 2}]))["updated"] == 2
    assert ask('SELECT name, amount, stock, maker, CAST("valid %" AS text) FROM prices ORDER BY sku') == [
        ("a", 1.5, 7, "acme", "2026-07-01 12:00:00"),
        ("b", None, 2, None, None),
    ]


@both
def test_nothing_is_rounded_or_cut_and_a_constraint_rejects_its_item_alone(erp):
    bad = [
        {"sku": "B   C"},
        {"amount": "1.005"},
        {"valid %": "2026-01-01T00:00:00.5Z"},
        {"amount": -1},
        {"maker": "x"},
    ]
    items = [{"sku": f"S{n}", "name": "hidden", **fields} for n, fields in enumerate(bad)]
    *values, check, deferred, nameless = errors(
        run(loading(), [*items, {"sku": "N"}, {"sku": "OK", "name": "n"}])
    )
    assert values == [
        'Item 1, sku: "B   C" is longer than 4 characters.',
        'Item 2, amount: "1.005" has more than 2 decimal places.',
        'Item 3, valid %: "2026-01-01T00:00:00.500000+00:00" has more than 0 decimal places in its seconds.',
    ]
    assert check.startswith("Item 4: The database refused it:")
    assert "hidden" not in check
    assert deferred.startswith("Item 5: The database refused it:")
    assert "foreign key" in deferred.lower()
    assert nameless == "Item 6, name: A new row needs this field, which has no default."
    assert ask("SELECT sku FROM prices") == [("OK",)]


@on_postgresql
def test_postgresql_s_own_types_are_held_exactly(erp):
    ask("CREATE TYPE size AS ENUM ('S', 'L'); CREATE DOMAIN code AS char(3)")
    ask(
        "CREATE TABLE kinds (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code code UNIQUE, size size,"
        " small int2, weight real, doc json, token uuid, cost money)"
    )
    good = {"code": "ab", "size": "S", "small": 1, "weight": 0.1, "doc": [1], "token": "A" * 32}
    bad = [{"code": "abcd"}, {"size": "M"}, {"small": 40000}, {"weight": 0.123456789}, {"cost": 1}, {"id": 9}]
    process = loading("kinds", key_fields=["code"])
    request = run(process, [good, *({"code": str(n)} | fields for n, fields in enumerate(bad))])
    assert [line.field for line in request.lines.filter(single=True).order_by("position")] == [
        next(iter(b)) for b in bad
    ]
    assert counts(run(process, [good])) == {"read": 1, "unchanged": 1}
    assert counts(run(process, [good | {"size": "L", "doc": {}, "weight": 2}])) == {"read": 1, "updated": 1}


def test_a_synchronous_process_applies_all_or_nothing(erp):
    assert run(loading(synchronous=True), "sku,name,amount\nA,a,1\nB,b,1.005").status == Status.ERROR
    assert ask("SELECT sku FROM prices") == []


def test_a_cancelled_request_commits_no_further_window(erp, monkeypatch):
    request, stage = submit(loading(), b"sku,name\nA,a"), LoadTable.stage
    monkeypatch.setattr(
        LoadTable, "stage", lambda self, batch: cancel_request(request) and stage(self, batch)
    )
    assert work_on(request).status == Status.VOIDED
    assert ask("SELECT sku FROM prices") == []


@on_postgresql
def test_an_outage_pauses_and_rejects_nothing(erp, postgres, settings):
    settings.LOADBAY_FIRST_PAUSE_SECONDS, name = 0.05, erp.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
    request = work_on(submit(loading(), b"sku,name\nA,a"), timeout=0.3)
    assert waiting_for(request).startswith("Paused")
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert counts(work_on(request, timeout=30)) == {"read": 1, "created": 1}


def test_a_missing_sqlite_file_is_not_created(sqlite, tmp_path):
    with configured(f"sqlite:///{tmp_path}/gone.db"), pytest.raises(OperationalError):
        ask("SELECT 1")
    assert not (tmp_path / "gone.db").exists()


def test_loadbay_s_own_tables_are_refused_even_when_listed(erp, settings):
    dataset = make_dataset(sku="text")
    names = ["erp.edl_apikey", "erp.public.AUTH_USER", f"erp.{dataset.table}", "default.shop_product"]
    settings.LOADBAY_TABLES = names
    for name in names:
        database, _, table = name.partition(".")
        assert "its own tables" in run(loading(table, database), "sku\nA").response


def test_a_wrong_set_up_is_explained(erp):
    assert 'has no table "missing"' in run(loading("missing"), "sku\nA").response
    assert 'Nothing makes "name" unique' in run(loading(key_fields=["name"]), "name\nA").response
    with pytest.raises(Refused, match="LOADBAY_TABLES"):
        run(loading("makers"), "code\nA")


@both
def test_a_padded_key_finds_its_row_and_a_heading_creates_none(erp):
    ask("INSERT INTO prices (sku, name) VALUES ('a ', 'Old')")
    request = run(loading(), "sku,name\nDairy products,\na ,Milk\nb ,Brie\n")
    assert counts(request) == {"read": 3, "created": 1, "updated": 1, "skipped": 1}
    assert ask("SELECT sku, name FROM prices ORDER BY 1") == [("a ", "Milk"), ("b", "Brie")]
