import os
from datetime import timedelta
from io import StringIO

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.utils import timezone

from connectors.models import KeptBatch, WindowLog
from datasources.datasets.loading import process_of
from datasources.models import Change
from edl import Refused, reprocess_request, retention
from edl.engine.inline import work_on
from edl.engine.steering import cancel_request, park
from edl.engine.submission import submit
from edl.inputs.locations import Attachment
from edl.models import InputChunk, Line, OutputContent, Process, Request
from edl.retention import purge
from edl.states import Stage, Status
from tests.connecting import make_connector, pipe
from tests.loading import errors, make_dataset, records, run


@pytest.fixture
def products(db):
    return make_dataset(sku="text", stock="integer")


def age(days):
    Request.objects.exclude(executed_at=None).update(executed_at=timezone.now() - timedelta(days=days))


def purged():
    result = purge()
    assert result.failures == []
    return dict(+result.counts)


def test_each_part_goes_at_its_own_age_and_the_records_stay(database, products, settings):
    created, updated = run(products, "sku,stock\nA,1"), run(products, "sku,stock\nA,2")
    OutputContent.objects.create(request=updated, status=Status.SUCCESS)
    age(29)
    assert purged() == {}
    age(31)
    assert purged() == {"inputs": 2, "outputs": 1, "Lines": 2}
    assert not default_storage.exists(created.input_reference)
    with pytest.raises(Refused, match="not stored"):
        reprocess_request(created, only_errors=False)
    age(366)
    assert purged() == {"history rows": 1}
    assert list(Request.objects.exclude(history_purged_at=None)) == [updated]
    settings.LOADBAY_KEEP_REQUEST_DAYS = 365
    assert purged() == {"Requests": 2}
    assert records(products) == [{"sku": "A", "stock": 2}]


def test_an_open_error_stays_whole_and_its_retry_still_spares_newer_values(products, settings):
    settings.LOADBAY_KEEP_REQUEST_DAYS = 1
    failed = run(products, "sku,stock\nA,many")
    run(products, "sku,stock\nA,2")
    age(1000)
    assert purged() == {"inputs": 1, "Lines": 1, "Requests": 1}
    assert len(errors(failed)) == 1
    assert default_storage.exists(failed.input_reference)
    assert work_on(reprocess_request(failed)).counts["skipped"] == 1
    assert records(products) == [{"sku": "A", "stock": 2}]


def test_lines_stay_while_an_older_batch_may_have_to_catch_up(products):
    older = submit(process_of(products), [{"sku": "A", "stock": 1}])
    Line.objects.create(request=older, position=1)
    park(older, "Held.")
    newer = run(products, "sku,stock\nA,2")
    age(31)
    assert purged() == {"inputs": 1}
    cancel_request(older)
    assert purged() == {"Lines": 1}
    newer.target.refresh_from_db()
    assert newer.target.purged_through == newer.arrival


def test_history_waits_for_work_on_its_target_and_is_marked_with_its_first_step(
    products, settings, monkeypatch
):
    monkeypatch.setattr(retention, "SMALL_ROWS", 2)
    settings.LOADBAY_KEEP_INPUT_DAYS = settings.LOADBAY_KEEP_LINE_DAYS = 0
    for stock in (1, 2):
        updated = run(products, [{"sku": sku, "stock": stock} for sku in "ABC"])
    age(366)
    running = submit(process_of(products), [{"sku": "D"}])
    Request.objects.filter(pk=running.pk).update(stage=Stage.APPLY)
    assert purged() == {}
    cancel_request(running)
    assert not purge(seconds=0).finished
    updated.refresh_from_db()
    assert (Change.objects.count(), bool(updated.history_purged_at)) == (1, True)
    assert purged() == {"history rows": 1}


def test_only_old_inputs_that_no_request_names_are_orphans(products):
    named = run(products, "sku\nA").input_reference
    old, new, foreign = (
        default_storage.save(f"inputs/{name}", ContentFile(b"x")) for name in ("a" * 32, "b" * 32, "notes")
    )
    for name in (named, old, foreign):
        os.utime(default_storage.path(name), (0, 0))
    Process.objects.update(storage_location="database")
    queued = submit(process_of(products), b"sku\nB")
    InputChunk.objects.create(reference="old", data=b"x")
    InputChunk.objects.update(stored_at=timezone.now() - timedelta(days=2))
    InputChunk.objects.create(reference="new", data=b"x")
    assert purged() == {"orphaned inputs": 2}
    assert [default_storage.exists(name) for name in (named, old, new, foreign)] == [True, False, True, True]
    assert set(InputChunk.objects.values_list("reference", flat=True)) == {queued.input_reference, "new"}


def test_a_not_stored_input_that_a_crash_left_goes_at_once(products, monkeypatch):
    process_of(products)
    Process.objects.update(storage_location="not-stored")
    monkeypatch.setattr("edl.engine.stages.forget_if_not_stored", lambda request: None)
    request = run(products, "sku,stock\nA,1\nB,many")
    assert InputChunk.objects.exists()
    assert purged() == {"inputs": 1}
    assert not InputChunk.objects.exists()
    assert not request.lines.exclude(data=None).exists()
    assert request.lines.get(status=Status.ERROR).item
    assert purged() == {}


def test_the_command_reports_a_storage_that_fails_and_purges_the_rest(products, monkeypatch):
    def refuse(self, reference):
        raise PermissionError("read-only")

    request = run(products, "sku\nA")
    age(31)
    monkeypatch.setattr(Attachment, "delete", refuse)
    with pytest.raises(CommandError, match=r"Some inputs were not purged.*read-only"):
        call_command("purge", stdout=(printed := StringIO()))
    assert printed.getvalue() == "Purged Lines: 1.\n"
    assert Request.objects.get().input_reference == request.input_reference


def test_beat_runs_the_purge(products):
    from project.celery import app

    run(products, "sku\nA")
    age(31)
    app.loader.import_default_modules()
    app.tasks[app.conf.beat_schedule["purge"]["task"]]()
    assert not Line.objects.exists()


def test_a_connectors_kept_items_and_counts_go_with_the_history(products):
    run(make_connector(pipe("Keep")).process, "sku,stock\nA,1")
    for days, left in ((364, 1), (366, 0)):
        age(days)
        purged()
        assert (KeptBatch.objects.count(), WindowLog.objects.exists()) == (left, bool(left))
