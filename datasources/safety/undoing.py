"""Undo: a Request that takes back another's creates, updates and removals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import polars as pl
from django.db import connection
from django.db.models import Q

from datasources.datasets import tags
from datasources.datasets.records import bare_records
from datasources.datasets.scanning import steps
from datasources.models import Change, Dataset
from datasources.safety.corrections import Correction
from datasources.safety.rewinding import Step, rewind
from edl import sql, values
from edl.data.batches import Batch
from edl.data.cells import from_json
from edl.data.names import quoted
from edl.data.outcomes import Fate, Outcome
from edl.data.types import Input
from edl.engine.deliveries import results_of
from edl.engine.submission import submit
from edl.engine.superseding import supplied_by
from edl.errors import Refused, Unavailable
from edl.models import Request, Result
from edl.processor import processor_for
from edl.registry import register
from edl.states import Stage
from edl.values import FieldType

#: The two fields of an item that are not the record's.
ACTION, TAGS = "(undo)", "(tags)"
RESTORE, DELETE, LEAVE = "restore", "delete", "changed since"
_STEP = 10_000


def undo(request: Request, *, dry_run: bool = False, by: str = "", wake: bool = True) -> list[Request]:
    """Submit an undo for each dataset that the Request changed. A dry run shows what it would do."""
    _require_history(request)
    if request.stage != Stage.DONE:
        raise Refused(f"{request} has not ended. Wait for it, or cancel it first.")
    if not (datasets := changed_datasets(request)):
        raise Refused(f"{request} has changed no dataset, so there is nothing to undo.")
    return [
        submit(
            Undo.process_for(dataset),
            organization=dataset.organization,
            name=f"Undo of {request}",
            submitted_by=by,
            origin=f"undo:{request.pk}",
            pinned={Undo.verb: request.pk},
            dry_run=dry_run,
            wake=wake,
        )
        for dataset in datasets
    ]


def changed_datasets(request: Request) -> list[Dataset]:
    counted = request.created + request.updated + request.deleted + request.removed
    # One that came back may have started over, and its counts with it.
    if request.dry_run or not (counted or request.came_back):
        return []
    return list(Dataset.objects.filter(pk__in=request.pinned.get("datasets", ())).exclude(table=""))


def left_alone(request: Request) -> Iterator[str]:
    """The keys of the records that this undo leaves alone. Any other Request has none."""
    if Undo.verb in request.pinned:
        yield from _left(results_of(Result.objects.filter(request=request)))


def _left(notes: Iterable[dict[str, Any]]) -> Iterator[str]:
    return (change["key"] for note in notes for change in note["changes"] if change["action"] == "leave")


def _require_history(request: Request | None) -> None:
    if request is None or request.history_purged_at:
        raise Refused(f"The history of {request or 'the Request'} has been purged, so it cannot be undone.")


@register("undo")
class Undo(Correction):
    label, verb, has_input = "Undo in", "undo", False
    applies_edits = False  # What it restores is a stored value, whatever that looks like.

    @cached_property
    def undone(self) -> int:
        return self.request.pinned[self.verb]

    def unwrap(self, source: Input) -> Iterator[dict[str, Any]]:
        # It holds its place in the queue meanwhile, so what it finds now still stands when it is applied.
        if first := self.request.ahead():
            raise Unavailable(f"Request {first} came first, and may change the same records.")
        keys = self._keys()
        for start in range(0, len(keys), _STEP):
            yield from self._items(keys.slice(start, _STEP))
        _require_history(Request.objects.filter(pk=self.undone).first())

    def regroup(self, batches: Iterator[Batch], size: int) -> Iterator[Batch]:
        for batch in batches:
            yield replace(batch, data=batch.data.with_columns(delete=batch.text(ACTION) == DELETE))

    def stage(self, batch: Batch) -> Any:
        return batch, super().stage(batch.filter(batch.text(ACTION) != LEAVE))

    def process_batch(self, batch: Any) -> Outcome:
        items, staged = batch
        outcome, keys = super().process_batch(staged), self.shape.keys(items)
        left = items.text(ACTION) == LEAVE
        outcome.mark(Fate.SKIPPED, items.positions.filter(left))
        pairs = zip(items.positions.filter(left), keys.filter(left), strict=True)
        changes = [{"action": "leave", "position": at, "key": key, "fields": {}} for at, key in pairs]
        outcome.results += [{"fields": {}, "changes": changes}] if changes else []
        if not self.request.dry_run and (tagged := items.text(TAGS).is_not_null()).any():
            earlier = zip(keys.filter(tagged), items.text(TAGS).filter(tagged), strict=True)
            self.change_tags(keys.filter(tagged), {key: partial(_retagged, had) for key, had in earlier})
        return outcome

    def remark(self, results: Iterator[Any]) -> str:
        left = list(_left(results))
        return f"Left alone, having changed since: {quoted(left)}." if left else ""

    def _keys(self) -> pl.Series:
        """Of the records that the Request changed, or made, whether or not others have changed them since."""
        table, changes = self.table, Change.objects.filter(dataset=self.dataset).values_list("key", flat=True)
        touched = Q(request=self.undone) | Q(earlier_request=self.undone)
        found, untraced = [pl.Series(list(changes.filter(touched)), dtype=pl.String)], []
        where = "(t._request = %s OR t._request IS NULL)"
        for rows in steps(table, {"request": "t._request"}, where, [self.undone]):
            keys, traced = table.key_texts(table.unpack(rows, table.key)), rows["request"].is_not_null()
            found.append(keys.filter(traced))
            untraced.append(keys.filter(~traced))
        return pl.concat([*found, *self._supplied_among(pl.concat(untraced))]).unique().sort()

    def _supplied_among(self, untraced: pl.Series) -> Iterator[pl.Series]:
        """A row that was changed by SQL has lost its Request, so only the Lines say who may have made it."""
        undone = Request.objects.get(pk=self.undone)
        if len(untraced) and undone.created and undone.target and undone.target.name == self.target:
            # Its Process may be gone from the Configuration. The rows are left alone all the same.
            with suppress(Refused):
                for _, keys in supplied_by(processor_for(undone)):
                    yield keys.filter(keys.is_in(untraced.implode()))

    def _items(self, keys: pl.Series) -> Iterator[dict[str, Any]]:
        table, records = self.table, bare_records(self.table, keys)
        fields = {str(field.pk): field for field in table.fields.values()}
        found, stored = table.fetch(records, table.columns, lock=False)
        texts = [values.to_text(column, table.columns[name].type) for name, column in stored.values.items()]
        rows = zip(
            *(column.to_list() for column in (stored.marks["_request"], stored.marks[tags.TAGS], *texts)),
            strict=True,
        )
        current = dict(zip(keys[found], rows, strict=True))
        key_texts = [values.to_text(part, table.columns[name].type) for name, part in records.values.items()]
        histories = self._histories(keys, set(fields))
        for key, *parts in zip(keys, *key_texts, strict=True):
            last_request, had, *row = current.get(key, (None, None))
            now = (
                {id: text for id, text in zip(fields, row, strict=True) if text is not None} if row else None
            )
            way = rewind(self.undone, histories[key], now, last_request)
            item: dict[str, Any] = dict(zip(table.key, parts, strict=True))
            if way is None or not self._retyped.isdisjoint(way.values or ()):
                yield item | {ACTION: LEAVE}
            elif way.values is None:
                yield item | {ACTION: DELETE}
            else:
                for id, text in way.values.items():
                    is_json = fields[id].type == FieldType.JSON
                    item[fields[id].name] = from_json(text) if is_json and text is not None else text
                earlier = (way.tags or "").split()
                # Only a record that comes back gets its earlier locks. They may have been taken off since.
                earlier = earlier if now is None else [tag for tag in earlier if not tags.is_lock(tag)]
                yield item | {ACTION: RESTORE} | ({} if way.tags == had else {TAGS: tags.spelt(earlier)})

    @cached_property
    def _retyped(self) -> set[str]:
        """History holds a value as text of the type that the field had then."""
        changed_at = Request.objects.get(pk=self.undone).requested_at
        return {str(f.pk) for f in self.table.fields.values() if f.retyped_at and f.retyped_at > changed_at}

    def _histories(self, keys: pl.Series, fields: set[str]) -> dict[str, list[Step]]:
        given = sql.Rows(connection, keys.to_frame("key"), {"key": "text"})
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT t.key, t.request_id, t.earlier_request, t.deleted, t.before, t.earlier_tags"
                f" FROM {given.source} CROSS JOIN {Change._meta.db_table} t"
                f" WHERE t.dataset_id = %s AND {given.match(['key'])} ORDER BY t.id",
                [*given.parameters, self.dataset.pk],
            )
            histories = defaultdict(list)
            for key, request, earlier, deleted, before, earlier_tags in cursor.fetchall():
                before = {id: text for id, text in from_json(before).items() if id in fields}
                histories[key].append(Step(request, earlier, deleted, before, earlier_tags))
        return histories


def _retagged(earlier: str, now: set[str]) -> set[str]:
    """Suppliers and locks that have come since stay."""
    return set(earlier.split()) | {tag for tag in now if not tags.is_mark(tag)}
