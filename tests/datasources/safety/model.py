"""What the manual promises of a dataset, in plain dicts. It shares no code with Loadbay.

Loadbay works backwards from history and stored Lines. The model keeps every state that each record has had.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

BAD = "bad"


@dataclass(frozen=True)
class Row:
    #: Without the nulls. None for a record that is not there.
    values: dict | None = None
    claims: frozenset = frozenset()


@dataclass
class Item:
    #: None for a row that has lost its key.
    key: tuple | None
    #: None for a deletion.
    values: dict | None


@dataclass(eq=False)
class Arrival:
    #: None for an edit or an undo.
    supplier: str | None
    items: list
    #: For a full feed "own", or the brand that it covers.
    scope: str | None = None
    #: The fields that pipes work on. A bad value there rejects an item even if the field is superseded.
    computed: tuple = ()
    undoes: "Arrival | None" = None
    #: By index, the items that were applied, and those that newer ones had left nothing to write.
    applied: dict = field(default_factory=dict)
    superseded: set = field(default_factory=set)
    #: The keys that it removed, once it has removed what it lacks.
    removed: set | None = None
    #: For an undo, the keys that it lists.
    left: set = field(default_factory=set)
    #: The model's clock at its first and its latest turn.
    arrived: int = 0
    ran: int = 0

    def supplies(self, key):
        return [item for item in self.applied.values() if item.key == key]

    def has(self, key):
        return bool(self.supplies(key)) or key in self.superseded

    def lacks(self, key):
        return self.removed is not None and all(item.key != key for item in self.items)


class Model:
    def __init__(self):
        self.rows, self.arrivals, self.clock = defaultdict(Row), [], 0
        #: For each key, every change as (arrival, row before, row after).
        self.log = defaultdict(list)

    def records(self):
        return {key: row for key, row in self.rows.items() if row.values is not None}

    def add(self, arrival):
        self.clock += 1
        arrival.arrived = self.clock
        self.arrivals.append(arrival)
        return arrival

    def newer(self, arrival):
        return self.arrivals[self.arrivals.index(arrival) + 1 :]

    def write(self, arrival, key, row):
        if row != self.rows[key]:
            self.log[key].append((arrival, self.rows[key], row))
            self.rows[key] = row

    def claim(self, arrival, key, values):
        self.write(arrival, key, Row(values, self.rows[key].claims | {arrival.supplier} - {None}))

    def apply(self, arrival, indexes, retry=False):
        self.clock += 1
        arrival.ran = self.clock
        for index in indexes:
            item = arrival.items[index]
            if item.key and all((item.values or {}).get(name) != BAD for name in arrival.computed):
                self._apply_item(arrival, index, item, retry)

    def _apply_item(self, arrival, index, item, retry):
        key, row = item.key, self.rows[item.key]
        newer = [other for later in self.newer(arrival) for other in later.supplies(key)]
        newer += [other for at, other in arrival.applied.items() if at > index and other.key == key]
        supplied = {name for other in newer for name in other.values or ()}
        values = {name: value for name, value in (item.values or {}).items() if name not in supplied}
        deleted = any(other.values is None for other in newer)
        if deleted or self._withdrawn(arrival, item) or (newer and not values):
            dropped = any(o.supplier == arrival.supplier and o.lacks(key) for o in self.newer(arrival))
            if not retry:
                arrival.superseded.add(key)
                if row.values is not None and not deleted and not dropped:
                    self.claim(arrival, key, row.values)
            return
        if BAD in values.values():
            return
        arrival.applied[index] = item
        if item.values is None:
            self.write(arrival, key, Row())
            return
        self.claim(
            arrival, key, {name: v for name, v in ((row.values or {}) | values).items() if v is not None}
        )

    def _withdrawn(self, arrival, item):
        decides = "brand" in (item.values or ())
        for feed in self.newer(arrival):
            if feed.lacks(item.key):
                if feed.scope == "own":
                    covered = feed.supplier == arrival.supplier
                else:
                    covered = item.values["brand"] == feed.scope if decides else item.key in feed.removed
                if covered:
                    return True
            decides = decides and all(
                "brand" not in (other.values or ()) for other in feed.supplies(item.key)
            )
        return False

    def gap(self, feed):
        """The keys that a full feed would remove, those that it would only stop supplying, and its scope's size."""
        named, lacking, shared, size = {item.key for item in feed.items}, set(), set(), 0
        for key, row in self.records().items():
            if not (
                feed.supplier in row.claims if feed.scope == "own" else row.values.get("brand") == feed.scope
            ):
                continue
            others = feed.scope == "own" and len(row.claims) > 1
            size += key in named or not others
            having = [
                o for o in self.newer(feed) if o.has(key) or (o.removed is not None and not o.lacks(key))
            ]
            if key not in named and not any(not others or o.supplier == feed.supplier for o in having):
                (shared if others else lacking).add(key)
        return lacking, shared, size

    def may_remove(self, feed):
        known = all(item.key for item in feed.items)
        return bool(feed.scope) and feed.removed is None and known and feed not in self.undone()

    def remove_lacking(self, feed):
        if self.may_remove(feed):
            feed.removed, shared, _ = self.gap(feed)
            for key in feed.removed:
                self.write(feed, key, Row())
            for key in shared:
                self.write(feed, key, replace(self.rows[key], claims=self.rows[key].claims - {feed.supplier}))

    def undone(self):
        """Each Request that is undone, with its latest undo."""
        undone = {}
        for undo in reversed(self.arrivals):
            if undo.undoes and undo not in undone:
                undone.setdefault(undo.undoes, undo)
        return undone

    def undo(self, arrival):
        undo = self.add(Arrival(None, [], undoes=arrival))
        undo.ran = self.clock
        undone = {other: its for other, its in self.undone().items() if other.ran < its.ran}
        standing = [other for other in self.arrivals if other not in undone and not other.undoes]
        for key, log in list(self.log.items()):
            before, length = self.rows[key], len(log)
            if self._take_back(undo, arrival, key, standing):
                undo.left.add(key)
            if arrival.has(key) or arrival.lacks(key) or any(by is arrival for by, _, _ in log):
                for other in reversed(self.arrivals):
                    if other in undone and other is not arrival and key in undone[other].left:
                        self._take_back(undo, other, key, standing)
            after, log[length:], self.rows[key] = self.rows[key], [], before
            self.write(undo, key, after)
            if after.values != before.values:
                old, new = before.values or {}, after.values or {}
                changed = {name: new.get(name) for name in old | new if old.get(name) != new.get(name)}
                undo.applied[len(undo.applied)] = Item(key, None if after.values is None else changed)
        return undo

    def _take_back(self, undo, arrival, key, standing):
        """Return whether anything of what the arrival did to the record is left alone."""
        later = [other for other in standing if other.arrived > arrival.arrived]
        own = [(before, after) for by, before, after in self.log[key] if by is arrival]
        left = bool(own) and not self._restore_values(undo, arrival, key, later)
        changing = [(before, after) for before, after in own if before.claims != after.claims]
        listed = any(None not in (before.values, after.values) for before, after in changing)
        for supplier in sorted({name for before, after in changing for name in before.claims ^ after.claims}):
            if self.rows[key].values is not None:
                restored = self._restore_claim(undo, arrival, key, standing, supplier, own[0][0].claims)
                left |= listed and not restored
        return left or (bool(own) and own[0][0].values is not None and self.rows[key].values is None)

    def value_changes(self, key):
        return [change for change in self.log[key] if change[1].values != change[2].values]

    def is_interleaved(self, arrival, key):
        """Whether another Request changed the record between two of this one's turns."""
        own = [at for at, (by, _, _) in enumerate(self.value_changes(key)) if by is arrival]
        return bool(own) and own[-1] - own[0] >= len(own)

    def _restore_values(self, undo, arrival, key, later):
        changes, row = self.value_changes(key), self.rows[key]
        if not (own := [at for at, (by, _, _) in enumerate(changes) if by is arrival]):
            return True
        was, made, now = changes[own[0]][1], changes[own[-1]][2].values, row.values
        if self.is_interleaved(arrival, key):
            return False
        if now != made:
            whole = None in (was.values, made, now)
            fields = () if whole else now | made | was.values
            between = all(now.get(name) in (made.get(name), was.values.get(name)) for name in fields)
            again = any(other.undoes is arrival and other is not undo for other in self.arrivals)
            taken_back = again and any(by.undoes for by, _, _ in changes[own[-1] + 1 :])
            if not taken_back or not (now == was.values if whole else between):
                return False
        if now == was.values:
            return True
        if (was.values is None or now is None) and any(other.has(key) for other in later):
            return False
        if was.values is None:
            self.write(undo, key, Row())
        elif now is None:
            feeds = [other for other in later if other.lacks(key)]
            claims = was.claims - {feed.supplier for feed in feeds if feed.scope == "own"}
            if (was.claims and not claims) or any(feed.scope == was.values.get("brand") for feed in feeds):
                return False
            self.write(undo, key, Row(was.values, claims))
        else:
            supplied = {name for other in later for item in other.supplies(key) for name in item.values or ()}
            values = {n: v for n, v in was.values.items() if n not in supplied}
            self.write(undo, key, Row(values | {n: v for n, v in now.items() if n in supplied}, row.claims))
        return self.rows[key].values == was.values

    def _restore_claim(self, undo, arrival, key, standing, supplier, earlier):
        row = self.rows[key]
        theirs = [o for o in standing if o.supplier == supplier and (o.has(key) or o.lacks(key))]
        later = [other for other in theirs if other.arrived > arrival.arrived]
        if any(other.has(key) for other in later):
            return False
        if supplier in earlier:
            claims = row.claims if later else row.claims | {supplier}
        elif not later and theirs and theirs[-1].has(key) and theirs[-1].ran > arrival.arrived:
            claims = row.claims
        elif not (claims := row.claims - {supplier}) and row.claims:
            # Those who dropped the record while this claim kept it get theirs back, and remove it next time.
            since = [other for other in standing if other.arrived > arrival.arrived]
            dropped = {other.supplier for other in since if other.scope == "own" and other.lacks(key)}
            claims = frozenset(dropped & (earlier | {o.supplier for o in since if o.has(key)}) - {supplier})
        self.write(undo, key, Row(row.values, claims))
        return not later
