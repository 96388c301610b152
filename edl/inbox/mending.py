"""Changing the values of rejected items. The item as it arrived is kept beside the changed one."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import polars as pl
from django.db import connection
from django.db.models import F, QuerySet

from edl import sql
from edl.data.batches import Batch
from edl.data.cells import TO_VALUE, Kind, to_cell
from edl.data.edits import mended_text
from edl.data.names import quoted
from edl.engine.error_lines import items_of
from edl.engine.superseding import require_newer_lines
from edl.errors import Refused
from edl.models import Line, Request
from edl.processor import Processor, processor_for

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_TYPES = {"id": "bigint", "item": "text", "key": "text", "rekeyed": "boolean", "superseded": "jsonb"}


def mender_for(request: Request) -> Processor:
    if not (processor := processor_for(request)).mendable:
        raise Refused(f"The items of {request} are made by Loadbay. Mend the cause, and retry them.")
    return processor


def set_values(locked: Request, line: Line, values: Mapping[str, str]) -> dict[str, list[str | None]]:
    """Change one item, and return the old and new text of each field that has changed. Empty is null."""
    processor, lines = mender_for(locked), Line.objects.filter(pk=line.pk)
    ids, batch, _ = items_of(lines)
    known = dict.fromkeys((*batch.fields, *processor.shape.findings.fields))
    if unknown := [field for field in values if field not in known]:
        raise Refused(f"The item has no field {quoted(unknown)}. Its fields are: {quoted(known)}.")
    values = {field: mended_text(batch.text(field)[0], text) for field, text in values.items()}
    changes = {
        field: [batch.text(field)[0], text or None]
        for field, text in values.items()
        if (batch.text(field)[0] or "") != text
    }
    if changes:
        changed = _with_values(processor, batch, {field: values[field] for field in changes})
        # Whoever saw the whole row, and changed it, has answered the reader's doubt about it.
        cleared = changed.data.with_columns(problem=pl.lit(None, pl.String))
        _store(processor, ids, batch, replace(changed, data=cleared))
    return changes


def replace_value(locked: Request, lines: QuerySet, field: str, old: str, new: str) -> tuple[str, list[int]]:
    """Change the items that have the old value. Return the input's name for the field, and their Lines."""
    processor = mender_for(locked)
    ids, batch, _ = items_of(lines)
    if ids.is_empty() or (column := processor.input_field(field)) is None:
        return field, []
    same = batch.text(column).fill_null("") == old
    ids, batch = ids.filter(same), batch.filter(same)
    if len(ids):
        _store(processor, ids, batch, _with_values(processor, batch, {column: new}))
    return column, ids.to_list()


def _with_values(processor: Processor, batch: Batch, values: Mapping[str, str]) -> Batch:
    text = {field: batch.text(field) for field in batch.fields}
    kinds: dict[str, pl.Series | Kind | None] = {field: batch.kinds(field) for field in batch.fields}
    for field, value in values.items():
        had = {Kind(kind) for kind in batch.every_kind(field).unique()}
        if field not in processor.shape.to_survey() and Kind.JSON not in had:
            had |= processor.shape.kinds(field) - {Kind.JSON}
        text[field] = pl.Series([value or None] * len(batch), dtype=pl.String)
        kinds[field] = _kind_of(field, value, had)
    return Batch.of_columns(
        text, batch.positions, kinds=kinds, deletes=batch.deletes, problems=batch.problems
    )


def _kind_of(field: str, text: str, kinds: set[Kind]) -> Kind:
    """Typed text is of a kind that the field came with, if it is spelt as that kind is."""
    if not text:
        return Kind.TEXT
    if kinds == {Kind.JSON}:
        try:
            TO_VALUE[Kind.JSON](text)
        except (ValueError, RecursionError) as error:
            raise Refused(f"{field}: This is not valid JSON ({error}).") from None
        return Kind.JSON
    if kinds & {Kind.INTEGER, Kind.DECIMAL} and _NUMBER.fullmatch(text):
        return Kind.DECIMAL if "." in text else Kind.INTEGER
    for kind in sorted(kinds & {Kind.BOOLEAN, Kind.DATE, Kind.DATETIME}):
        with suppress(ValueError):
            if to_cell(TO_VALUE[kind](text))[0] == text:
                return kind
    return Kind.TEXT


def _store(processor: Processor, ids: pl.Series, before: Batch, after: Batch) -> None:
    shape = processor.shape
    if rule := processor.deletion_rule:
        after = rule(shape, after)
    Line.objects.filter(pk__in=ids.to_list(), original="").update(original=F("item"))
    rows = pl.DataFrame({"id": ids, "item": after.to_documents()})
    sql.update(connection, "edl_line", rows, _TYPES, ["id"])
    if shape.key:
        keys = shape.keys(shape.view(after))
        moved = rows.select("id", key=keys).filter(keys.ne_missing(shape.keys(shape.view(before))))
        if moved.height:
            # What was superseded is of another record. The retry asks the newer Lines about this one.
            require_newer_lines(processor.request)
            moved = moved.with_columns(
                rekeyed=processor.request.target_id is not None, superseded=pl.lit("[]")
            )
            sql.update(connection, "edl_line", moved, _TYPES, ["id"])
