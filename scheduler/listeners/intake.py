"""Turning pulled messages into Requests, in one transaction with their receipts."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b, sha256

import msgspec
import polars as pl
from django.db import connection, transaction

from edl import sql
from edl.engine.failures import explain
from edl.engine.submission import submit
from edl.errors import BadInput, Refused
from edl.models import Organization, Process
from edl.processor import Processor, processors
from scheduler.listeners.addressing import Addressed, Addresser
from scheduler.listeners.brokers.types import Message
from scheduler.listeners.dispatch import dispatcher_of
from scheduler.models import Burst, FailedMessage, Intake, Listener, MessageState, Receipt

_PACKED = msgspec.msgpack.Decoder(list[Message])


def record_new(
    listener: Listener, queue: str, pulled: Sequence[Message]
) -> tuple[Burst | None, list[Message]]:
    """Write a receipt for each message that has none, and return those. The caller holds the lease's lock."""
    new: dict[str, Message] = {}
    for message in pulled:
        named = f"{listener.pk}\0{queue}\0{message.id}\0".encode()
        new.setdefault(blake2b(named + message.body, digest_size=16).hexdigest(), message)
    for digest in Receipt.objects.filter(pk__in=list(new)).values_list("pk", flat=True):
        del new[digest]
    if not new:
        return None, []
    burst = Burst.objects.create(listener=listener, size=len(new))
    sql.insert(connection, Receipt._meta.db_table, pl.DataFrame({"digest": list(new), "burst_id": burst.pk}))
    return burst, list(new.values())


def lanes_of(listener: Listener) -> int:
    """Handlers run inside a transaction, and SQLite has one at a time."""
    return 1 if connection.vendor == "sqlite" else listener.pool_size


def takes_one_at_a_time(process: Process | None) -> bool:
    """Whether messages in one Request would share their fate, or could not be told from its items."""
    return process is not None and (
        process.synchronous
        or process.format not in ("", "json", "jsonl")
        or bool(process.format_options.get("path"))
        or processors[process.processor].unwrap is not Processor.unwrap
    )


def submit_messages(
    listener: Listener, messages: Sequence[Message], lanes: int, *, wake: bool = False
) -> list[FailedMessage]:
    """Add the Requests, and return an unsaved dead letter for each message that goes nowhere."""
    addresser, dead = Addresser(listener), []
    groups: dict[tuple[Organization, int | None], list[Addressed]] = defaultdict(list)

    def give_up(message: Message, error: Exception) -> None:
        dead.append(failure_of(listener, listener.organization_id, message))
        dead[-1].state, dead[-1].cause, dead[-1].tries = MessageState.DEAD, explain(error), 1
        dead[-1].due_at = dead[-1].failed_at

    def add(process: Process, group: list[Addressed], lane: int | None) -> None:
        try:
            _submit(listener, process, group, lane, lanes, wake)
        except (BadInput, Refused) as error:
            if len(group) == 1:
                return give_up(group[0].message, error)
            add(process, group[: len(group) // 2], lane)
            add(process, group[len(group) // 2 :], lane)

    for message in messages:
        try:
            found = addresser.address(message)
        except (BadInput, Refused) as error:
            give_up(message, error)
        else:
            lane = zlib.crc32((message.key or message.id).encode()) % lanes if found.handled else None
            groups[found.organization, lane].append(found)
    for (organization, lane), group in groups.items():
        process = addresser.process if lane is None else dispatcher_of(listener, organization)
        assert process is not None
        for part in ([one] for one in group) if takes_one_at_a_time(process) else [group]:
            add(process, part, lane)
    return dead


def _submit(
    listener: Listener, process: Process, group: list[Addressed], lane: int | None, lanes: int, wake: bool
) -> None:
    alone = takes_one_at_a_time(process)
    with transaction.atomic():
        request = submit(
            process,
            b"\n".join(found.item for found in group),
            organization=group[0].organization,
            name=f"{listener.key}.{'json' if alone else 'jsonl'}",
            format="" if alone else "jsonl",
            format_options=None if alone else {"charset": "utf-8"},
            context={"listener": listener.key},
            submitted_by=f"Listener {listener.key}",
            origin=listener.origin,
            pinned={"partial": True, "messages": True} | ({} if lane is None else {"lane": lane}),
            wake=wake,
        )
        kept = [(found.message.id, found.message.body, found.message.key) for found in group]
        Intake.objects.create(
            request=request,
            listener=listener,
            messages=zlib.compress(msgspec.msgpack.encode(kept), 1),
            lanes=0 if lane is None else lanes,
        )


def messages_of(intake: Intake) -> list[Message]:
    return _PACKED.decode(zlib.decompress(intake.messages))


def failure_of(listener: Listener, organization: int, message: Message) -> FailedMessage:
    return FailedMessage(
        listener=listener,
        organization_id=organization,
        message_id=message.id,
        key=message.key,
        body=message.body,
        digest=sha256(message.body).hexdigest(),
    )
