"""An older item must not bring back a record that a newer full feed has lacked."""

from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from datasources.datasets.tags import supplier_of
from datasources.models import Change
from datasources.safety.feeds import NO_KEYS, Feed
from edl import values
from edl.data.cells import to_json
from edl.data.hashes import places_in
from edl.data.outcomes import Outcome
from edl.data.supplies import EVERYTHING, Scope
from edl.engine.repeated_rejects import same_process
from edl.engine.superseding import store_marks
from edl.engine.turns import place_in
from edl.errors import Refused
from edl.models import Line, Request
from edl.processor import processor_for
from edl.states import OPEN, Status

_ITEM = ["key", "position"]


def in_scope(feed: Feed, newer: Request, scope: Scope, items: pl.DataFrame) -> pl.Series:
    """As `Processor.in_scope`. An item's own value of the field decides, or else the record's did."""
    if not scope.field:
        return pl.repeat(scope.supplier == feed.supplier, items.height, eager=True)
    # A removal has no item, and so no position.
    removals = Change.objects.filter(dataset=feed.table.dataset, request=newer, position=0)
    removed = pl.Series(list(removals.values_list("key", flat=True)), dtype=pl.String).hash()
    known = items.join(_own_values(feed, scope), on=_ITEM, how="left", maintain_order="left")
    inside = pl.when(~pl.col("moved")).then("inside")
    return known.select(inside.fill_null(pl.col("key").is_in(removed.implode()))).to_series()


def _own_values(feed: Feed, scope: Scope) -> pl.DataFrame:
    """For each open item with a readable value of the scope's field, whether that is the scope's value."""
    found = [pl.DataFrame(schema={"key": NO_KEYS.hash().dtype, "position": pl.Int64, "inside": pl.Boolean})]
    for batch in feed.open_batches() if scope.field in feed.table.columns else ():
        shape, items = feed.meant(batch, [*feed.table.key, scope.field]) or feed.arriving(batch, Outcome())
        value = values.normalised(
            shape.parse(items, scope.field, outcome := Outcome()), shape.type(scope.field)
        )
        columns = {
            "key": shape.keys(items).hash(),
            "position": items.positions,
            "inside": value.eq_missing(scope.value),
        }
        found.append(pl.DataFrame(columns).filter(items.has(scope.field) & outcome.accepts(items.positions)))
    return pl.concat(found).unique(_ITEM, keep="last")


def withdraw_errors(feed: Feed, scope: Scope, named: pl.Series) -> None:
    """Tell older rejected items at once, since they may wait for longer than this feed's Lines are kept."""
    target = feed.table.dataset.target
    place = place_in(feed.request, target)
    errors = Line.objects.filter(
        target=place.target_id, key__isnull=False, status__in=OPEN, request__arrival__lt=place.arrival
    )
    rows = errors.values_list("pk", "request", "key", "position", "superseded")
    schema = {
        "id": pl.Int64,
        "request": pl.Int64,
        "key": pl.String,
        "position": pl.Int64,
        "moved": pl.Boolean,
    }
    found = pl.DataFrame([(*row, scope.field in (had or ())) for *row, had in rows], schema, orient="row")
    found = found.with_columns(pl.col("key").hash())
    lacking = found.filter(places_in(named, found["key"]).is_null()).partition_by("request", as_dict=True)
    for older in Request.objects.filter(pk__in=[pk for (pk,) in lacking]).select_related("process"):
        items = lacking[older.pk,]
        if scope.field:
            with suppress(Refused):  # Its Process is no longer configured, and so it cannot be retried.
                _withdraw(items.filter(processor_for(older).in_scope(target, feed.request, scope, items)))
        elif supplier_of(older) == scope.supplier:
            _withdraw(items)


def withdraw_keyless_errors(request: Request, feeds: Sequence[Feed]) -> None:
    """A full feed has every row of its supplier, and so also those of earlier inputs that no key finds."""
    if request.dry_run or not feeds or not all(feed.is_full for feed in feeds):
        return
    older = Request.objects.filter(
        same_process(request), target=request.target_id, status=Status.ERROR, arrival__lt=request.arrival
    )
    fields = set(request.reading["fields"])
    replaced = [
        other.pk
        for other in older.filter(rejected__gt=0).only("origin", "process", "reading")
        if supplier_of(other) == supplier_of(request) and fields.issuperset(other.reading.get("fields", ()))
    ]
    if replaced and not request.lines.filter(single=False, status=Status.ERROR).exists():
        errors = Line.objects.filter(request__in=replaced, single=True, status=Status.ERROR, key=None)
        _withdraw(pl.DataFrame({"id": list(errors.values_list("pk", flat=True))}, {"id": pl.Int64}))


def _withdraw(errors: pl.DataFrame) -> None:
    store_marks(errors.select("id").with_columns(superseded=pl.lit(to_json([EVERYTHING]))))
