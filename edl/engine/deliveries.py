"""Sending a Line's outputs. Each is leased, and retried, apart from the items and from the others."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Now

from edl.data.cells import from_json
from edl.engine.leases import Lease
from edl.engine.superseding import applied_items
from edl.errors import Refused
from edl.models import ConfigurationOutput, Line, OutputContent, Request, Result
from edl.outputs.types import Delivery, output_types
from edl.processor import Processor, processor_for
from edl.secrets import scrub
from edl.states import Move

_KEPT_OF_REPLY = 100_000


def queue_outputs(request: Request, line: Line) -> None:
    if request.process.has_output and not request.dry_run:
        outputs = ConfigurationOutput.objects.filter(
            configuration__process=request.process_id, configuration__client=request.organization.client_id
        )
        OutputContent.objects.bulk_create(
            OutputContent(request=request, line=line, output=output) for output in outputs
        )


def results_of(results: QuerySet[Result]) -> Iterator[Any]:
    """The results in the order of their items, one window in memory at a time."""
    for pk in list(results.order_by("position", "pk").values_list("pk", flat=True)):
        yield from from_json(Result.objects.get(pk=pk).values)


def deliver(lease: Lease, content: OutputContent) -> None:
    request, output = content.request, content.output
    if output is None:
        raise Refused("This output has been removed from the Configuration.")
    processor = processor_for(request)
    output_type = output_types[output.type](output.options)
    if not content.content:
        # Stored first, so that every try sends the same content under its idempotency key.
        content.content = processor.write_output(output, _results(processor, content))
        lease.update(content=content.content)
    reply = output_type.send(
        Delivery(
            content=content.content,
            content_type=processor.content_type,
            idempotency_key=str(content.idempotency_key),
            client=request.organization.client.key,
            organization=request.organization.key,
            process=request.process.key,
            request=request.pk,
            line=content.line_id or 0,
            requested_at=request.requested_at,
        )
    )
    with lease.transaction():
        processor.handle_reply(output, reply)
        lease.release(
            status=Move.SUCCEED.destination,
            executed_at=Now(),
            reply=kept_of(reply or ""),
            **({} if output_type.stores_content else {"content": ""}),
        )


def kept_of(reply: str) -> str:
    return scrub(reply)[:_KEPT_OF_REPLY].replace("\0", "␀")


def _results(processor: Processor, content: OutputContent) -> list[Any]:
    if results := list(results_of(Result.objects.filter(line=content.line_id))):
        return results
    line = Line.objects.filter(pk=content.line_id or 0).first()
    if line is None or (batch := applied_items(line)) is None:
        raise Refused("The Line's items are no longer stored.")
    return list(processor.shape.items(processor.shape.view(batch)))
