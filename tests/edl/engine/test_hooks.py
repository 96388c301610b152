"""The hooks for a processor whose items are not yet what its target gets."""

from django.db import connection

from edl import Batch, Fate, Processor, discard_request
from edl.signals import request_ended
from tests.loading import counts, make_process, registered, run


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


def test_a_receiver_that_always_raises_fails_its_request_and_holds_up_no_other(database):
    heard = []

    def broken(request, **_):
        if request.context:
            raise KeyError("shop")

    def sound(request, **_):
        heard.append(request.status)

    class Nothing(Processor):
        def process_item(self, item):
            return None

    request_ended.connect(broken)
    request_ended.connect(sound)
    try:
        with registered("nothing", Nothing):
            process = make_process("nothing")
            failed = run(process, [{"sku": "a"}], context={"breaks": True})
            assert (failed.status, failed.error) == ("ERROR", "KeyError: 'shop'")
            assert run(process, [{"sku": "b"}]).status == "SUCCESS"
            assert discard_request(failed).status == "VOIDED"
    finally:
        request_ended.disconnect(broken)
        request_ended.disconnect(sound)
    assert heard == ["ERROR", "SUCCESS", "VOIDED"]
