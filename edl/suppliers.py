"""What Loadbay remembers of each supplier's inputs. Every way in reads it, and guards compare with it.

`remembered` has an entry for each column, under its folded name: `decimal_mark`, `date_order`, `currency`,
and the `dialect` of the file that showed them. The entry `WHOLE_INPUT` has `charset`, `separator`,
`ends_with_line_break`, `catalogues` (see `edl.data.catalogues`), and `columns`: the different sets of columns
that have come, the latest first.

A supplier learns from a Request when that begins to be applied, and so never from a dry run, a held Request
or a file that could not be read.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import QuerySet

from edl.data import catalogues
from edl.data.names import folded
from edl.data.returns import RETURNED
from edl.data.types import NO_LAST_LINE_BREAK, WHOLE_INPUT, dialect_of
from edl.errors import Held, Hold
from edl.models import Organization, Process, Request, Supplier
from edl.models.suppliers import is_source, supplier_key
from edl.registry import register
from edl.validations import Validation

Remembered = dict[str, dict[str, Any]]

_COLUMN_SETS = 8


def remembered_for(organization: Organization | int, process: Process | int, origin: str = "") -> Remembered:
    key = supplier_key(process if isinstance(process, int) else process.pk, origin)
    row = Supplier.objects.filter(organization=organization, key=key)
    return next(iter(row.values_list("remembered", flat=True)), {})


def column_sets(remembered: Remembered) -> list[list[str]]:
    return remembered.get(WHOLE_INPUT, {}).get("columns", [])


def columns_of(request: Request) -> list[str]:
    return [*request.reading["fields"], *request.reading.get("members", ())]


def recall(request: Request) -> None:
    """Give the Request what its supplier has shown by now.

    One that has begun or been held keeps what it had, so that a retry or a release reads it in the same way.
    """
    if request.process.has_input and request.started_at is None and not request.report.get("holds"):
        request.remembered = remembered_for(request.organization_id, request.process_id, request.origin)


def learn(request: Request) -> None:
    """Called in the transaction that begins the Request's first turn."""
    if request.dry_run or not request.process.has_input or RETURNED in request.reading["used"]:
        return
    if not request.came_back and _with_input(request.remembered, request) == request.remembered:
        return
    supplier, _ = Supplier.objects.select_for_update(no_key=True).get_or_create(**_identity(request))
    learnt = _with_input(supplier.remembered, request)
    if request.came_back and later_requests(request).exists():
        learnt = _filling_gaps(supplier.remembered, learnt)
    supplier.remembered = learnt
    supplier.save(update_fields=["remembered"])


def forget(request: Request) -> None:
    """Go back to what the supplier had shown before this Request."""
    Supplier.objects.filter(**_identity(request)).update(remembered=request.remembered)


def later_requests(request: Request) -> QuerySet[Request]:
    """The same supplier's Requests that arrived after this one and have begun."""
    later = Request.objects.filter(organization=request.organization_id, pk__gt=request.pk, dry_run=False)
    if is_source(request.origin):
        return later.filter(origin=request.origin).exclude(started_at=None)
    return (
        later.filter(process=request.process_id)
        .exclude(origin__startswith="source:")
        .exclude(started_at=None)
    )


@register("cut-off")
class CutOff(Validation):
    """A CSV file that is cut inside its last cell is well formed. Only the supplier's habit gives it away."""

    def on_start(self, request: Request) -> None:
        used, usual = request.reading["used"], request.remembered.get(WHOLE_INPUT, {})
        suspect = NO_LAST_LINE_BREAK in used and RETURNED not in used and usual.get("ends_with_line_break")
        if suspect and request.started_at is None:
            reason = (
                "The file does not end with a line break, as this supplier's files always have."
                " It may be cut off."
            )
            raise Held([Hold("cut-off", reason, [f'Its last cell is "{used[NO_LAST_LINE_BREAK]}".'])])


@register("update-sequence")
class UpdateSequence(Validation):
    """A catalogue's updates are numbered, so one that is missing or old can be seen."""

    def on_start(self, request: Request) -> None:
        reason = catalogues.out_of_sequence(request.remembered.get(WHOLE_INPUT, {}), request.reading["used"])
        if reason and request.started_at is None:
            raise Held([Hold("update-sequence", reason, [])])


def _identity(request: Request) -> dict[str, Any]:
    return {
        "organization_id": request.organization_id,
        "key": supplier_key(request.process_id, request.origin),
    }


def _with_input(remembered: Remembered, request: Request) -> Remembered:
    reading, learnt = request.reading, dict(remembered)
    for field, convention in reading["conventions"].items():
        known = remembered.get(folded(field), {})
        if column := _column(known, convention, dialect_of(reading["used"]), bool(request.released_by)):
            learnt[folded(field)] = column
    if whole := _whole_input(remembered.get(WHOLE_INPUT, {}), request):
        learnt[WHOLE_INPUT] = whole
    return learnt


def _column(
    known: Mapping[str, Any], shown: Mapping[str, Any], dialect: str, released: bool
) -> dict[str, Any]:
    column = dict(known)
    if spelling := {name: shown[name] for name in ("decimal_mark", "date_order") if name in shown}:
        column |= spelling | {"dialect": dialect}
    # A feed too small for the guard to look at must not teach it another currency.
    if "currency" in shown and (released or "currency" not in known):
        column["currency"] = shown["currency"]
    return column


def _whole_input(known: Mapping[str, Any], request: Request) -> dict[str, Any]:
    used, whole = request.reading["used"], dict(known)
    # Unicode is always recognised, and plain ASCII passes for it, so that says nothing of later files.
    if used.get("charset") and not used["charset"].lower().startswith("utf"):
        whole["charset"] = used["charset"]
    if used.get("separator"):
        whole["separator"] = used["separator"]
        whole["ends_with_line_break"] = (
            known.get("ends_with_line_break", True) and NO_LAST_LINE_BREAK not in used
        )
    if request.read and request.reading["fields"]:
        sets = known.get("columns", [])
        whole["columns"] = _with_columns(sets, columns_of(request))
        if sets and not request.reading["whole"]:  # An update leaves the last whole input's in front.
            whole["columns"] = _with_columns(whole["columns"], sets[0])
    return whole | catalogues.learnt(known, used)


def _with_columns(known: Sequence[list[str]], columns: list[str]) -> list[list[str]]:
    """Past the limit the oldest set goes, but first any that is only a part of another."""
    by_names: dict[frozenset[str], list[str]] = {}
    for each in (columns, *known):
        by_names.setdefault(frozenset(map(folded, each)), each)
    if len(by_names) > _COLUMN_SETS:
        older = list(by_names)[1:]
        parts = [names for names in older if any(names < other for other in by_names)]
        del by_names[(parts or older)[-1]]
    return list(by_names.values())


def _filling_gaps(newer: Remembered, older: Remembered) -> Remembered:
    """An older Request that is applied late overrules nothing, though its columns count as known."""
    merged = {name: entry | newer.get(name, {}) for name, entry in older.items()}
    if (latest := column_sets(newer)) and column_sets(older):
        merged[WHOLE_INPUT]["columns"] = _with_columns(column_sets(older), latest[0])
    if older.get(WHOLE_INPUT, {}).get("ends_with_line_break") is False:
        merged[WHOLE_INPUT]["ends_with_line_break"] = False
    return merged
