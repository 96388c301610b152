"""Reading a Request's input whole into Lines, before any item is applied."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import polars as pl
from django.conf import settings

from edl import suppliers
from edl.data import catalogues
from edl.data.batches import Batch
from edl.data.findings import Findings
from edl.data.formats import read_input
from edl.data.inspection import FieldInspection, KeyInspection
from edl.data.lookahead import LARGE_BYTES, made_ahead
from edl.data.names import quoted
from edl.data.shapes import Shape
from edl.data.types import WHOLE_INPUT, Input, Reading
from edl.engine.error_lines import rekey
from edl.engine.leases import Lease
from edl.engine.repeats import bring_together
from edl.errors import BadInput
from edl.inputs.files import as_input, is_items
from edl.inputs.locations import storage_locations
from edl.models import Line, Request
from edl.processor import Processor, processor_for
from edl.states import Stage


def read(lease: Lease, request: Request) -> list[Line]:
    """Store the input as Lines and leave the Request waiting for its turn, or raise and leave no Line."""
    if request.attempt > 1:
        forget_lines(lease, request)
    suppliers.recall(request)
    processor = processor_for(request)
    with _unwrapped(request, processor) as (source, format):
        reading = Reading(
            size=settings.LOADBAY_SYNCHRONOUS_ITEMS + 1
            if request.process.synchronous
            else request.process.record_size or 1,
            key_fields=tuple(processor.key),
            known_fields=tuple(processor.fields),
            edits_list=processor.edits_list,
            remembered=request.remembered.get(WHOLE_INPUT, {}),
        )
        batches: Iterator[Batch] = read_input(source, reading, format, request.format_options)
        if request.process.synchronous:
            batches = _as_one(batches)
        findings, lines = _store(lease, processor, reading, batches)
    count = sum(line.size for line in lines) + findings.merged
    found = findings.as_dict()
    lease.update(
        reading=found,
        remembered=request.remembered,
        read=count,
        skipped=findings.merged,
        read_share=1,
        context=request.context,
        stage=Stage.WAIT,
    )
    request.reading, request.read, request.skipped, request.stage = found, count, findings.merged, Stage.WAIT
    return lines


def forget_lines(lease: Lease, request: Request) -> None:
    with lease.transaction():
        lease.update(read_share=0)
        request.lines.all().delete()


def catch_up_with_supplier(request: Request) -> bool:
    """Take in what the Requests ahead have shown since this one was read. True if it must be read again."""
    before = request.remembered
    suppliers.recall(request)
    if request.remembered == before:
        return False
    if any(before.get(name) != entry for name, entry in request.remembered.items() if name != WHOLE_INPUT):
        request.reading["surveyed"] = {}
    was, now = (remembered.get(WHOLE_INPUT, {}) for remembered in (before, request.remembered))
    used = request.reading["used"]
    if catalogues.languages_lacked(was, used) != catalogues.languages_lacked(now, used):
        return True
    # Only a file that left a doubt can come out differently, but which one did is not recorded.
    return any(
        name in used and used[name] != "utf-8" and now.get(name) not in (was.get(name), used[name])
        for name in ("charset", "separator")
    )


def inspect_again(processor: Processor) -> None:
    """Look at the stored Lines anew if fields got other types, or the key changed, since they were read."""
    request, shape = processor.request, processor.shape
    findings = shape.findings
    unsurveyed = not shape.to_survey().items() <= findings.surveyed.items()
    if not unsurveyed and (not shape.key or shape.key_signature() == findings.key_signature):
        return
    batches = request.lines.filter(single=False, carries=False).order_by("pk")
    lines = list(batches.values_list("pk", flat=True))
    if unsurveyed:
        fields = FieldInspection(findings, processor.shape_of, processor.convention, request.remembered)
        for batch in _stored(lines):
            fields.add(batch)
        fields.decide()
    if shape.key and shape.key_signature() != findings.key_signature:
        _require_key(shape, request.read)
        _order_duplicates(shape, lines, None)
        rekey(request, shape)
    request.reading = findings.as_dict()


@contextmanager
def _unwrapped(request: Request, processor: Processor) -> Iterator[tuple[Input, str]]:
    with ExitStack() as stack:
        if request.process.has_input:
            if not request.input_reference:
                raise BadInput("The input is no longer stored. Submit it again.")
            location = storage_locations[request.storage_location]()
            path = stack.enter_context(location.local(request.input_reference))
            source = Input(path, request.input_name, request.input_type)
        else:
            source = stack.enter_context(as_input(None))
        request.context.update(processor.load_context(source))
        data = processor.unwrap(source)
        yield stack.enter_context(as_input(data)), "json" if is_items(data) else request.format


def _store(
    lease: Lease, processor: Processor, reading: Reading, batches: Iterator[Batch]
) -> tuple[Findings, list[Line]]:
    request, findings, keys = processor.request, Findings(), KeyInspection()
    fields = FieldInspection(findings, processor.shape_of, processor.convention, request.remembered)
    lines: list[Line] = []

    def surveyed() -> Iterator[Batch]:
        for batch in filter(len, batches):
            fields.add(batch)
            findings.merged += len(batch)
            yield batch

    def inspected() -> Iterator[Batch]:
        for batch in processor.regroup(surveyed(), reading.size):
            findings.merged -= len(batch)
            if fields.shape.key:
                if reading.header:
                    _require_key(fields.shape, len(batch))
                keys.add(fields.shape, batch)
            yield batch

    # For a large input, three threads: one reads, one compresses, and this one stores.
    with (
        closing(made_ahead(inspected(), request.input_size)) as parsed,
        closing(made_ahead(map(_packed, parsed), request.input_size)) as packed,
    ):
        for batch, data in packed:
            line = Line(
                request=request, position=batch.positions[0], size=len(batch), ordered=not processor.parallel
            )
            with lease.transaction(durable=False):
                line.store(data)
                line.at_hand = None if lines or request.input_size > LARGE_BYTES else batch
                processor.line_created(line)
                lease.update(read_share=reading.progress)
            lines.append(line)

    findings.used, findings.noun, findings.whole = reading.used, reading.noun, reading.whole
    findings.decimal_hint, findings.merged = reading.decimal_hint, max(findings.merged, 0)
    findings.fields = findings.fields or list(reading.header)
    fields.decide()
    shape = processor.shape_of(findings)
    if rule := processor.deletion_rule:
        _mark_deletions(lease, lines, partial(rule, shape))
    if shape.key:
        _require_key(shape, len(lines))
        repeated = _order_duplicates(shape, [line.pk for line in lines], keys)
        if request.dry_run and len(lines) > 1:
            lines = bring_together(lease, shape, lines, repeated)
    return findings, lines


def _mark_deletions(lease: Lease, lines: list[Line], rule: Callable[[Batch], Batch]) -> None:
    """Only now is it known how the input spells the numbers and dates that a rule may read."""
    for line in lines:
        if (batch := line.batch()) and not (marked := rule(batch)).data.equals(batch.data):
            with lease.transaction(durable=False):
                lease.update()
                line.store(marked.to_bytes())


def _packed(batch: Batch) -> tuple[Batch, bytes]:
    return batch, batch.to_bytes()


def _require_key(shape: Shape, items: int) -> None:
    missing = [field for field in shape.key if field not in shape.spellings]
    if missing and (items or shape.spellings):
        found = quoted(shape.spellings) or "none"
        raise BadInput(f"The input has no key field {quoted(missing)}. Its fields are: {found}.")


def _order_duplicates(shape: Shape, lines: list[int], keys: KeyInspection | None) -> pl.Series:
    """Make a Line that repeats an earlier Line's key wait for it. Return the repeated keys' hashes."""
    if keys is None or not keys.agrees_with(shape):
        keys = KeyInspection()
        for batch in _stored(lines):
            keys.add(shape, batch)
    later = keys.conclude(shape, lambda index: next(_stored([lines[index]])))
    for start in range(0, len(later), 500):
        Line.objects.filter(pk__in=[lines[index] for index in later[start : start + 500]]).update(
            ordered=True
        )
    return keys.repeated


def _stored(lines: list[int]) -> Iterator[Batch]:
    for pk in lines:
        yield Line(pk=pk).batch() or Batch.of_items([])


def _as_one(batches: Iterator[Batch]) -> Iterator[Batch]:
    parts, most = [], settings.LOADBAY_SYNCHRONOUS_ITEMS
    for batch in batches:
        parts.append(batch)
        if sum(map(len, parts)) > most:
            raise BadInput(f"A synchronous Process takes at most {most:,} items. Use an asynchronous one.")
    if parts:
        yield Batch.concat(parts)
