"""One call of the push protocol."""

import hashlib
from datetime import timedelta

from django.utils import timezone

from datasources.models import Import, PushReceipt, Source
from datasources.push import buffers
from datasources.push.envelopes import CLEAR, READY, read_envelope
from datasources.push.shapes import Refusal, admit, outline
from datasources.push.source import Push
from edl.data import limits
from edl.engine.submission import IdempotencyConflict, check_idempotency_key
from edl.engine.transactions import brief_transaction
from edl.errors import Refused

RECEIPTS_KEPT_FOR = timedelta(days=7)


def push(source: Source, body: bytes, *, idempotency_key: str = "", submitted_by: str = "") -> list[Refusal]:
    """Do all that the call asks in one transaction, and return the items that were refused."""
    if source.type != Push.search_key:
        raise Refused(f'The source "{source.key}" is of the type "{source.type}", and takes no pushes.')
    check_idempotency_key(idempotency_key)
    limits.ITEM_MB.check(len(body) / limits.MB, "The call")
    envelope, submitted_by = read_envelope(body), submitted_by[:200]
    outlines = list(map(outline, envelope.items))
    digest = hashlib.sha256(body).hexdigest() if idempotency_key else ""
    receipts = PushReceipt.objects.filter(source=source)
    with brief_transaction():
        buffer = buffers.locked_buffer(source)
        if idempotency_key and (earlier := receipts.filter(key=idempotency_key).first()):
            if earlier.digest != digest:
                raise IdempotencyConflict("This idempotency key was used for another call.")
            return earlier.reply
        if envelope.operation == CLEAR:
            buffers.clear(buffer, envelope.execution_id, submitted_by)
        elif envelope.execution_id not in ("", buffer.execution_id):
            buffer.execution_id, buffer.whole = envelope.execution_id, False
        refusals = admit(outlines, buffer.shapes)
        refused = {refusal["index"] for refusal in refusals}
        buffers.append(buffer, [item for index, item in enumerate(envelope.items) if index not in refused])
        if refusals:
            buffer.whole = False  # A full feed would delete the records of the refused items.
        if envelope.operation == READY:
            buffers.hand_buffer_over(buffer, Import(source=source, submitted_by=submitted_by), complete=True)
        buffer.save()
        if idempotency_key:
            receipts.filter(received_at__lt=timezone.now() - RECEIPTS_KEPT_FOR).delete()
            receipts.create(source=source, key=idempotency_key, digest=digest, reply=refusals)
    return refusals
