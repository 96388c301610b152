"""What may run now. Claims, wake-ups and the sweep all ask here.

The conditions are written in SQL because they are asked several times for each Line, and the ORM takes
ten times as long to compile their subqueries as the database takes to answer. They name their tables,
so these query sets cannot serve as subqueries.
"""

from edl.models import Line, OutputContent, Request
from edl.models.work import WorkQuerySet
from edl.states import IN_QUEUE, UNFINISHED, Stage

#: How many of a Request's unfinished Lines are looked at. So many can run at once, and a
#: Request puts no more in the broker's queue, however large it is.
LOOK_AHEAD = 32


def _any_of(choices: tuple[str, ...]) -> str:
    return "IN (" + ", ".join(f"'{choice}'" for choice in choices) + ")"


_OPEN = f"status {_any_of(UNFINISHED)}"
_LINES = f"edl_line o WHERE o.single = FALSE AND o.{_OPEN} AND o.request_id"
_OUTPUTS = f"edl_outputcontent o WHERE o.{_OPEN}"

_REQUEST_IS_READY = f"""
    edl_request.{_OPEN} AND edl_request.parked = '' AND CASE edl_request.stage
    WHEN '{Stage.READ}' THEN TRUE
    WHEN '{Stage.WAIT}' THEN NOT EXISTS (
        SELECT 1 FROM edl_request o WHERE o.target_id = edl_request.target_id
        AND o.stage {_any_of(IN_QUEUE)} AND o.turn < edl_request.turn AND o.parked = '')
    WHEN '{Stage.APPLY}' THEN NOT EXISTS (SELECT 1 FROM {_LINES} = edl_request.id)
    WHEN '{Stage.DELIVER}' THEN NOT EXISTS (SELECT 1 FROM {_OUTPUTS} AND o.request_id = edl_request.id)
    ELSE FALSE END"""

_LINE_IS_READY = f"""
    edl_line.single = FALSE AND edl_line.{_OPEN}
    AND EXISTS (
        SELECT 1 FROM edl_request o
        WHERE o.id = edl_line.request_id AND o.stage = '{Stage.APPLY}' AND o.parked = '')
    AND (NOT edl_line.ordered
        OR NOT EXISTS (SELECT 1 FROM {_LINES} = edl_line.request_id AND o.id < edl_line.id))"""

_OUTPUT_IS_READY = f"""
    edl_outputcontent.{_OPEN}
    AND NOT EXISTS (
        SELECT 1 FROM {_OUTPUTS}
        AND o.id < edl_outputcontent.id AND o.output_id = edl_outputcontent.output_id)
    AND NOT EXISTS (
        SELECT 1 FROM {_OUTPUTS} AND o.id < edl_outputcontent.id AND o.line_id = edl_outputcontent.line_id)"""


def unfinished_lines() -> WorkQuerySet:
    return Line.objects.filter(single=False, status__in=UNFINISHED)


def unfinished_outputs() -> WorkQuerySet:
    return OutputContent.objects.filter(status__in=UNFINISHED)


def ready_requests() -> WorkQuerySet:
    """Requests whose own next step is due: to be read, started, finished or ended."""
    return Request.objects.free().extra(where=[_REQUEST_IS_READY])


def ready_lines() -> WorkQuerySet:
    return Line.objects.free().extra(where=[_LINE_IS_READY])


def ready_lines_of(request: int) -> WorkQuerySet:
    first = f"edl_line.id IN (SELECT o.id FROM {_LINES} = %s ORDER BY o.id LIMIT {LOOK_AHEAD})"
    return ready_lines().extra(where=[first], params=[request])


def ready_outputs() -> WorkQuerySet:
    """A Line's outputs go in sequence, and each output gets its contents in order."""
    return OutputContent.objects.free().extra(where=[_OUTPUT_IS_READY])
