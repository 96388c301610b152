"""Saying in a sentence or two how a Request went, or what it waits for."""

from collections.abc import Sequence

from django.db.models import (
    BigIntegerField,
    Case,
    Exists,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
    Value,
    When,
)
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce, Concat, Now

from edl.data.findings import Findings
from edl.data.names import quoted
from edl.data.sheets import other_sheets
from edl.data.single_cells import single_cells
from edl.engine import readiness
from edl.models import Line, Request
from edl.models.requests import in_queue, one_ahead
from edl.processor import processor_for
from edl.states import Stage, Status


def items(number: int) -> str:
    return "1 item was" if number == 1 else f"{number:,} items were"


def summary(request: Request, failures: Sequence[str] = ()) -> str:
    if request.rejected:
        sentences = [f"{items(request.rejected)} rejected."]
    else:
        fates = ", ".join(f"{n:,} {fate}" for fate, n in request.counts.items() if n and fate != "read")
        sentences = [f"{items(request.read)} read: {fates}." if fates else "The input has no items."]
    if request.dry_run:
        sentences.insert(0, "Dry run, with nothing applied.")
    if request.removed:
        sentences.append(f"Records that the feed lacks: {request.removed:,} removed.")
    if keys := request.reading.get("duplicate_keys"):
        duplicates = request.reading["duplicates"]
        some = "" if len(keys) == duplicates else ", among them"
        noun = "duplicate key" if duplicates == 1 else "duplicate keys"
        sentences.append(f"The input has {duplicates:,} {noun}{some}: {quoted(keys)}.")
    if request.skipped and Findings(**request.reading).has_stray_cells:
        sentences += _skipped_single_cells(request)
    return " ".join([*sentences, *other_sheets(request.reading.get("used", {})), *failures])


def _skipped_single_cells(request: Request) -> list[str]:
    """A sentence that names the headings and closing lines, of which no record was made."""
    processor, findings, texts = processor_for(request), Findings(**request.reading), []
    rejected = set(request.lines.filter(single=True).values_list("position", flat=True))
    for pk, unapplied in list(
        request.lines.filter(single=False).order_by("pk").values_list("pk", "unapplied")
    ):
        if (skipped := set(unapplied or ()) - rejected) and (batch := Line(pk=pk).batch()):
            rows = processor.as_they_came(batch.filter(batch.positions.is_in(list(skipped))))
            texts += single_cells(findings, rows).get_column("text").to_list()
    rows_were = (
        "1 row with a single cell was" if len(texts) == 1 else f"{len(texts):,} rows with a single cell were"
    )
    return [f"{rows_were} skipped: {quoted(texts)}."] if texts else []


def waiting_for(request: Request, stoppage: str = "") -> str:
    """Why an unfinished Request is not going forward, or "" while it is."""
    return reasons_for_waiting([request], stoppage)[request.pk]


def reasons_for_waiting(requests: Sequence[Request], stoppage: str = "") -> dict[int, str]:
    """The same by id, in one query. `stoppage` says why no worker will come, if that is known."""
    reasons = {request.pk: request.parked for request in requests}
    if not (going := [r.pk for r in requests if r.stage != Stage.DONE and not r.parked]):
        return reasons
    lines = readiness.unfinished_lines().filter(request=OuterRef("pk"))
    outputs = readiness.unfinished_outputs().filter(request=OuterRef("pk"))
    # An output gets its contents in order, so another Request's failing one holds these up.
    own_outputs = readiness.unfinished_outputs().filter(request=OuterRef(OuterRef("pk"))).values("output")
    in_front = readiness.unfinished_outputs().filter(output__in=own_outputs)
    ahead = in_queue().filter(target=OuterRef("target"), turn__lt=OuterRef("turn")).order_by("turn")
    leased = Q(lease_until__gt=Now())
    rows = Request.objects.filter(pk__in=going).values(
        "pk",
        "stage",
        "status",
        first=Coalesce(
            ahead.values("pk")[:1],
            RawSQL(one_ahead("edl_request"), (), BigIntegerField()),
            output_field=BigIntegerField(),
        ),
        own=_CAUSE,
        of_line=_first_cause(lines),
        of_output=_first_cause(outputs),
        of_other=_first_cause(in_front),
        in_hand=leased | Exists(lines.filter(leased)) | Exists(outputs.filter(leased)),
    )
    for row in rows:
        unread = row["stage"] == Stage.READ and not row["in_hand"] and not row["own"]
        if row["first"] and (unread or row["stage"] == Stage.WAIT):
            reason = f"Waiting for Request {row['first']}, which came first and has the same target."
        elif cause := row["own"] or row["of_line"] or row["of_output"]:
            reason = cause
        elif row["stage"] == Stage.DELIVER and row["of_other"]:
            reason = "Its outputs wait behind an earlier one, which is being tried again."
        elif not row["in_hand"] and (stoppage or row["status"] == Status.INITIAL):
            reason = f"Waiting for a worker. {stoppage}".strip()
        else:
            reason = ""
        reasons[row["pk"]] = reason
    return reasons


#: Work that is due later has met an outage, or else has raised Waiting.
_CAUSE = Case(
    When(
        pauses__gt=0,
        then=Concat(Value("Paused, and will be tried again: "), "error", output_field=TextField()),
    ),
    When(due_at__isnull=False, then="error"),
    output_field=TextField(),
)


def _first_cause(rows: QuerySet) -> Subquery:
    waiting = rows.filter(Q(pauses__gt=0) | Q(due_at__isnull=False)).order_by("-pauses", "pk")
    return Subquery(waiting.values(why=_CAUSE)[:1])
