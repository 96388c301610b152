import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.installation import Installation
from tests.stored.opening import FOLDER, KEYS, in_shell


def lay_out(installation, version, more_sql=""):
    installation.env |= KEYS
    shutil.copytree(FOLDER / version / "attachments", installation.home / "attachments")
    with closing(sqlite3.connect(installation.home / "loadbay.sqlite3")) as database:
        database.executescript((FOLDER / version / "database.sql").read_text() + more_sql)


def test_what_sources_and_earlier_requests_knew_goes_to_their_suppliers(new_installation):
    known = {"Since": {"date_order": "mdy"}, "": {"charset": "windows-1250"}}
    lay_out(new_installation, "0.1", f"UPDATE datasources_source SET remembered = '{json.dumps(known)}';")
    new_installation.run("dump", check=True)
    with closing(sqlite3.connect(new_installation.home / "loadbay.sqlite3")) as database:
        rows = database.execute("SELECT key, remembered FROM edl_supplier").fetchall()
    assert {key.partition(":")[0]: json.loads(remembered) for key, remembered in rows} == {
        "source": {"since": {"date_order": "mdy"}, "": {"charset": "windows-1250"}},
        "process": {
            "price": {"decimal_mark": ",", "dialect": "csv;"},
            "": {"separator": ";", "columns": [["sku", "price"]]},
        },
    }


@pytest.mark.parametrize("version", sorted(path.name for path in FOLDER.iterdir()))
def test_what_an_earlier_version_stored_opens_whole(new_installation, version):
    lay_out(new_installation, version)
    assert "shop-push" in new_installation.run("dump", check=True).stdout
    assert "It is whole." in in_shell(new_installation, "check")


def test_a_backup_of_sqlite_restores_with_its_secrets(installation, tmp_path):
    del installation.env["LOADBAY_ENCRYPTION_KEYS"]  # Embedded, it makes a key file.
    in_shell(installation, "build")
    restored = tmp_path / "restored"
    shutil.copytree(installation.home / "attachments", restored / "attachments")
    shutil.copy(installation.home / "encryption-key", restored)
    with closing(sqlite3.connect(installation.home / "loadbay.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(restored / "loadbay.sqlite3")])
    installation.env["LOADBAY_HOME"] = str(restored)
    assert "It is whole." in in_shell(installation, "check")


def test_a_backup_of_postgresql_restores_with_its_secrets(postgresql, postgres, installation, tmp_path):
    installation.env |= KEYS
    in_shell(installation, "build")
    restored, url, dump = tmp_path / "restored", postgres.new_database(), tmp_path / "loadbay.dump"
    subprocess.run([postgres.bin / "pg_dump", "--format=custom", "--file", dump, postgresql.url], check=True)
    shutil.copytree(installation.home / "attachments", restored / "attachments")
    subprocess.run([postgres.bin / "pg_restore", "--no-owner", "--dbname", url, dump], check=True)
    elsewhere = Installation({"LOADBAY_HOME": str(restored), "DATABASE_URL": url} | KEYS, tmp_path)
    assert "It is whole." in in_shell(elsewhere, "check")


def test_a_key_that_was_stored_with_padding_gets_no_twin(new_installation, tmp_path):
    lay_out(new_installation, "0.1", "UPDATE data_products SET sku = 'c ' WHERE sku = 'c';")
    (feed := tmp_path / "feed.csv").write_text("sku,price\nc,4\n")
    new_installation.run("load", str(feed), "--into", "products", check=True)
    with closing(sqlite3.connect(new_installation.home / "loadbay.sqlite3")) as database:
        rows = database.execute("SELECT sku, price FROM data_products WHERE sku LIKE 'c%'").fetchall()
    assert rows == [("c ", "4")]
