"""What a stream has to say about each item: its present state, set against what it last sent."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from connectors.models import Delivery
from connectors.outbound.shaping import Shaper
from edl.data.batches import Batch
from edl.data.cells import from_json

#: As plain text, which is faster in a loop over items.
DELIVERED, REFUSED, ACCEPTED, UNCONFIRMED = Delivery.Answer.values
_CONTENT = attrgetter("digest", "deleted", "info", "epoch")
_CANNOT_DELETE = (
    " is no longer to be sent, but this destination cannot delete it."
    " Delete such records there yourself, and switch the stream's send_deletions off."
)


class Message(msgspec.Struct, gc=False):
    key: str
    #: The record as JSON or, for a deletion, what identifies it.
    body: str
    deleted: bool = False
    #: The result of the stream's own info expression.
    info: str | None = None

    # The item in its Request
    position: int = 0
    since: int = 0
    attempts: int = 0
    forced: int = 0

    # As in Delivery
    number: int = 1
    digest: int = 0
    version: int = 1
    changed: int = 0
    epoch: int = 0
    doubt_until: int = 0
    answer: str = ""
    reply: str | None = None
    ticket: str | None = None
    output: int | None = None
    #: Whether its Delivery takes the place of an unconfirmed one.
    replaces: bool = False

    #: Whether the record has changed again since the accepted content that this message asks about.
    outdated: bool = False
    accepted_at: int = 0
    #: Whether it deletes a record under its former info. The record itself follows once this is delivered.
    makes_way: bool = False


@dataclass
class Plan:
    #: Of all the items.
    keys: pl.Series
    positions: pl.Series
    #: To send, or with a ticket to ask about.
    calls: list[Message] = field(default_factory=list)
    #: Answered in an earlier attempt at the same Line.
    answered: list[Message] = field(default_factory=list)
    #: Kept back until an earlier call can no longer overtake them.
    held: list[Message] = field(default_factory=list)
    #: By key, what was captured of records that are gone.
    before: dict[str, str | None] = field(default_factory=dict)
    # By position:
    unchanged: list[int] = field(default_factory=list)
    filtered: list[int] = field(default_factory=list)
    faulty: dict[int, str] = field(default_factory=dict)


def plan(shaper: Shaper, batch: Batch, last: Mapping[str, Any], line: int, epoch: int, now: int) -> Plan:
    """`last` has the latest delivery of each key that ever had one."""
    result = Plan(batch.text("key"), batch.positions)
    messages, faults = _messages(shaper, batch, last, result)
    numbers = [batch.text(name).cast(pl.Int64).fill_null(0) for name in ("since", "attempts", "forced")]
    columns = [column.to_list() for column in (batch.text("key"), batch.positions, *numbers)]
    for key, position, since, attempts, forced in zip(*columns, strict=True):
        message, earlier = messages.get(key), last.get(key)
        if message:
            message.epoch = epoch
        if earlier and earlier.answer == ACCEPTED:
            outdated = key in faults or (message is not None and not _same(message, earlier))
            message = Message(
                key, "", earlier.deleted, earlier.info, digest=earlier.digest, epoch=earlier.epoch
            )
            message.ticket, message.accepted_at, message.outdated = earlier.ticket, earlier.at, outdated
        elif key in faults:
            result.faulty[position] = faults[key]
            continue
        elif message is None:
            result.filtered.append(position)
            continue
        message.position, message.since, message.attempts, message.forced = position, since, attempts, forced
        # The time goes into the Idempotency-Key, so no call of a new epoch is taken for an earlier one.
        message.changed = max(since, message.epoch)
        if earlier is None:
            result.calls.append(message)
        else:
            _follow_on(result, message, earlier, line, now)
    return result


def _messages(
    shaper: Shaper, batch: Batch, last: Mapping[str, Any], result: Plan
) -> tuple[dict[str, Message], dict[str, str]]:
    """By key, what the destination should be told if it knew nothing, and why that cannot be made."""
    keys = batch.text("key")
    present, faults, hidden = shaper.present(keys)
    messages = {key: Message(key, body, False, info) for key, body, info in present}
    if shaper.stream.send_deletions and shaper.can_delete and shaper.info_can_move:
        for key, message in messages.items():
            if key in last and _has_moved(message, earlier := last[key]):
                messages[key] = Message(key, earlier.info, True, earlier.info, makes_way=True)
    if shaper.stream.send_deletions and len(messages) + len(faults) < len(keys):
        gone = ~keys.is_in([*messages, *faults])
        result.before = dict(zip(keys.filter(gone), batch.text("before").filter(gone), strict=True))
        if shaper.can_delete:
            messages |= {m.key: m for m in _deletions(shaper, result.before, hidden, last, faults)}
        else:
            faults |= {key: f'Record "{key}"{_CANNOT_DELETE}' for key in result.before if key in last}
    bodies = pl.Series([message.body for message in messages.values()], dtype=pl.String)
    digests = bodies.hash().reinterpret(signed=True).to_list()
    for message, digest in zip(messages.values(), digests, strict=True):
        message.digest = digest
    return messages, faults


def _has_moved(message: Message, earlier: Any) -> bool:
    """Whether the destination may hold the record under other values of the same info."""
    if earlier.info in (None, message.info) or (earlier.deleted and earlier.answer == DELIVERED):
        return False
    # Other members mean another info expression, which says nothing of the record having moved.
    return from_json(earlier.info).keys() == from_json(message.info or "{}").keys()


def _same(message: Message, earlier: Any) -> bool:
    return _CONTENT(message) == _CONTENT(earlier)


def _follow_on(result: Plan, message: Message, earlier: Any, line: int, now: int) -> None:
    same = _same(message, earlier)
    message.number, message.doubt_until = earlier.number + 1, earlier.doubt_until
    if same and earlier.line == line and earlier.answer != UNCONFIRMED:
        message.answer, message.reply = earlier.answer, earlier.reply
        result.answered.append(message)
    elif same and earlier.answer != DELIVERED:
        message.version, message.changed = earlier.version, earlier.changed
        if earlier.answer == UNCONFIRMED:
            # However long an outage lasts, it leaves one row.
            message.number, message.replaces = earlier.number, True
        result.calls.append(message)
    elif same and not message.forced:
        result.unchanged.append(message.position)
    elif not same and earlier.doubt_until > now:
        result.held.append(message)
    else:
        message.version = earlier.version + 1
        result.calls.append(message)


def _deletions(
    shaper: Shaper,
    remains: Mapping[str, str | None],
    hidden: set[str],
    last: Mapping[str, Any],
    faults: dict[str, str],
) -> Iterator[Message]:
    """Deletions of records that are gone or `hidden` by the filter, if the destination may have them."""
    known = {key: last[key].info for key in remains if key in last}
    # The destination may have had a record from before the stream was made.
    unsent = {key: row for key, row in remains.items() if row and key not in last and key not in hidden}
    if shaper.has_expressions:
        known |= shaper.recall({key: from_json(row) for key, row in unsent.items()}, faults)
    else:
        known |= dict.fromkeys(unsent)
    generated = shaper.identify([key for key, info in known.items() if info is None])
    for key, info in known.items():
        yield Message(key, info or generated[key], True, info)
