"""Running a Line: its items in windows of Commit Items, each window in one transaction."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

import polars as pl
from django.db import DEFAULT_DB_ALIAS, connections

from edl.data.batches import Item
from edl.data.cells import to_cell, to_json
from edl.data.outcomes import Fate, Outcome
from edl.engine import error_lines
from edl.engine.counts import count
from edl.engine.deliveries import queue_outputs
from edl.engine.failures import explain, hits_every_item
from edl.engine.leases import Lease
from edl.engine.superseding import mark_open_errors
from edl.errors import BadInput, Refused
from edl.models import Line, Result
from edl.processor import Processor, processor_for
from edl.states import Move

_NOT_REPLAYED = "It was rolled back with a bad item, and this processor does not replay items."


class _ItemFailed(Exception):
    def __init__(self, index: int, item: Item, first: bool) -> None:
        self.index, self.item, self.first = index, item, first


class LineRun:
    def __init__(self, lease: Lease, line: Line) -> None:
        self.lease, self.line, self.request = lease, line, line.request
        self.processor = processor_for(self.request)
        self.processor.line, self.shape = line, self.processor.shape
        if (batch := line.batch()) is None:
            raise BadInput("The Line's items are no longer stored.")
        self.batch, self.view = batch, self.shape.view(batch)
        self.by_item = type(self.processor).process_batch is Processor.process_batch
        self.all_or_nothing = self.request.process.synchronous
        #: Items found to be bad so far. Each is recorded by the window that holds it.
        self.bad = Outcome()
        self.bad.reject_items(batch.positions, batch.problems)
        if self.shape.key and self.processor.needs_key:
            self.shape.keys(self.view, self.bad)
        self.typed = self.shape.parse_declared(self.view, self.bad) if self.by_item else {}
        self.live: list[bool] = self.bad.accepts(batch.positions).to_list()

    def run(self) -> None:
        line = self.line
        at_once = self.all_or_nothing or self.request.dry_run
        step = line.size if at_once else self.request.process.commit_items or line.size
        while not self.lease.released:
            # Where the windows end that are still to be committed, the nearest last.
            stops = [min(line.cursor + step, line.size)]
            while stops:
                if nearer := self._try(stops[-1]):
                    stops += [nearer] if nearer < stops[-1] else []
                else:
                    stops.pop()

    def _try(self, stop: int) -> int | None:
        """Commit the items up to `stop`. If that fails, note what was learnt and say where to stop next."""
        start = self.line.cursor
        try:
            self._commit(start, stop)
        except _ItemFailed as failure:
            self._reject(failure.index, failure.__cause__, failure.item)
            if failure.first:
                return stop
            if not self.processor.replay:
                self._reject_all(start, failure.index, _NOT_REPLAYED)
            # Committing up to here replays each item once, however many bad ones follow.
            self.items[start : failure.index] = self._make_items(start, failure.index)
            return failure.index + 1
        except BaseException as error:
            live = [index for index in range(start, stop) if self.live[index]]
            if hits_every_item(error) or not live or (self.all_or_nothing and len(live) > 1):
                raise
            if len(live) == 1:
                self._reject(live[0], error, None)
            elif not self.processor.replay:
                self._reject_all(start, stop, explain(error))
            else:
                if self.by_item:
                    self.items[start:stop] = self._make_items(start, stop)
                return live[len(live) // 2]
            return stop
        return None

    def _reject(self, index: int, error: Any, item: Item | None) -> None:
        field = getattr(error, "field", "")
        field = field if isinstance(field, str) else ""
        value = self.view.text(field)[index] if field in self.view else item and to_cell(item.get(field))[0]
        self.bad.reject(self.batch.positions[index], explain(error), field=field, value=value or None)
        self.live[index] = False

    def _reject_all(self, start: int, stop: int, message: str) -> None:
        self.bad.reject_items(self.batch.positions[start:stop], message)
        self.live[start:stop] = [False] * (stop - start)

    def _commit(self, start: int, stop: int) -> None:
        window, live = self.view.slice(start, stop), self.live[start:stop]
        self._refuse_part(self.bad)
        staged = None
        if not self.by_item and any(live):
            staged = [self.processor.stage(window if all(live) else window.filter(pl.Series(live)))]
        with self.lease.transaction(durable=False):
            if self.by_item:
                outcome = self._process_items(start, stop)
            else:
                outcome = (self.processor.process_batch(staged[0]) if staged else None) or Outcome()
            self._refuse_part(outcome)
            if not all(live):
                outcome.add(self.bad, window.positions)
            unapplied = self._record(start, stop, outcome)
        self.line.cursor, self.line.unapplied = stop, unapplied

    def _refuse_part(self, outcome: Outcome) -> None:
        if self.all_or_nothing and outcome.any_rejected:
            raise Refused(f"{error_lines.messages(self.shape, outcome.rejects())[0]} Nothing was applied.")

    @cached_property
    def items(self) -> list[Item]:
        return self._make_items(0, self.line.size)

    def _make_items(self, start: int, stop: int) -> list[Item]:
        """New dicts, since a processor may have changed those of a window that rolled back."""
        typed = {field: column[start:stop] for field, column in self.typed.items()}
        return self.shape.items(self.view.slice(start, stop), typed)

    def _process_items(self, start: int, stop: int) -> Outcome:
        outcome, fates, first = Outcome(), defaultdict(list), True
        process, items, live = self.processor.process_item, self.items, self.live
        connection = connections[DEFAULT_DB_ALIAS]
        for index in range(start, stop):
            if not live[index]:
                continue
            item = items[index]
            try:
                result = process(item)
                if connection.needs_rollback:
                    raise RuntimeError("The processor went on after a database error.")
            except BaseException as error:
                if hits_every_item(error):
                    raise
                raise _ItemFailed(index, item, first) from error
            first = False
            if type(result) is Fate:
                fates[result].append(item.position)
            elif result is not None:
                outcome.results.append(result)
        for fate, positions in fates.items():
            outcome.mark(fate, positions)
        return outcome

    def _record(self, start: int, stop: int, outcome: Outcome) -> list[int]:
        """Write down what became of the window, and return the Line's unapplied positions."""
        request, line, window = self.request, self.line, self.batch.slice(start, stop)
        rejects = outcome.rejects()
        counts, passed_over = _tally(window.positions, outcome, rejects.get_column("position"))
        unapplied = (line.unapplied or []) + passed_over
        if outcome.results:
            results = to_json(outcome.results)
            Result.objects.create(request=request, line=line, position=window.positions[0], values=results)
        count(request.pk, **counts)
        if stop < line.size:
            self.lease.update(cursor=stop, unapplied=unapplied, crashes=0, pauses=0, error="")
        else:
            self.lease.release(cursor=stop, unapplied=unapplied, status=Move.SUCCEED.destination)
        error_lines.record(self.processor, line, window, rejects)
        if request.target_id:
            applied = window.filter(~window.positions.is_in(passed_over)) if passed_over else window
            mark_open_errors(self.processor, self.shape.view(applied), self.shape.findings.duplicates > 0)
        if stop == line.size and len(unapplied) < line.size:
            queue_outputs(request, line)
        return unapplied


def _tally(positions: pl.Series, outcome: Outcome, rejected: pl.Series) -> tuple[Counter[str], list[int]]:
    """Count each item of the window exactly once, whatever the processor said. List those not applied."""
    counts: Counter[str] = Counter()
    passed_over, left = [], positions
    for fate, marked in [("rejected", rejected), *outcome.marks]:
        if len(marked) and len(left):
            is_marked = left.is_in(marked.implode())
            counts[Fate.SKIPPED if fate == Fate.MERGED else fate] += int(is_marked.sum())
            if fate in ("rejected", Fate.SKIPPED):
                passed_over += left.filter(is_marked).to_list()
            left = left.filter(~is_marked)
    counts[Fate.PROCESSED] += len(left)
    return counts, passed_over
