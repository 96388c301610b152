"""Random feeds, retries, holds, edits and undos, against a model that applies items one by one."""

import copy
import random
from dataclasses import dataclass, field

import pytest

import edl
from datasources.safety.editing import edit_record
from datasources.safety.undoing import undo
from edl.engine.steering import release_request
from edl.models import Line
from tests.loading import finish, make_dataset, make_process, records, run

KEYS, FIELDS, BAD, MENDED = "abcde", ("x", "y"), "bad", 77


@dataclass
class Event:
    """Something that arrived. `accepted` holds the indexes of the items that have been let in so far."""

    items: list
    full: bool = False
    accepted: set = field(default_factory=set)
    request: object = None
    started: bool = True


def replayed(events):
    """The dataset, had every accepted item been applied at its place in the order of arrival."""
    rows, supplied = {}, set()
    for event in filter(lambda event: event.started, events):
        for index, item in enumerate(event.items):
            if index in event.accepted:
                row = rows.setdefault(item["sku"], dict.fromkeys(FIELDS))
                row |= {name: MENDED if item[name] == BAD else item[name] for name in FIELDS if name in item}
                supplied.add(item["sku"])
        for key in supplied - {item["sku"] for item in event.items} if event.full else ():
            del rows[key]
        supplied &= set(rows)
    return rows


def stored(dataset):
    return {record.pop("sku"): record for record in records(dataset)}


def random_items(chance, whole):
    items = [{"sku": chance.choice(KEYS)} for _ in range(chance.randint(1, 6))]
    for item in items:
        item |= {
            name: chance.choice([1, 2, 3, None, BAD]) for name in FIELDS if whole or chance.random() < 0.7
        }
    return items


@pytest.mark.parametrize("seed", range(4))
def test_the_dataset_always_equals_the_model(database, seed):
    chance, events = random.Random(seed), []
    dataset = make_dataset(sku="text", x="integer", y="integer")
    # Full feeds bring whole records: what a removed record held is gone, so a partial one could not be modelled.
    whole = seed % 2 == 1
    options = {"dataset": dataset.key, "full_feed": whole, "max_removed_percent": 100}
    process = make_process("load-dataset", options=options, record_size=2, commit_items=chance.choice([1, 2]))

    def feed(hold=False):
        process.options = options | {"needs_approval": hold}
        process.save()
        items, full = random_items(chance, whole), whole and chance.random() < 0.6
        good = {index for index, item in enumerate(items) if BAD not in item.values()}
        request = run(process, items, threads=3, pinned={"partial": not full})
        events.append(Event(items, full, good, request, started=not hold))

    def release():
        for event in [event for event in events if not event.started][:1]:
            finish(release_request(event.request, "admin"), threads=3)
            event.started = True

    def retry():
        if lines := list(Line.objects.filter(status="ERROR").order_by("request", "position")):
            line = chance.choice(lines)
            Line.objects.filter(pk=line.pk).update(item=line.item.replace(BAD, str(MENDED)))
            finish(edl.process_line(line))
            next(event for event in events if event.request == line.request).accepted.add(line.position - 1)

    def edit():
        if not whole and (rows := replayed(events)):
            item = {"sku": chance.choice(sorted(rows)), chance.choice(FIELDS): 9}
            edit_record(dataset, item["sku"], {name: 9 for name in FIELDS if name in item})
            events.append(Event([item], accepted={0}))

    for _ in range(14):
        chance.choice([feed, feed, feed, lambda: feed(hold=True), release, retry, retry, edit])()
        assert stored(dataset) == replayed(events)

    before = copy.deepcopy(stored(dataset))
    last = run(
        process, [{"sku": key, "x": 5} for key in chance.sample(KEYS, 3)] + [{"sku": "new"}], threads=3
    )
    if last.held:
        last = finish(release_request(last, "admin"))
    after = stored(dataset)
    (undoing,) = undo(last)
    assert (finish(undoing, threads=3).status, stored(dataset)) == ("SUCCESS", before)
    finish(undo(finish(undoing))[0])
    assert stored(dataset) == after
