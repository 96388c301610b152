"""Editing a record by hand, and locking fields against feeds."""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any

import polars as pl

from datasources.datasets import tags
from datasources.datasets.records import bare_records, page_of
from datasources.datasets.table import DatasetTable
from datasources.loader.loader import Staged
from datasources.models import Dataset, Field
from datasources.safety.corrections import Correction
from edl.data.cells import from_json
from edl.data.names import quoted
from edl.data.outcomes import Outcome
from edl.engine.inline import add_request
from edl.engine.steering import discard_request
from edl.errors import NotFound, Refused
from edl.models import Request
from edl.registry import register
from edl.states import Status
from edl.values import FieldType


@register("edit-record")
class Edit(Correction):
    label, verb, synchronous = "Edit a record of", "edit", True
    #: A load that came first may delete the record, and an edit must not bring back a part of it.
    mode = "update-only"

    def process_batch(self, batch: Staged) -> Outcome:
        outcome, edit = super().process_batch(batch), self.request.pinned[self.verb]
        if edit["lock"] or edit["unlock"]:
            self.change_tags(pl.Series([edit["key"]]), {edit["key"]: self._relocked})
        return outcome

    def _relocked(self, had: set[str]) -> set[str]:
        """The Request notes the locks that really changed, which is all that the trail has of them."""
        edit = self.request.pinned[self.verb]
        edit["locked"] = [id for id in edit["lock"] if tags.lock_on(id) not in had]
        edit["unlocked"] = [id for id in edit["unlock"] if tags.lock_on(id) in had]
        Request.objects.filter(pk=self.request.pk).update(pinned=self.request.pinned)
        return had ^ set(map(tags.lock_on, edit["locked"] + edit["unlocked"]))


def lock_origin(dataset: Dataset, key: str) -> str:
    """The origin of the edits that lock or unlock fields of this record, by which an index finds them."""
    return f"lock:{dataset.pk}:{hashlib.sha256(key.encode()).hexdigest()}"


def edit_record(
    dataset: Dataset,
    key: str,
    changes: Mapping[str, Any],
    *,
    lock: Collection[str] = (),
    unlock: Collection[str] = (),
    by: str = "",
) -> Request:
    """Set fields of the record with this key. Values are read as a feed's are; a bad one changes nothing."""
    table = DatasetTable(dataset)
    if unknown := [
        name for name in (*changes, *lock, *unlock) if name not in table.fields or name in table.key
    ]:
        raise Refused(f"{quoted(unknown)} cannot be edited: it is no field of the dataset, or is in its key.")
    if not (changes or lock or unlock) or set(lock) & set(unlock):
        raise Refused("Name a field to set, to lock or to unlock. One cannot be both locked and unlocked.")
    if not len(found := page_of(table, 1, key=key, fields=[])):
        raise NotFound(f'The dataset "{dataset.key}" has no record "{key}".')
    ids = {
        name: [table.fields[field].pk for field in fields]
        for name, fields in (("lock", lock), ("unlock", unlock))
    }
    # A field that has had no value takes its type from the next file, which the typed text may not fit.
    given = [name for name, value in changes.items() if value is not None]
    dataset.fields.filter(name__in=given, typed=Field.Typed.OPEN).update(typed=Field.Typed.INFERRED)
    return add_request(
        Edit.process_for(dataset),
        [found.dicts()[0] | dict(changes)],
        organization=dataset.organization,
        name="Edit by hand",
        submitted_by=by,
        origin=lock_origin(dataset, found.keys[0]) if lock or unlock else "",
        pinned={Edit.verb: {"key": found.keys[0], **ids}},
    )


def edit_or_refuse(dataset: Dataset, key: str, changes: Mapping[str, Any], **options: Any) -> Request:
    """For someone who waits for the answer. A bad value is refused, and leaves no open error behind."""
    request = edit_record(dataset, key, changes, **options)
    if request.status == Status.ERROR:
        discard_request(request)
        raise Refused(request.response.removeprefix("Item 1, "))
    return request


def typed_in(dataset: Dataset, texts: Mapping[str, str]) -> dict[str, Any]:
    """What someone means by these texts: null by an empty one, and JSON in a field of that type."""
    changes: dict[str, Any] = {name: text or None for name, text in texts.items()}
    for field in dataset.fields.filter(name__in=list(texts), type=FieldType.JSON):
        try:
            changes[field.name] = from_json(texts[field.name] or "null")
        except (ValueError, RecursionError) as error:
            raise Refused(f"{field.name}: This is not JSON. Put a text in double quotes.") from error
    return changes


def locked_fields(table: DatasetTable, key: str) -> list[str]:
    _, stored = table.fetch(bare_records(table, pl.Series([key])), [], lock=False)
    held = stored.marks[tags.TAGS]
    return [name for name, field in table.fields.items() if tags.has(held, tags.lock_on(field.pk)).any()]
