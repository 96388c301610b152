"""Writing an output's content, and writing it again when newer content has reached the receiver first."""

import uuid
from typing import Any

from django.db.models import Q

from edl.data.batches import Batch
from edl.data.cells import from_json, to_json
from edl.data.columns import deletions_marked
from edl.data.deletions import DELETE
from edl.data.edits import with_plain_values
from edl.engine.deliveries import results_of
from edl.engine.leases import Lease
from edl.engine.readiness import unfinished_outputs
from edl.engine.supplies import applied_items
from edl.engine.turns import newer_requests, takes_turns_in
from edl.errors import Refused
from edl.models import ConfigurationOutput, Line, OutputContent, Request, Result
from edl.outputs.records import OutputRecords, field_names, records_of
from edl.outputs.superseded import still_current
from edl.processor import Processor
from edl.states import Status

_TRIED = (Status.PROCESSING, Status.SUCCESS, Status.ERROR)


def write_content(lease: Lease, content: OutputContent, processor: Processor) -> bool:
    """Store what is to be sent, so that every try sends the same under one key. False if nothing is left."""
    output, records = content.output, records_of(processor)
    assert output is not None
    if not content.content and content.line_id is None:
        raise Refused(
            f'The outputs of "{output.configuration.process.key}" do not send the records as they are stored,'
            " so their receiver was not told of this change. Load the records again, or use a stream."
        )
    overtaken = _is_overtaken(content, output, processor, records)
    if content.content and not overtaken:
        return True
    if records and records.sent_as_loaded and type(processor).write_output is Processor.write_output:
        items = from_json(content.content) if content.content else _items(processor, content)
        corrected = list(map(with_plain_values, records.corrected(items, output, overtaken=overtaken)))
        _note_fields(output, records.target, corrected)
        if overtaken and corrected != items:
            # The contents behind it would otherwise follow these newest values with older ones.
            unfinished_outputs().filter(output=output, pk__gt=content.pk).update(overtaken=True)
        text = to_json(corrected) if corrected != items or not content.content else content.content
    else:
        if records:
            _note_fields(output, records.target, None)
        current = _current_items(processor, content) if overtaken else None
        if current == []:
            return False
        if current is None and content.content:
            return True
        items = current or _items(processor, content)
        text = processor.write_output(output, list(map(with_plain_values, items)))
    if text != content.content:
        content.idempotency_key = uuid.uuid4() if content.content else content.idempotency_key
        content.content = text
        lease.update(content=text, idempotency_key=content.idempotency_key)
    return True


def _is_overtaken(
    content: OutputContent, output: ConfigurationOutput, processor: Processor, records: OutputRecords | None
) -> bool:
    """Whether the receiver may have been sent newer values than this content has."""
    request = content.request
    if request.target_id is None:
        return False
    has_failed = content.executed_at is not None
    # Such a processor gets a retried item whole, with the fields that newer items have supplied.
    retried_whole = request.came_back and type(processor).note_superseded is not Processor.note_superseded
    if content.overtaken or has_failed or retried_whole:
        return True
    # Another Process may send to the same receiver, while this one's other outputs are taken to go elsewhere.
    client = request.organization.client_id
    rivals = ConfigurationOutput.objects.filter(
        Q(pk=output.pk) | ~Q(configuration=output.configuration_id), configuration__client=client
    )
    later = OutputContent.objects.filter(status__in=_TRIED, output__in=rivals, pk__gt=content.pk)
    if not later.exists():
        return False
    same_target = takes_turns_in(client, records.target if records else str(request.target))
    return Request.objects.filter(same_target, pk__in=later.values("request")).exists()


def _note_fields(output: ConfigurationOutput, target: str, items: list[Any] | None) -> None:
    names = {name: None for name in field_names(items or []) if name != DELETE}
    fields = None if items is None else list(dict.fromkeys(output.sent_fields.get(target) or ()) | names)
    if (noted := output.sent_fields | {target: fields}) != output.sent_fields:
        ConfigurationOutput.objects.filter(pk=output.pk).update(sent_fields=noted)


def _items(processor: Processor, content: OutputContent) -> list[Any]:
    return _results(content) or _as_items(processor, _applied(processor, content))


def _current_items(processor: Processor, content: OutputContent) -> list[Any] | None:
    """The items without what newer ones have supplied. None if that is nothing, or if no key can tell."""
    request = content.request
    if not processor.key or not (request.reading["duplicates"] or newer_requests(request).exists()):
        return None
    current = still_current(processor, _applied(processor, content))
    if current is None:
        return None
    if results := _results(content):
        return current.among(results)
    return _as_items(processor, current.items)


def _results(content: OutputContent) -> list[Any]:
    return list(results_of(Result.objects.filter(line=content.line_id)))


def _applied(processor: Processor, content: OutputContent) -> Batch:
    line = Line.objects.filter(pk=content.line_id or 0).first()
    if line is None or (batch := applied_items(line)) is None:
        raise Refused("The Line's items are no longer stored.")
    return processor.shape.view(batch)


def _as_items(processor: Processor, batch: Batch) -> list[Any]:
    return list(processor.shape.items(deletions_marked(batch, DELETE)))
