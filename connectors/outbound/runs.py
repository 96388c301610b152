"""A stream as something that `loadbay run` and the API bring up to date."""

import time
from collections.abc import Callable

from connectors.models import Stream
from connectors.outbound import steering
from connectors.outbound.checks import check_parts
from connectors.outbound.records import subject_of
from connectors.outbound.status import standing_of
from edl.errors import Refused
from edl.registry import register
from edl.runnables import Result, Runnable

#: How often the reason for a wait is looked at.
_TURN_SECONDS = 2


@register("stream")
class RunStream(Runnable):
    model = Stream

    def start(self, row: Stream, *, everything: bool) -> None:
        if row.state.paused:
            raise Refused(f'The stream "{row.key}" is paused. Resume it first.')
        check_parts(row, subject_of(row))
        if everything:
            steering.send_everything(row)
        steering.retry(row)
        steering.send_due(row)

    def finish(self, row: Stream, timeout: float, tell: Callable[[str], None]) -> Result:
        deadline, run, told = time.monotonic() + timeout, steering.send_due(row), ""
        while not run.done and (left := deadline - time.monotonic()) > 0:
            run = steering.drain(row, min(left, _TURN_SECONDS), run.mark)
            if run.waiting_for not in ("", told):
                tell(f"Waiting: {(told := run.waiting_for)}")
        standing = standing_of(row)
        if not run.done:
            return Result(False, f'The stream "{row.key}" is not up to date yet. {standing.explanation}')
        return Result(not standing.undelivered, f'The stream "{row.key}" has run. {standing.explanation}')
