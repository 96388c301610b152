"""A feed for the insert-only processor, and the proof that each item was written exactly once."""

from edl.models import Request
from edl.states import Stage
from tests.loading import counts, make_process
from tests.shop.models import Receipt
from tests.waiting import until

ITEMS, RECORD_SIZE, COMMIT_ITEMS = 600, 100, 25
#: In the third Line, after one committed window and in the middle of the next.
MID_WINDOW = 237


def receipts_process():
    return make_process("receipts", record_size=RECORD_SIZE, commit_items=COMMIT_ITEMS)


def feed(gate=None):
    items = [{"number": number} for number in range(ITEMS)]
    if gate:
        items[MID_WINDOW]["gate"] = str(gate.path)
    return items


def ended(pk, timeout=60):
    return until(Request.objects.filter(pk=pk, stage=Stage.DONE).first, timeout=timeout, interval=0.1)


def written(pk):
    return sorted(Receipt.objects.filter(request=pk).values_list("number", flat=True))


def assert_exactly_once(pk):
    request = ended(pk)
    assert (request.status, counts(request)) == ("SUCCESS", {"read": ITEMS, "created": ITEMS})
    assert written(pk) == list(range(ITEMS))


def assert_held_in_mid_window(pk):
    """The window before the gate is committed, and the one that holds it is not."""
    start = MID_WINDOW - MID_WINDOW % COMMIT_ITEMS
    numbers = written(pk)
    assert start - 1 in numbers
    assert start not in numbers
