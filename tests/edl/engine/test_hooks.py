"""The hooks for a processor whose items are not yet what its target gets."""

import pytest
from django.db import connection

from edl import Batch, Fate, Processor, discard_request
from edl.models import Request, Target
from edl.signals import request_ended
from tests.loading import counts, make_process, registered, run


class Idle(Processor):
    def process_item(self, item):
        return None


def test_a_processor_regroups_what_is_read_looks_ahead_and_may_take_keyless_items(sqlite):
    seen = []

    class Pairs(Processor):
        key, needs_key = ["sku"], False

        def regroup(self, batches, size):
            items = [item for batch in batches for item in batch.items()][::2]
            yield Batch.of_items(items, [item.position for item in items])

        def look_ahead(self):
            seen.append(connection.in_atomic_block)

        def process_item(self, item):
            return None if item["sku"] else Fate.SKIPPED

    with registered("pairs", Pairs):
        request = run(make_process("pairs", record_size=1), "sku,n\na,1\nb,2\n,3\n")
    assert counts(request) == {"read": 3, "processed": 1, "skipped": 2}
    assert seen == [False]


def _raise(request):
    raise KeyError("shop")


def _break_a_constraint(request):
    Target.objects.create(client_id=request.target.client_id, name=request.target.name)


@pytest.mark.parametrize("fail, named", [(_raise, "KeyError: 'shop'"), (_break_a_constraint, "unique")])
def test_a_receiver_that_fails_holds_up_neither_the_queue_nor_other_receivers(database, fail, named):
    def broken(request, **_):
        if request.context:
            fail(request)

    def sound(request, **_):
        Request.objects.filter(pk=request.pk).update(submitted_by=f"heard {request.status}")

    request_ended.connect(broken)
    request_ended.connect(sound)
    try:
        with registered("nothing", Idle):
            process = make_process("nothing")
            failed = run(process, [{"sku": "a"}], context={"breaks": True})
            assert (failed.status, failed.submitted_by) == ("ERROR", "heard ERROR")
            assert named.lower() in failed.error.lower()
            assert run(process, [{"sku": "b"}]).status == "SUCCESS"
            assert discard_request(failed).status == "VOIDED"
            assert Request.objects.get(pk=failed.pk).submitted_by == "heard VOIDED"
    finally:
        request_ended.disconnect(broken)
        request_ended.disconnect(sound)


def test_reading_keeps_no_stored_batch_in_memory(sqlite):
    lines = []

    class Watching(Idle):
        def line_created(self, line):
            lines.append(line)

    with registered("watching", Watching):
        request = run(make_process("watching", record_size=1), "sku\na\nb\n")
    assert counts(request) == {"read": 2, "processed": 2}
    assert [vars(line).get("data") for line in lines] == [None, None]


def test_a_line_runs_what_its_processor_has_stored_in_it(sqlite):
    seen = []

    class Rewriting(Processor):
        def line_created(self, line):
            line.store(Batch.of_items([{"sku": "b"}]).to_bytes())

        def process_item(self, item):
            seen.append(item["sku"])

    with registered("rewriting", Rewriting):
        run(make_process("rewriting"), [{"sku": "a"}])
    assert seen == ["b"]
