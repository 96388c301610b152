"""Random feeds, retries, holds, edits and undos, against a model that applies items one by one."""

import random
from dataclasses import dataclass, field

import pytest

import edl
from datasources.safety.editing import edit_record
from datasources.safety.undoing import left_alone, undo
from edl.engine.steering import release_request
from edl.models import Line
from tests.loading import finish, make_dataset, make_process, records, run

KEYS, FIELDS, BAD, MENDED, DELETE = "abcde", ("x", "y"), "bad", 77, "delete"


@dataclass
class Event:
    """Something that arrived. `accepted` holds the indexes of the items that have been let in so far."""

    request: object
    items: list
    accepted: set
    full: bool = False
    started: bool = True
    #: The keys that newer events had supplied by the time of its release, which it does not remove.
    spared: set = field(default_factory=set)
    #: For each of its turns, the dataset before and after.
    turns: list = field(default_factory=list)

    def applied(self):
        return [item for index, item in enumerate(self.items) if self.started and index in self.accepted]


def replayed(events):
    """The dataset, had every accepted item been applied at its place in the order of arrival."""
    rows = {}
    for event in events:
        for item in event.applied():
            row = rows.setdefault(item["sku"], dict.fromkeys(FIELDS))
            row |= {name: MENDED if item[name] == BAD else item[name] for name in FIELDS if name in item}
            if DELETE in item:
                del rows[item["sku"]]
        if event.full and event.started:
            kept = event.spared | {item["sku"] for item in event.items}
            rows = {key: row for key, row in rows.items() if key in kept}
    return rows


def taken_back(key, was, now):
    """The item that turns a record back into what it was."""
    if was is None:
        return {"sku": key, DELETE: True}
    now = now or dict.fromkeys(FIELDS)
    return {"sku": key} | {name: was[name] for name in FIELDS if was[name] != now[name]}


class Story:
    """Each step does one thing to the real dataset, and the same to the list of events."""

    def __init__(self, seed):
        self.chance, self.events = random.Random(seed), []
        self.dataset = make_dataset(sku="text", x="integer", y="integer")
        # Full feeds bring whole records: what a removed record held is gone, so a part could not be replayed.
        self.whole = seed % 2 == 1
        self.options = {"dataset": self.dataset.key, "full_feed": self.whole, "max_removed_percent": 100}
        sizes = {"record_size": 2, "commit_items": self.chance.choice([1, 2])}
        self.process = make_process("load-dataset", options=self.options, **sizes)

    def step(self, action):
        before = replayed(self.events)
        event = action()
        after = replayed(self.events)
        assert {record.pop("sku"): record for record in records(self.dataset)} == after
        if event:
            event.turns.append((before, after))

    def add(self, request, items, **more):
        good = {index for index, item in enumerate(items) if BAD not in item.values()}
        self.events.append(Event(request, items, good, **more))
        return self.events[-1]

    def feed(self, hold=False):
        chance = self.chance
        self.process.options = self.options | {"needs_approval": hold}
        self.process.save()
        items = [{"sku": chance.choice(KEYS)} for _ in range(chance.randint(1, 6))]
        for item in items:
            given = [name for name in FIELDS if self.whole or chance.random() < 0.7]
            item |= {name: chance.choice([1, 2, 3, None, BAD]) for name in given}
        full = self.whole and chance.random() < 0.6
        request = run(self.process, items, threads=3, pinned={"partial": not full})
        event = self.add(request, items, full=full, started=not hold)
        return None if hold else event

    def hold(self):
        return self.feed(hold=True)

    def release(self):
        for index, event in enumerate(self.events):
            if not event.started:
                finish(release_request(event.request, "admin"), threads=3)
                event.started = True
                event.spared = {item["sku"] for newer in self.events[index + 1 :] for item in newer.applied()}
                return event
        return None

    def retry(self):
        if not (lines := list(Line.objects.filter(status="ERROR").order_by("request", "position"))):
            return None
        line = self.chance.choice(lines)
        Line.objects.filter(pk=line.pk).update(item=line.item.replace(BAD, str(MENDED)))
        finish(edl.process_line(line))
        event = next(event for event in self.events if event.request == line.request)
        event.accepted.add(line.position - 1)
        return event

    def edit(self):
        if not (rows := replayed(self.events)):
            return None
        key, change = self.chance.choice(sorted(rows)), {self.chance.choice(FIELDS): 9}
        return self.add(edit_record(self.dataset, key, change), [{"sku": key} | change])

    def undo(self):
        """Of any earlier feed, edit or undo that changed something."""
        if not (changing := [e for e in self.events if any(before != after for before, after in e.turns)]):
            return None
        event, now = self.chance.choice(changing[-5:]), replayed(self.events)
        (undoing,) = undo(finish(event.request))
        assert finish(undoing, threads=3).status == "SUCCESS"
        left, items = set(left_alone(undoing)), []
        for key in KEYS:
            own = [(old.get(key), new.get(key)) for old, new in event.turns if old.get(key) != new.get(key)]
            if own and own[-1][1] != now.get(key):
                assert key in left, f"{key} has changed since"
            elif own and key in left:
                assert len(event.turns) > 1, f"Nothing came between, and {key} is as it was left"
            elif own:
                items.append(taken_back(key, own[0][0], now.get(key)))
        return self.add(undoing, items)


@pytest.mark.parametrize("seed", range(4))
def test_the_dataset_always_equals_the_model(database, seed):
    story = Story(seed)
    actions = [story.feed] * 3 + [story.hold, story.release, story.edit] + [story.retry, story.undo] * 2
    for action in [story.feed, *story.chance.choices(actions, k=18), story.undo]:
        story.step(action)
