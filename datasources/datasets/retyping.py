"""Giving a field another type. Every stored value must convert, and must convert back unless it is forced."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from django.conf import settings
from django.utils import timezone

from datasources.datasets import ddl
from datasources.datasets.records import Page, bare_records, pages
from datasources.datasets.table import DatasetTable, fresh_digests, sql_type
from datasources.loader.comparing import differs
from datasources.models import Dataset, Field
from edl import values
from edl.data.findings import Findings
from edl.data.types import Input
from edl.engine.stages import announce_end
from edl.engine.submission import submit
from edl.errors import Refused
from edl.models import Process, Request
from edl.processor import Processor
from edl.registry import register
from edl.states import Stage, Status
from edl.values import Convention, FieldType, Parsed, Survey

_NAMED = 10
_DRAFT = "_retyped"
#: In a forced retype's `Request.pinned`: the id of the `field`, and the type that it `was`.
RETYPE = "retype"


class Irreversible(Refused):
    """The values convert, but some would lose their spelling or digits."""


@register("retype-field")
class Retype(Processor):
    """Its Requests are the authors of a forced retype's history. The retype itself is done by then."""

    label = "Retype a field"
    selectable = False

    def accept(self, data: Any) -> Any:
        self.require_pinned(RETYPE)
        return data

    @property
    def target(self) -> str:
        return Dataset(pk=self.request.pinned["dataset"]).target

    def unwrap(self, source: Input) -> Any:
        raise Refused("A retype cannot be processed again. Change the field's type on the dataset's page.")


@dataclass
class _Examples:
    count: int = 0
    named: list[str] = field(default_factory=list)

    def add(self, page: Page, text: pl.Series, remarks: pl.Series) -> None:
        rows = pl.DataFrame({"key": page.keys, "text": text.str.slice(0, 60), "remark": remarks})
        rows = rows.drop_nulls("remark")
        self.count += rows.height
        self.named += [f'{key}: "{was}" {remark}' for key, was, remark in rows.head(_NAMED).rows()]

    def __str__(self) -> str:
        return f"{self.count:,} of its records. {' '.join(self.named[:_NAMED])}"


def retype(dataset: Dataset, field: Field, type: FieldType, *, force: bool = False, by: str = "") -> None:
    """Convert the field's column, inside a transaction that is rolled back if this raises."""
    old, new, name = DatasetTable(dataset, heeds_locks=False), DatasetTable(dataset), field.name
    was, fields = FieldType(field.type), [*old.key, *old.fields_to_fetch([name])]
    new.columns[name] = replace(new.columns[name], type=type)
    if field.column:
        ddl.add_column(dataset.table, Field(column=_DRAFT, type=type))
        new.columns[name] = replace(new.columns[name], name=_DRAFT)
        new.sql_types[_DRAFT] = sql_type(type)

    survey = Survey(Convention(time_zone=settings.TIME_ZONE))
    for page in pages(old, fields):
        survey.add(name, type, *_cells(page.values[name], was))
    convention = Convention(**survey.decide().get(name, {"time_zone": settings.TIME_ZONE}))

    unreadable, altered = _Examples(), _Examples()
    for page in pages(old, fields):
        text, kinds = _cells(page.values[name], was)
        parsed = values.parse(text, kinds, type, convention)
        if parsed.causes is not None:
            unreadable.add(page, text, parsed.causes)
        if unreadable.count:
            continue
        if (lossy := differs(_converted_back(parsed, type, was), page.values[name], was)).any():
            becomes = values.to_text(parsed.values, type).str.slice(0, 60).fill_null("nothing")
            altered.add(page, text, ("would become " + becomes + ".").set(~lossy, None))
            if force:
                old.request = old.request or _submit_author(dataset, field, by).pk
                _keep_history(old, name, page.keys.filter(lossy))
        if force or not altered.count:
            converted = new.pack(page.values | {name: parsed.values})
            new.write(converted.with_columns(_digest=fresh_digests(len(page))))
    if unreadable.count:
        raise Refused(f'The field "{name}" cannot become {type}, because of {unreadable}')
    if altered.count and not force:
        raise Irreversible(f'Making "{name}" {type} cannot be reversed exactly for {altered}')
    if old.request:
        _end(old.request, altered.count, f'"{name}" was {was}, and is now {type}. That changed {altered}')
    if field.column:
        ddl.replace_column(dataset.table, field, _DRAFT, type)


def _cells(column: pl.Series, type: FieldType) -> tuple[pl.Series, pl.Series | None]:
    kinds = pl.Series([values.KIND_OF[type].value], dtype=pl.UInt8).new_from_index(0, len(column))
    return values.to_text(column, type), None if type == FieldType.TEXT else kinds


def _converted_back(parsed: Parsed, type: FieldType, was: FieldType) -> pl.Series:
    canonical = Convention(decimal_mark=".", time_zone=settings.TIME_ZONE)
    return values.parse(*_cells(parsed.values, type), was, canonical).values


def _keep_history(table: DatasetTable, name: str, keys: pl.Series) -> None:
    """Clear the old column as any update does, so that history and streams hear of it."""
    records = bare_records(table, keys)
    _, stored = table.fetch(records, table.fields_to_fetch([name]))
    records.values[name] = stored.values[name].clear(len(keys))
    table.update(records, stored, {name: keys.is_not_null()})


def _submit_author(dataset: Dataset, field: Field, by: str) -> Request:
    organization = dataset.organization
    process = Process.objects.generate(
        f"retype.{dataset.key}"[:120],
        organization,
        Retype.search_key,
        name=f"{Retype.label} of {dataset}"[:200],
        has_input=False,
    )
    pinned = {RETYPE: {"field": field.pk, "was": field.type}, "dataset": dataset.pk, "datasets": [dataset.pk]}
    return submit(process, organization=organization, submitted_by=by, pinned=pinned, wake=False)


def _end(request: int, changed: int, response: str) -> None:
    """No worker has seen the Request, since the transaction that made it is still open."""
    Request.objects.filter(pk=request).update(
        status=Status.SUCCESS,
        stage=Stage.DONE,
        started_at=(now := timezone.now()),
        executed_at=now,
        reading=Findings().as_dict(),
        read=changed,
        updated=changed,
        response=response,
    )
    announce_end(Request.objects.get(pk=request))


def require_earlier_type(request: Request) -> None:
    """The undo of a retype restores values, which only the field's earlier type can hold."""
    retyped = request.pinned.get(RETYPE)
    if retyped and (field := Field.objects.filter(pk=retyped["field"]).exclude(type=retyped["was"]).first()):
        raise Refused(
            f'{request} retyped "{field}". Make the field {retyped["was"]} again, and then undo it.'
        )
