"""Sending one content. Each is leased, and retried, apart from the items and from the other outputs."""

from django.db.models.functions import Now

from edl.engine.deliveries import kept_of
from edl.engine.leases import Lease
from edl.errors import Refused
from edl.models import OutputContent
from edl.outputs.contents import write_content
from edl.outputs.types import Delivery, output_types
from edl.processor import processor_for
from edl.states import Move

_SUPERSEDED = "Nothing was sent, since newer items have supplied all of it."


def deliver(lease: Lease, content: OutputContent) -> None:
    request, output = content.request, content.output
    if output is None:
        raise Refused("This output has been removed from the Configuration.")
    processor = processor_for(request)
    output_type = output_types[output.type](output.options)
    if not write_content(lease, content, processor):
        return lease.release(status=Move.VOID.destination, executed_at=Now(), content="", reply=_SUPERSEDED)
    # Content without a Line may come from a correction, whose Request has a Process of its own.
    process = request.process if content.line_id else output.configuration.process
    reply = output_type.send(
        Delivery(
            content=content.content,
            content_type=processor.content_type,
            idempotency_key=str(content.idempotency_key),
            client=request.organization.client.key,
            organization=request.organization.key,
            process=process.key,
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
    return None
