"""What may run now. Claims, wake-ups and the sweep all ask here.

The conditions are written in SQL because they are asked several times for each Line, and the ORM takes
ten times as long to compile their subqueries as the database takes to answer. They name their tables,
so these query sets cannot serve as subqueries.
"""

from django.db.models import QuerySet

from edl.models import Line, OutputContent, Request
from edl.models.requests import one_ahead
from edl.models.work import WorkQuerySet
from edl.states import IN_QUEUE, UNFINISHED, Stage

#: How many of a Request's unfinished Lines are looked at. So many can run at once, and a
#: Request puts no more in the broker's queue, however large it is.
LOOK_AHEAD = 32
#: An input of up to this size is read in a moment.
SHORT_BYTES = 256 << 10


def _any_of(choices: tuple[str, ...]) -> str:
    return "IN (" + ", ".join(f"'{choice}'" for choice in choices) + ")"


def _first(rows: str, column: str, value: str, limit: int = 1) -> str:
    """The lowest ids of the rows with this value, in a time that does not grow with the table.

    Asked for an equal value in the order of ids, PostgreSQL may walk the primary key past every finished
    row. A range, in the column's order, leaves it only the index that ends with that column and the id.
    """
    within = f"o.{column} BETWEEN {value} AND {value}"
    return f"(SELECT o.id FROM {rows} AND {within} ORDER BY o.{column}, o.id LIMIT {limit})"


def _first_lines(request: str, limit: int = 1) -> list[str]:
    """For each unfinished status, the first batches of the Request."""
    rows = f"edl_line o WHERE o.request_id = {request} AND o.single = FALSE"
    return [_first(rows, "status", f"'{status}'", limit) for status in UNFINISHED]


def _first_contents(output: str) -> list[str]:
    return [_first(f"edl_outputcontent o WHERE o.status = '{s}'", "output_id", output) for s in UNFINISHED]


def _none_before(id: str, firsts: list[str]) -> str:
    return " AND ".join(f"coalesce({id} <= {first}, TRUE)" for first in firsts)


_OPEN = f"status {_any_of(UNFINISHED)}"
_OUTPUTS = f"edl_outputcontent o WHERE o.{_OPEN}"

#: For wake-ups. A small Request that waits is read only in its turn, when one worker takes it to its end.
_STAGE_TO_WAKE = f"""
    CASE WHEN edl_request.stage = '{Stage.READ}' AND edl_request.input_size <= {SHORT_BYTES}
    THEN '{Stage.WAIT}' ELSE edl_request.stage END"""

#: It finds the first of each queue once, so that a long queue is not searched for each of its Requests.
_MAY_BE_FIRST = f"""
    edl_request.target_id IS NULL OR {_STAGE_TO_WAKE} <> '{Stage.WAIT}'
    OR (edl_request.target_id, edl_request.turn) IN (
        SELECT o.target_id, min(o.turn) FROM edl_request o
        WHERE o.stage {_any_of(IN_QUEUE)} AND o.parked = '' GROUP BY o.target_id)"""


def _request_is_ready(stage: str, given: str = "TRUE") -> str:
    return f"""
    edl_request.{_OPEN} AND edl_request.parked = '' AND CASE CASE WHEN {given} THEN {stage} END
    WHEN '{Stage.READ}' THEN TRUE
    WHEN '{Stage.WAIT}' THEN {one_ahead("edl_request")} IS NULL
    WHEN '{Stage.APPLY}' THEN coalesce({", ".join(_first_lines("edl_request.id"))}) IS NULL
    WHEN '{Stage.DELIVER}' THEN NOT EXISTS (SELECT 1 FROM {_OUTPUTS} AND o.request_id = edl_request.id)
    ELSE FALSE END"""


_LINE_IS_READY = f"""
    edl_line.single = FALSE AND edl_line.{_OPEN}
    AND EXISTS (
        SELECT 1 FROM edl_request o
        WHERE o.id = edl_line.request_id AND o.stage = '{Stage.APPLY}' AND o.parked = '')
    AND (NOT edl_line.ordered OR {_none_before("edl_line.id", _first_lines("edl_line.request_id"))})"""

_NEXT_CONTENTS = " UNION ALL ".join(
    [f"SELECT {first} FROM edl_configurationoutput c" for first in _first_contents("c.id")]
    + [f"SELECT o.id FROM {_OUTPUTS} AND o.output_id IS NULL"]
)

_OUTPUT_IS_READY = f"""
    edl_outputcontent.id IN ({_NEXT_CONTENTS})
    AND {_none_before("edl_outputcontent.id", _first_contents("edl_outputcontent.output_id"))}
    AND edl_outputcontent.id = (
        SELECT min(CASE WHEN o.{_OPEN} THEN o.id END) FROM edl_outputcontent o
        WHERE o.line_id = edl_outputcontent.line_id OR o.id = edl_outputcontent.id)"""


def unfinished_lines() -> WorkQuerySet:
    return Line.objects.filter(single=False, status__in=UNFINISHED)


def unfinished_outputs() -> WorkQuerySet:
    return OutputContent.objects.filter(status__in=UNFINISHED)


def ready_requests() -> QuerySet:
    """Requests whose own next step is due: to be read, started, finished or ended."""
    return Request.objects.free().extra(where=[_request_is_ready("edl_request.stage")])


def requests_to_wake() -> QuerySet:
    """To be narrowed down by id."""
    return Request.objects.free().extra(where=[_request_is_ready(_STAGE_TO_WAKE)])


def all_requests_to_wake() -> QuerySet:
    return Request.objects.free().extra(where=[_request_is_ready(_STAGE_TO_WAKE, _MAY_BE_FIRST)])


def next_to_wake(target: int) -> QuerySet:
    """The first of this queue, if it is ready. The index gives the first of each stage at once."""
    firsts = ", ".join(
        f"(SELECT o.id FROM edl_request o WHERE o.target_id = {target:d} AND o.parked = ''"
        f" AND o.stage BETWEEN '{stage}' AND '{stage}' ORDER BY o.stage, o.turn LIMIT 1)"
        for stage in IN_QUEUE
    )
    return requests_to_wake().extra(where=[f"edl_request.id IN ({firsts})"])


def ready_lines() -> QuerySet:
    """To be narrowed down by id or Request. No index serves the condition, so the planner starts there."""
    return Line.objects.free().extra(where=[f"coalesce({_LINE_IS_READY}, FALSE)"])


def ready_lines_of(request: int) -> QuerySet:
    each = " UNION ALL ".join(
        f"SELECT id FROM {first} f" for first in _first_lines(f"{request:d}", LOOK_AHEAD)
    )
    return ready_lines().extra(where=[f"edl_line.id IN ({each} ORDER BY id LIMIT {LOOK_AHEAD})"])


def ready_outputs() -> QuerySet:
    """A Line's outputs go in sequence, and each output gets its contents in order."""
    return OutputContent.objects.free().extra(where=[_OUTPUT_IS_READY])
