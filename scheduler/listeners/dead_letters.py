"""Dead letters: their copies in the broker's dead-letter queue, and sending them back."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256

from django.utils import timezone

from edl.engine.steering import discard_request
from edl.engine.transactions import brief_transaction
from edl.errors import Refused
from edl.inbox.remedies import discard_line
from edl.models import Request
from edl.states import Stage, Status
from scheduler.listeners.brokers.types import TOKEN, ListenerType, Message
from scheduler.listeners.failures import faults_of, locked, run_again
from scheduler.listeners.intake import lanes_of, submit_messages
from scheduler.models import FailedMessage, Listener, MessageState
from scheduler.models.messages import SETTLE

_AT_ONCE = 200


def send_back(letter: FailedMessage) -> None:
    """Give a dead letter a new round of tries. Raises Refused if it still goes nowhere."""
    with brief_transaction():
        requests = list(locked([letter.request_id] if letter.request_id else []))
        row = FailedMessage.objects.filter(pk=letter.pk, state=MessageState.DEAD)
        if not row.update(failed_at=timezone.now()):
            raise Refused(f"{letter} is not a dead letter any more.")
        if requests and requests[0].stage == Stage.DONE:
            run_again(requests[0], [letter], state=MessageState.RETRYING, tries=0)
        elif requests:
            row.update(state=MessageState.RETRYING, tries=0, due_at=timezone.now())
        else:
            listener = letter.listener
            if dead := submit_messages(listener, [_message(letter)], lanes_of(listener), wake=True):
                raise Refused(f"{letter} cannot be sent back. {dead[0].cause}")
            row.update(**SETTLE)


def discard(letter: FailedMessage, by: str) -> None:
    """Give up a dead letter and its Error line. An error that several share goes with the last of them."""
    with brief_transaction():
        requests = list(locked([letter.request_id] if letter.request_id else []))
        if not FailedMessage.objects.filter(pk=letter.pk, state=MessageState.DEAD).update(**SETTLE):
            raise Refused(f"{letter} is not a dead letter any more.")
        for request in requests:
            _discard_errors(request, letter.position, by)


def _discard_errors(request: Request, position: int, by: str) -> None:
    errors = request.lines.filter(status=Status.ERROR)
    if FailedMessage.objects.filter(request=request).exclude(state=MessageState.SETTLED).exists():
        errors = errors.filter(single=True, position=position)
    elif any(fault.line is None for fault in faults_of(request).values()):
        discard_request(request)
    for line in errors:
        discard_line(line, by)


def without_returned(listener: Listener, messages: Sequence[Message]) -> list[Message]:
    """Deal with the copies that someone has moved from the dead-letter queue, and return the others."""
    new = []
    for message in messages:
        if not message.token or (letter := _letter_of(listener, message)) is None:
            new.append(message)
            continue
        with suppress(Refused):
            send_back(letter)
        # If it is or becomes a dead letter again, it needs a new copy.
        listener.failures.filter(pk=letter.pk).update(copy="")
    return new


def _letter_of(listener: Listener, message: Message) -> FailedMessage | None:
    try:
        letter = listener.failures.filter(token=uuid.UUID(message.token)).first()
    except ValueError:
        return None
    # A body that someone has mended is another message.
    return letter if letter and letter.digest == sha256(message.body).hexdigest() else None


def copy_to_broker(listener: Listener, broker: ListenerType) -> bool:
    """Make the dead-letter queue hold the dead letters and no others. Say whether more is to be done."""
    outdated = listener.failures.exclude(copy="").filter(state=MessageState.SETTLED)
    if copies := dict(outdated.values_list("pk", "copy")[:_AT_ONCE]):
        broker.remove_buried(list(copies.values()))
        listener.failures.filter(pk__in=copies).update(copy="")
    # One that the broker refuses goes to the end, and so keeps no other out.
    missing = listener.failures.filter(state=MessageState.DEAD, copy="").order_by("due_at", "pk")
    pks = list(missing.values_list("pk", flat=True)[:_AT_ONCE])
    for letter in (found for pk in pks for found in missing.filter(pk=pk)):
        row = FailedMessage.objects.filter(pk=letter.pk)
        notes = {
            TOKEN: str(letter.token),
            "loadbay-cause": letter.cause,
            "loadbay-listener": listener.key,
            "loadbay-message-id": letter.message_id,
            "loadbay-tries": str(letter.tries),
        }
        try:
            copy = broker.bury(_message(letter), notes)
        except Exception:
            row.filter(state=MessageState.DEAD).update(due_at=timezone.now())
            raise
        row.update(copy=copy or "-")
    return _AT_ONCE in (len(pks), len(copies))


def _message(letter: FailedMessage) -> Message:
    return Message(letter.message_id, bytes(letter.body), letter.key)
