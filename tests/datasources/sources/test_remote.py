import gzip
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, connections

from datasources.sources import chores
from datasources.sources import remote as remote_module
from datasources.sources.importing import finish_import
from datasources.sources.previews import preview_source
from datasources.storages.folder import Folder
from edl.engine.steering import cancel_request, reprocess_request
from edl.engine.worker import perform
from edl.errors import Refused
from edl.models import Line, Process, Request
from tests.loading import finish, make_dataset
from tests.servers.receiver import Answer
from tests.sources import (
    failures,
    folder_source,
    import_source,
    loaded_names,
    loads,
    make_source,
    make_storage,
    products,
    put,
    ready_signals,
    run_import,
)


@pytest.fixture
def inbox(tmp_path, settings):
    settings.LOADBAY_FIRST_PAUSE_SECONDS = 0.01
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def priced(price):
    return f"sku,price\nA,{price}\n"


def test_each_storage_feeds_a_source(sqlite, remote):
    remote.put("/in/prices.csv", priced("1.50").encode())
    storage = make_storage(remote.type, remote.options)
    name, archive = ("prices.csv", "") if remote.type == "https" else ("*.csv", "/done")
    source = make_source(
        "remote", storage=storage, path="/in", filename=name, archive=archive, quiet_seconds=0
    )
    assert preview_source(source).dicts() == [{"sku": "A", "price": "1.50"}]
    assert run_import(source).status == "SUCCESS"
    assert "no new file" in run_import(source).note
    assert loaded_names(source) == ["prices.csv"] and products() == {"A": "1.50"}
    if archive:
        assert list(remote.files()) == ["/done/prices.csv"]


@pytest.mark.parametrize(
    ("wildcard", "expected"),
    [("*.csv", "data3.csv"), ("*2.csv", "data2.csv"), ("*", "data1.xml"), ("data1.*", "data1.xml")],
)
def test_the_newest_match_wins(sqlite, inbox, wildcard, expected):
    minutes = {"1.csv": 600, "2.csv": 630, "3.csv": 645, "1.json": 690, "2.json": 660, "1.xml": 750}
    for name, minute in minutes.items():
        put(inbox, f"data{name}", priced(1), minute)
    source = folder_source(inbox, filename=wildcard)
    finish(import_source(source)[0])
    assert loaded_names(source) == [expected]


def test_a_file_is_imported_again_only_if_it_changed_or_is_forced(database, inbox):
    put(inbox, "a.csv", priced(1))
    source = folder_source(inbox)
    with ready_signals() as heard:
        run_import(source, context={"job": "nightly"}, submitted_by="job")
        assert "imported before" in run_import(source).note
        run_import(source, force=True)
        put(inbox, "a.csv", priced(2), 1)
        run_import(source)
    first, _, changed = loads(source)
    assert heard == [("acme", first.pk), ("acme", changed.pk)]
    assert first.context == {"job": "nightly", "source": "acme", "file": "/a.csv"}
    assert first.submitted_by == "job" and "partial" not in first.pinned
    assert products() == {"A": "2"}


def test_every_file_that_has_arrived_since_the_last_import_is_taken_oldest_first(database, inbox):
    put(inbox, "history.csv", "sku,price\nH,1\n", 1)
    put(inbox, "first.csv", priced(1), 10)
    run_import(source := folder_source(inbox))
    put(inbox, "third.csv", priced(3), 30)
    put(inbox, "second.csv", "sku,price\nA,2\nB,2\n", 20)
    run_import(source)
    put(inbox, "copied-with-its-old-time.csv", "sku,price\nC,1\n", 5)
    run_import(source)
    assert "no new file" in run_import(source).note
    assert loaded_names(source) == ["first.csv", "second.csv", "third.csv", "copied-with-its-old-time.csv"]
    assert products() == {"A": "3", "B": "2", "C": "1"}


def test_files_that_arrive_in_a_folder_that_was_empty_are_all_taken(sqlite, inbox):
    run_import(source := folder_source(inbox))
    for number in (1, 2):
        put(inbox, f"{number}.csv", priced(number), number)
    run_import(source)
    assert loaded_names(source) == ["1.csv", "2.csv"]


def test_a_source_of_full_feeds_takes_only_the_newest_and_never_goes_back_to_the_others(sqlite, inbox):
    put(inbox, "1.csv", priced(1), 1)
    source = folder_source(inbox)
    Process.objects.update(options={"dataset": "products", "full_feed": True})
    run_import(source)
    for number in (2, 3):
        put(inbox, f"{number}.csv", priced(number), number)
    run_import(source)
    Process.objects.update(options={"dataset": "products"})
    run_import(source)
    assert loaded_names(source) == ["1.csv", "3.csv"]


def test_a_source_of_full_feeds_takes_every_bmecat_file_since_any_may_be_an_update(sqlite, inbox):
    def drop(number, transaction):
        product = f"<PRODUCT><SUPPLIER_PID>P{number}</SUPPLIER_PID></PRODUCT>"
        put(
            inbox,
            f"{number}.xml",
            f"<BMECAT><HEADER/><{transaction}>{product}</{transaction}></BMECAT>",
            number,
        )

    make_dataset("catalogue", ["id"])
    source = folder_source(inbox, filename="*.xml")
    Process.objects.update(options={"dataset": "catalogue", "full_feed": True})
    drop(1, "T_NEW_CATALOG")
    run_import(source)
    for number in (2, 3):
        drop(number, "T_UPDATE_PRODUCTS")
    run_import(source)
    assert loaded_names(source) == ["1.xml", "2.xml", "3.xml"]


def test_a_wider_file_name_does_not_load_the_folders_history(sqlite, inbox):
    for number, name in enumerate(["old.csv", "prices.csv"]):
        put(inbox, name, priced(number), number)
    run_import(source := folder_source(inbox, filename="prices*.csv"))
    for number in (2, 3):
        put(inbox, f"new{number}.csv", priced(number), number)
    source.options["filename"] = "*.csv"
    source.save()
    run_import(source)
    assert loaded_names(source) == ["prices.csv", "new2.csv", "new3.csv"]


def test_every_new_file_is_imported_oldest_first(sqlite, inbox, monkeypatch):
    monkeypatch.setattr(remote_module, "FILES_AT_ONCE", 2)
    for name, minute in {"z.csv": 1, "b10.csv": 2, "b9.csv": 2}.items():
        put(inbox, name, priced(name.strip("bz.csv") or 0), minute)
    source = folder_source(inbox, every_file=True)
    run_import(source)
    assert products() == {"A": "10"}
    put(inbox, "new.csv", priced(4), 3)
    run_import(source, force=True)
    assert loaded_names(source) == ["z.csv", "b9.csv", "b10.csv", "new.csv"]


@pytest.mark.parametrize("force", [False, True])
def test_imports_at_once_take_each_file_once_and_in_order(database, inbox, force):
    for number in range(3):
        put(inbox, f"{number}.csv", priced(number), number)
    source, together = folder_source(inbox, every_file=True), threading.Barrier(3)

    def press(_):
        try:
            requests = import_source(source, force=force)
            together.wait(30)
            finish_import(requests, finish)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(press, range(3)))
    assert loaded_names(source) == ["0.csv", "1.csv", "2.csv"] and products() == {"A": "2"}


def test_only_a_worker_calls_the_storage_and_outside_any_transaction(sqlite, inbox, monkeypatch):
    put(inbox, "a.csv", priced(1))
    in_transaction, fetch = [], Folder.fetch
    monkeypatch.setattr(
        Folder,
        "fetch",
        lambda *arguments: in_transaction.append(connection.in_atomic_block) or fetch(*arguments),
    )
    requests = import_source(folder_source(inbox))
    assert in_transaction == []
    finish_import(requests, finish)
    assert in_transaction == [False]


def test_a_worker_that_lost_its_lease_hands_nothing_over(sqlite, inbox, monkeypatch):
    put(inbox, "a.csv", priced(1))
    source, fetch = folder_source(inbox), Folder.fetch
    (request,) = import_source(source)
    perform("request", request.pk)

    def overtaken(*arguments):
        monkeypatch.setattr(Folder, "fetch", fetch)
        Line.objects.filter(request=request).update(attempt=9, lease_until=None)
        return fetch(*arguments)

    monkeypatch.setattr(Folder, "fetch", overtaken)
    perform("line", request.lines.get().pk)
    assert loads(source) == [] and not source.files.exists()
    finish_import([request], finish)
    assert loaded_names(source) == ["a.csv"]


def test_a_growing_file_and_all_newer_ones_are_left_for_later(sqlite, inbox, monkeypatch):
    put(inbox, "old.csv", priced(1))
    (inbox / "growing.csv").write_text("sku,price\nA,2")
    (inbox / "later.csv").write_text("sku,price\nB,3\n")
    os.utime(inbox / "later.csv", (time.time() + 1,) * 2)
    source = folder_source(inbox, every_file=True)
    monkeypatch.setattr(remote_module, "sleep", lambda _: put(inbox, "growing.csv", priced(25), 1))
    assert '"growing.csv" is still being written' in run_import(source).note
    assert loaded_names(source) == ["old.csv"]
    run_import(source)
    assert products() == {"A": "25", "B": "3"}


def test_a_long_quiet_time_is_not_waited_for(sqlite, inbox):
    (inbox / "a.csv").write_text(priced(1))
    source = folder_source(inbox, quiet_seconds=600)
    assert "still being written" in run_import(source).note and loads(source) == []


def test_no_matching_file_is_an_error_that_can_be_retried(sqlite, inbox):
    run = run_import(source := folder_source(inbox))
    assert run.status == "ERROR"
    assert failures(run).startswith('No file in "/" of the storage "inbox" matches "*.csv".')
    put(inbox, "a.csv", priced(1))
    finish_import([reprocess_request(run.requests.get())], finish)
    assert run.status == "SUCCESS" and loaded_names(source) == ["a.csv"]


def test_a_wrong_password_is_an_error(sqlite, new_remote):
    storage = make_storage("ftp", new_remote("ftp").options | {"password": "not-the-password"})
    message = failures(run_import(make_source("remote", storage=storage, filename="*")))
    assert "password" in message and "not-the-password" not in message


def test_a_connection_that_keeps_dropping_ends_in_an_error(sqlite, inbox, new_receiver, monkeypatch):
    monkeypatch.setattr(chores, "TRIES", 2)
    receiver = new_receiver(tls=True)
    receiver.default = Answer(hang_up=True)
    storage = make_storage("https", {"url": receiver.url, "ca_certificate": receiver.certificate})
    source = make_source("remote", storage=storage, filename="a.csv")
    assert "tried 2 times" in failures(run_import(source)) and loads(source) == []


def test_a_short_download_applies_nothing_and_keeps_the_files_before_it(sqlite, inbox, monkeypatch):
    for number in range(3):
        put(inbox, f"{number}.csv", priced(f"{number}00"), number)
    source, fetch = folder_source(inbox, every_file=True), Folder.fetch

    def cut(storage, file, sink):
        fetch(storage, file, sink)
        if file.name == "1.csv":
            sink.truncate(file.size - 2)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "fetch", cut)
        assert "listed with 16 bytes, but 14 arrived" in failures(run_import(source))
    assert loaded_names(source) == ["0.csv"]
    run_import(source)
    assert loaded_names(source) == ["0.csv", "1.csv", "2.csv"]


def test_another_format_than_declared_is_an_error_and_stays_in_place(sqlite, inbox):
    put(inbox, "a.csv", '[{"sku": "A"}]')
    source = folder_source(inbox, format="csv", archive="/done")
    assert "should be CSV, but it is JSON" in failures(run_import(source))
    assert products() == {} and (inbox / "a.csv").exists()


def test_an_archive_that_expands_too_far_is_an_error(sqlite, inbox, settings):
    settings.LOADBAY_MAX_EXPANSION = 2
    put(inbox, "a.csv.gz", gzip.compress(b"sku,price\n" + b"A,1\n" * 800_000))
    assert "expands to more than" in failures(run_import(folder_source(inbox, filename="*.gz")))
    assert products() == {}


def test_an_older_file_does_not_undo_the_archived_one(database, inbox):
    put(inbox, "old.csv", priced(1), 1)
    put(inbox, "new.csv", priced(2), 2)
    source = folder_source(inbox, archive="/done")
    run_import(source)
    assert '"old.csv" is older than "/new.csv"' in run_import(source, force=True).note
    put(inbox, "new.csv", priced(3), 3)
    run_import(source)
    assert products() == {"A": "3"}
    assert sorted(path.read_text() for path in (inbox / "done").iterdir()) == [priced(2), priced(3)]


def test_archiving_that_failed_is_retried_by_the_next_import(sqlite, inbox):
    put(inbox, "a.csv", priced(1))
    put(inbox, "done", "a file where the folder should be")
    source = folder_source(inbox, archive="/done")
    first = run_import(source)
    assert first.status == "ERROR" and products() == {"A": "1"}
    (inbox / "done").unlink()
    run_import(source)
    assert first.status == "SUCCESS" and (inbox / "done/a.csv").exists() and len(loads(source)) == 1


def test_a_file_that_changed_since_its_import_is_not_archived(sqlite, inbox):
    put(inbox, "a.csv", priced(1))
    requests = import_source(folder_source(inbox, archive="/done"))
    finish(requests[0])
    put(inbox, "a.csv", priced(2), 1)
    assert "has changed" in finish_import(requests, finish)[-1].response
    assert (inbox / "a.csv").exists()


def test_a_cancelled_import_fetches_nothing(sqlite, inbox):
    put(inbox, "a.csv", priced(1))
    requests = import_source(source := folder_source(inbox))
    cancel_request(requests[0])
    assert len(finish_import(requests, finish)) == 1 and source.imports.get().status == "VOIDED"


def test_a_preview_shows_the_first_items_and_stores_nothing(sqlite, inbox):
    put(inbox, "a.csv", "sku;price\n" + "".join(f"A{number};1\n" for number in range(99)))
    source = folder_source(inbox)
    assert [item["sku"] for item in preview_source(source, 2).dicts()] == ["A0", "A1"]
    assert not (Request.objects.exists() or source.imports.exists() or source.files.exists())


def test_a_preview_stops_at_its_limit_though_the_server_states_no_size(sqlite, new_receiver, monkeypatch):
    monkeypatch.setattr(remote_module, "LARGEST_PREVIEW_MB", 1)
    receiver = new_receiver(tls=True)
    receiver.default = Answer(body="sku,price\n" + "A,1\n" * 300_000)
    storage = make_storage("https", {"url": receiver.url, "ca_certificate": receiver.certificate})
    with pytest.raises(Refused, match="is over 1 MB"):
        preview_source(make_source("remote", storage=storage, filename="a.csv"))


def test_a_later_file_that_does_not_decide_is_read_like_the_earlier_ones(sqlite, inbox):
    source = folder_source(inbox)
    for minute, (price, expected) in enumerate([("1.234,50", "1234.50"), ("2.500", "2500"), ("2.5", "2.5")]):
        put(inbox, "a.csv", f"sku\tprice\nA\t{price}\n", minute)
        run_import(source)
        assert products() == {"A": expected}


def test_the_character_set_and_separator_are_remembered_for_a_file_that_does_not_decide(sqlite, inbox):
    source = folder_source(inbox, format_options={"charset": "windows-1250"})
    put(inbox, "a.csv", "sku;name\nA;Łódź\n".encode("windows-1250"))
    run_import(source)
    source.format_options = {}
    source.save(update_fields=["format_options"])
    later = ["sku\nKoło\n".encode("windows-1250"), "sku,name\nCrème,x\n".encode()]
    for minute, content in enumerate(later, 1):
        put(inbox, "a.csv", content, minute)
        assert failures(run_import(source)) == ""
    assert set(products()) == {"A", "Koło", "Crème"}
    assert [request.reading["used"]["separator"] for request in loads(source)] == [";", ";", ","]


def test_files_that_are_fetched_together_are_read_as_if_they_had_come_one_by_one(sqlite, inbox):
    put(inbox, "a.csv", "sku\tprice\nA\t1.234,50\n", 1)
    put(inbox, "b.csv", "sku\tprice\nB\t2.500\n", 2)
    run_import(folder_source(inbox, every_file=True))
    assert products() == {"A": "1234.50", "B": "2500"}


def test_a_web_file_without_a_version_is_known_by_its_content(sqlite, new_receiver):
    receiver = new_receiver(tls=True)
    storage = make_storage("https", {"url": receiver.url, "ca_certificate": receiver.certificate})
    source = make_source("remote", storage=storage, filename="a.csv")
    for price in (1, 1, 2):
        receiver.default = Answer(body=priced(price))
        run_import(source)
    assert len(loads(source)) == 2 and products() == {"A": "2"}
