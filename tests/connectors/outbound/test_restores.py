"""After a restore, the destination ends equal to the restored dataset."""

import errno
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import pytest
from django.db import connections, transaction

from connectors.models import StreamState
from connectors.outbound import restores, steering
from tests.databases import SQLITE_FILE, Database, connected_to
from tests.loading import make_dataset, run
from tests.members import make_member, signed_in
from tests.streams import delete, execute, make_stream, sent, state_of, sync


@pytest.fixture
def products(db):
    return make_dataset(sku="text", stock="integer")


@pytest.fixture
def backup(db, request, tmp_path, django_db_blocker):
    """Takes a backup as the manual says, and returns a context manager in which it has been restored."""
    file = tmp_path / "backup"

    @contextmanager
    def of_sqlite():
        connections.close_all()
        for log in db.home.glob(f"{SQLITE_FILE}-*"):
            log.unlink()
        shutil.copyfile(file, db.home / SQLITE_FILE)
        yield

    @contextmanager
    def of_postgresql(server):
        url = server.new_database()
        subprocess.run([server.bin / "pg_restore", "--no-owner", "--dbname", url, file], check=True)
        shutil.rmtree(db.home / "streams")  # A container keeps no files.
        with connected_to(Database(db.home, url), django_db_blocker):
            yield
        server.drop_database(url)

    def take():
        if db.vendor == "sqlite":
            with closing(sqlite3.connect(db.home / SQLITE_FILE)) as live:
                live.execute("VACUUM INTO ?", [str(file)])
            return of_sqlite()
        server = request.getfixturevalue("postgres")
        subprocess.run([server.bin / "pg_dump", "--format=custom", "--file", file, db.url], check=True)
        return of_postgresql(server)

    return take


@pytest.mark.parametrize("sent_before", [True, False])
def test_the_destination_returns_to_the_restored_values(
    database, products, receiver, shop, backup, sent_before
):
    stream = make_stream(receiver, dataset=products)
    run(products, "sku,stock\nA,1\nB,1\nC,1\n")
    delete(products, "C")
    if sent_before:
        sync(stream)
    restored = backup()
    sync(stream)
    run(products, "sku,stock\nA,2\nC,2\n")
    delete(products, "B")
    sync(stream)
    assert shop.column("stock") == {"A": 2, "C": 2}
    with restored:
        run(products, "sku,stock\nA,1\n")
        assert state_of(stream) == "Sending"
        sync(stream)
        assert (shop.column("stock"), state_of(stream)) == ({"A": 1, "B": 1}, "Restored")
        browser = signed_in(make_member())
        assert "check the destination after the restore" in browser.get("/admin/").text
        browser.post(f"/admin/connectors/stream/{stream.pk}/confirm-destination/")
        assert state_of(stream) == "In step"


def test_a_whole_home_folder_that_is_copied_back_is_noticed(sqlite, products, receiver, shop, tmp_path):
    stream = make_stream(receiver, dataset=products)
    run(products, "sku,stock\nA,1\n")
    sync(stream)
    connections.close_all()
    shutil.copytree(sqlite.home, tmp_path / "copy")
    run(products, "sku,stock\nA,2\n")
    sync(stream)
    connections.close_all()
    shutil.rmtree(sqlite.home)
    shutil.copytree(tmp_path / "copy", sqlite.home)
    sync(stream)
    assert shop.column("stock") == {"A": 1}


def test_send_everything_mends_a_restore_that_cannot_be_noticed(
    products, receiver, shop, backup, monkeypatch
):
    monkeypatch.setattr(restores, "was_restored", lambda state: False)
    stream = make_stream(receiver, dataset=products)
    run(products, "sku,stock\nA,1\n")
    sync(stream)
    restored = backup()
    steering.send_everything(stream)
    sync(stream)
    run(products, "sku,stock\nA,2\n")
    sync(stream)
    with restored:
        steering.send_everything(stream)
        sync(stream)
    assert shop.column("stock") == {"A": 1}


def test_files_that_are_written_after_a_restore_sort_last(sqlite, products, backup, tmp_path, settings):
    settings.LOADBAY_OUTPUT_ROOT = tmp_path
    stream = make_stream({}, "file", dataset=products)
    run(products, "sku,stock\nA,1\n")
    sync(stream)
    restored = backup()
    for stock in (2, 3, 4):
        run(products, f"sku,stock\nA,{stock}\n")
        sync(stream)
    with restored:
        sync(stream)
    files = sorted(tmp_path.rglob("*.jsonl"), key=lambda path: path.name)
    assert [json.loads(file.read_text())["stock"] for file in files] == [1, 2, 3, 4, 1]


def test_a_worker_that_dies_while_it_counts_is_not_taken_for_a_restore(database, products, receiver):
    stream = make_stream(receiver, dataset=products)
    before = StreamState.objects.get()
    restores.count_round(stream.pk)
    StreamState.objects.update(place=before.place)  # It wrote the file, and no more.
    assert state_of(stream) == "In step"
    StreamState.objects.update(rounds=2)  # The next one did not get as far as the file.
    assert state_of(stream) == "In step"


def test_machines_that_share_no_folder_take_turns_without_a_false_restore(
    postgresql, products, receiver, settings, tmp_path
):
    stream = make_stream(receiver, dataset=products)
    run(products, "sku,stock\nB,1\n")
    sync(stream)
    for stock, machine in enumerate("abac"):
        settings.LOADBAY_HOME = tmp_path / machine
        run(products, f"sku,stock\nA,{stock}\n")
        sync(stream)
        assert state_of(stream) == "In step"
    assert [item["sku"] for item in sent(receiver)] == list("BAAAA")


def test_a_role_that_may_not_read_the_clusters_identifiers_sees_no_restore(postgresql, products, receiver):
    stream = make_stream(receiver, dataset=products)
    with transaction.atomic():
        execute("CREATE ROLE limited IN ROLE pg_read_all_data")
        execute("REVOKE EXECUTE ON FUNCTION pg_control_system() FROM PUBLIC")
        execute("SET LOCAL ROLE limited")
        assert not restores.was_restored(StreamState.objects.get(stream=stream))
        transaction.set_rollback(True)


def test_a_file_that_cannot_be_opened_for_a_moment_is_not_taken_for_a_restore(sqlite, products, receiver):
    stream = make_stream(receiver, dataset=products)
    run(products, "sku,stock\nA,1\n")
    sync(stream)
    with mock.patch.object(Path, "open", side_effect=OSError(errno.EMFILE, "Too many open files")):
        steering.send_due(stream)
    sync(stream)
    assert (len(sent(receiver)), state_of(stream)) == (1, "In step")
