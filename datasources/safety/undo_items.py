"""The items of an undo: for each record, what to restore."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

import polars as pl
from django.db import connection
from django.db.models import Q

from datasources.datasets import tags
from datasources.datasets.records import bare_records
from datasources.datasets.retyping import RETYPE
from datasources.datasets.scanning import steps
from datasources.datasets.table import DatasetTable
from datasources.models import Change, TagChange
from datasources.safety.feeds import NO_KEYS
from datasources.safety.later_supplies import LaterSupplies, replaced_parents
from datasources.safety.rewinding import State, Step
from datasources.safety.standing import UNDO, undone_by, undos_in
from datasources.safety.taking_back import Record, Retagged, Undoing, Undone
from edl import sql, values
from edl.data.cells import from_json, to_json
from edl.data.hashes import places_in
from edl.data.supplies import Scope
from edl.engine.deliveries import results_of
from edl.engine.superseding import superseding
from edl.errors import Refused
from edl.models import Request, Result
from edl.values import FieldType

#: The fields of an item that are not the record's: what to do, and the tags to add and to drop.
ACTION, TAGS, DROPPED_TAGS = "(undo)", "(tags)", "(dropped tags)"
RESTORE, DELETE, RETAG = "restore", "delete", "retag"
#: These two list the record as left alone.
LEAVE, RESTORE_PART = "changed since", "restore part"
_STEP = 10_000
_NO_TAG_CHANGES = pl.DataFrame(schema=dict.fromkeys(("key", "before", "after"), pl.String))


def left_alone(request: Request) -> Iterator[str]:
    """The keys of the records that this undo leaves alone, wholly or in part. Any other Request has none."""
    if UNDO in request.pinned:
        yield from keys_left(results_of(Result.objects.filter(request=request)))


def keys_left(notes: Iterable[dict[str, Any]]) -> Iterator[str]:
    return (change["key"] for note in notes for change in note["changes"] if change["action"] == "leave")


class UndoItems:
    """An undo takes back its Request, and then what earlier undos had to leave alone because of that one."""

    def __init__(self, table: DatasetTable, request: Request, undone: Request) -> None:
        self.table, self.undone, self.target = table, undone, table.dataset.target
        self.fields = {str(field.pk): field for field in table.fields.values()}
        undos = [undo for undo in undos_in(table.dataset) if undo.pk != request.pk]
        self.ids = {field.name: id for id, field in self.fields.items()}
        self.request, self.undos = request, {request.pk, *(undo.pk for undo in undos)}
        self.undone_before = {undo.pinned[UNDO] for undo in undos}
        latest = undone_by(undos, by_now=undone.pk)
        # A Request that has run again since its undo stands again.
        self.earlier = {
            other: latest[other.pk]
            for other in Request.objects.filter(pk__in=latest).exclude(pk=undone.pk).order_by("-pk")
            if other.started_at and other.started_at < (latest[other.pk].started_at or other.started_at)
        }
        self._normalised = cache(_normalised)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        retagged = {self.undone: self._tag_changes(self.undone)}
        own = self._changed_keys(retagged[self.undone]["key"])
        keys_of = {self.undone: own} | self._left_earlier(own)
        retagged |= {other: self._tag_changes(other) for other in keys_of if other is not self.undone}
        keys = pl.concat(keys_of.values()).unique().sort()
        ignored = {self.undone.pk, *self.undos, *(other.pk for other in self.earlier)}
        later = LaterSupplies(self.table.dataset, list(keys_of), keys, ignored)
        is_replaced = partial(self._is_replaced, later)
        undoing = Undoing(self.request.pk, self.ids, self._in_scope, is_replaced)
        undone = {request: self._undone(request) for request in keys_of}
        for start in range(0, len(keys), _STEP):
            some = keys.slice(start, _STEP)
            between = (some[0], some[-1])
            concerned = [
                (undone[request], _retagged(theirs, retagged[request], *between))
                for request, theirs in keys_of.items()
            ]
            for key, item, record in self._records(some, later):
                state, had, left = record.state, record.tags, None
                for request, changes in concerned:
                    if key in changes:
                        stays = record.take_back(undoing, request, changes[key])
                        left = stays if request.request == self.undone.pk else left
                if left is not None or (record.state, record.tags) != (state, had):
                    yield item | self._differences(state, had, record, bool(left))

    def _differences(self, state: State, had: frozenset[str], record: Record, left: bool) -> dict[str, Any]:
        if record.state is None and state is not None:
            return {ACTION: DELETE}
        item: dict[str, Any] = {}
        if record.state == state:
            item[ACTION] = LEAVE if left else RETAG
        else:
            item[ACTION], old, new = RESTORE_PART if left else RESTORE, state or {}, record.state or {}
            for id in old | new:
                if (text := new.get(id)) != old.get(id):
                    is_json = self.fields[id].type == FieldType.JSON and text is not None
                    item[self.fields[id].name] = from_json(text or "") if is_json else text
        if record.tags != had:
            item |= {TAGS: tags.spelt(record.tags - had), DROPPED_TAGS: tags.spelt(had - record.tags)}
        return item

    def _changed_keys(self, retagged: pl.Series) -> pl.Series:
        """Of the records that the Request changed, or made, whether or not others have changed them since."""
        table, pk = self.table, self.undone.pk
        changes = Change.objects.filter(Q(request=pk) | Q(earlier_request=pk), dataset=table.dataset)
        found = [retagged, pl.Series(list(changes.values_list("key", flat=True)), dtype=pl.String)]
        untraced = [NO_KEYS]
        for rows in steps(table, {"request": "t._request"}, "(t._request = %s OR t._request IS NULL)", [pk]):
            keys, traced = table.key_texts(table.unpack(rows, table.key)), rows["request"].is_not_null()
            found.append(keys.filter(traced))
            untraced.append(keys.filter(~traced))
        if self.undone.created:
            # A row that was changed by SQL has lost its Request, so only the Lines say who may have made it.
            found.append(self._supplied_among(pl.concat(untraced), lacking_too=False))
        return pl.concat(found).unique()

    def _left_earlier(self, own: pl.Series) -> dict[Request, pl.Series]:
        """For each Request that was undone before, the keys left alone that this one has to do with."""
        left = {
            other: pl.Series(list(left_alone(undo)), dtype=pl.String)
            for other, undo in self.earlier.items()
            if not other.history_purged_at
        }
        supplied = pl.concat([NO_KEYS, *left.values()]).unique()
        with suppress(Refused):  # Children that it lacked are in none of its items, so all are looked at.
            if len(supplied) and not replaced_parents(self.undone, self.table.dataset):
                supplied = self._supplied_among(supplied, lacking_too=True)
        concerned = pl.concat([own, supplied]).implode()
        left = {other: keys.filter(keys.is_in(concerned)) for other, keys in left.items() if len(keys)}
        return {other: keys for other, keys in left.items() if len(keys)}

    def _supplied_among(self, keys: pl.Series, *, lacking_too: bool) -> pl.Series:
        hashes = keys.hash().sort()
        supplied = hashes.is_null()
        # Its Process may be gone from the Configuration. The records are left alone all the same.
        with suppress(Refused):
            for found in superseding([self.undone], self.target, hashes):
                if lacking_too or not found.scope:
                    supplied.scatter(found.items["index"], True)
        return keys.filter(supplied.gather(places_in(hashes, keys.hash())))

    def _tag_changes(self, request: Request) -> pl.DataFrame:
        rows = TagChange.objects.filter(dataset=self.table.dataset, request=request).order_by("pk")
        parts = (pl.read_parquet(bytes(data)) for data in rows.values_list("records", flat=True).iterator(20))
        changes = pl.concat([_NO_TAG_CHANGES, *parts]).group_by("key")
        return changes.agg(pl.col("before").first(), pl.col("after").last())

    def _undone(self, request: Request) -> Undone:
        retyped = {
            id for id, f in self.fields.items() if f.retyped_at and f.retyped_at > request.requested_at
        }
        if (own := request.pinned.get(RETYPE)) and (field := self.fields.get(str(own["field"]))):
            retyped -= {str(field.pk)} if field.type == own["was"] else set()
        undos = self.undos if request.pk in self.undone_before else ()
        return Undone(request.pk, tags.supplier_of(request), retyped, undos)

    def _in_scope(self, scope: Scope, state: Mapping[str, str]) -> bool:
        return self._value(scope.field, state) == scope.value

    def _is_replaced(self, later: LaterSupplies, request: int, state: Mapping[str, str]) -> bool:
        for (after, fields), parents in later.parents.items():
            parts = [self._value(field, state) for field in fields]
            if request in after and (parts[0] if len(parts) == 1 else to_json(parts)) in parents:
                return True
        return False

    def _value(self, field: str, state: Mapping[str, str]) -> str | None:
        """As it is spelt in a key."""
        if (text := state.get(id := self.ids.get(field, ""))) is None:
            return None
        type = FieldType(self.fields[id].type)
        return text if type == FieldType.TEXT else self._normalised(text, type)

    def _records(self, keys: pl.Series, later: LaterSupplies) -> Iterator[tuple[str, dict[str, Any], Record]]:
        """Each key, an item with the key's fields, and the record as it is now."""
        table, records = self.table, bare_records(self.table, keys)
        found, stored = table.fetch(records, table.columns, lock=False)
        texts = [values.to_text(column, table.columns[name].type) for name, column in stored.values.items()]
        columns = (stored.marks["_request"], stored.marks[tags.TAGS], *texts)
        current = dict(zip(keys[found], zip(*(c.to_list() for c in columns), strict=True), strict=True))
        key_texts = [values.to_text(part, table.columns[name].type) for name, part in records.values.items()]
        histories = self._histories(keys)
        for key, supplies, *parts in zip(keys, later.of(keys), *key_texts, strict=True):
            last_request, had, *row = current.get(key, (None, None))
            state = {id: t for id, t in zip(self.fields, row, strict=True) if t is not None} if row else None
            record = Record(state, tags.split(had), last_request, histories[key], supplies)
            yield key, dict(zip(table.key, parts, strict=True)), record

    def _histories(self, keys: pl.Series) -> dict[str, list[Step]]:
        given = sql.Rows(connection, keys.to_frame("key"), {"key": "text"})
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT t.key, t.request_id, t.earlier_request, t.deleted, t.before, t.earlier_tags"
                f" FROM {given.source} CROSS JOIN {Change._meta.db_table} t"
                f" WHERE t.dataset_id = %s AND {given.match(['key'])} ORDER BY t.id",
                [*given.parameters, self.table.dataset.pk],
            )
            histories = defaultdict(list)
            for key, request, earlier, deleted, before, earlier_tags in cursor.fetchall():
                before = {id: text for id, text in from_json(before).items() if id in self.fields}
                histories[key].append(Step(request, earlier, deleted, before, earlier_tags))
        return histories


def _retagged(keys: pl.Series, changes: pl.DataFrame, first: str, last: str) -> dict[str, Retagged | None]:
    """A Request's keys in this range, each with its change of tags if it has one."""
    found: dict[str, Retagged | None] = dict.fromkeys(keys.filter((keys >= first) & (keys <= last)))
    for key, before, after in changes.filter(
        pl.col("key").is_between(pl.lit(first), pl.lit(last))
    ).iter_rows():
        if key in found:
            found[key] = Retagged(tags.split(before), tags.split(after))
    return found


def _normalised(text: str, type: FieldType) -> str:
    return values.normalised(values.from_text(pl.Series([text]), type), type)[0]
