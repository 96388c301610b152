"""A stream as something that `loadbay run` and the API bring up to date."""

import time
from collections.abc import Callable

import polars as pl

from connectors.models import Stream
from connectors.outbound import steering
from connectors.outbound.destinations.types import destination_of
from connectors.outbound.shaping import Shaper
from connectors.outbound.status import check_setup, standing_of
from edl.errors import Refused
from edl.registry import register
from edl.runnables import Result, Runnable

#: How often the reason for a wait is looked at.
_TURN_SECONDS = 2


@register("stream")
class RunStream(Runnable):
    model = Stream

    def start(self, row: Stream, *, everything: bool) -> int:
        if row.state.paused:
            raise Refused(f'The stream "{row.key}" is paused. Resume it first.')
        _check(row)
        if everything:
            steering.send_everything(row)
        steering.retry(row)
        return steering.send_due(row).mark

    def finish(self, row: Stream, mark: int, timeout: float, tell: Callable[[str], None]) -> Result:
        deadline, run = time.monotonic() + timeout, steering.send_due(row, mark)
        while not run.done and (left := deadline - time.monotonic()) > 0:
            run = steering.drain(row, min(left, _TURN_SECONDS), mark)
            tell(run.waiting_for and f"Waiting: {run.waiting_for}")
        standing = standing_of(row)
        if not run.done:
            return Result(False, f'The stream "{row.key}" is not up to date yet. {standing.explanation}')
        return Result(not standing.undelivered, f'The stream "{row.key}" has run. {standing.explanation}')


def _check(stream: Stream) -> None:
    """Raise Refused for a fault that no waiting mends. Only a record shows that a pipe lacks its field."""
    check_setup(stream)
    shaper = Shaper(stream, destination_of(stream))
    shaper.present(pl.Series(shaper.subject.keys_after(None, 1), dtype=pl.String))
