"""Redis Streams."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.conf import settings

from edl.data.cells import to_json
from edl.errors import Refused
from edl.options import OptionsForm, SecretField
from edl.registry import register
from edl.secrets.scrubbing import remember
from scheduler.listeners.brokers.logs import LogListenerType, Offset
from scheduler.listeners.brokers.types import TOKEN, Message, as_text

#: Every process reads under this name, so whoever takes over finds what was left unacknowledged.
CONSUMER = "loadbay"
BODY_FIELDS = (b"body", b"data", b"message")
#: A stream counts as one partition.
_PARTITION = "0"


class RedisOptions(OptionsForm):
    harmless = ("group",)

    url = SecretField(
        label="URL",
        required=False,
        address=True,
        help_text="Such as rediss://:password@host:6379/0. Unless set, REDIS_URL or else Celery's Redis.",
    )
    group = forms.CharField(required=False, help_text="The consumer group. Unless set, loadbay.LISTENER-ID.")


@register("redis")
class RedisStream(LogListenerType):
    label = "Redis Streams"
    Options = RedisOptions
    client: Any = None

    def connect(self) -> None:
        import redis

        url = self.options["url"] or os.environ.get("REDIS_URL") or settings.CELERY_BROKER_URL
        if not url.startswith(("redis://", "rediss://", "unix://")):
            raise Refused("Set the connection's url, or the variable REDIS_URL, to a redis:// address.")
        self.client = redis.Redis.from_url(url, protocol=2, socket_timeout=10, socket_connect_timeout=5)
        remember(self.client.get_connection_kwargs().get("password") or "")
        self.group = self.options["group"] or f"loadbay.{self.listener.key}"
        self.after = "0"
        try:
            self.client.xgroup_create(self.queue, self.group, "0", mkstream=True)
        except redis.ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    def server(self) -> str:
        address = self.client.get_connection_kwargs()
        place = address.get("path") or f"{address.get('host', 'localhost')}:{address.get('port', 6379)}"
        return f"{place}/{address.get('db', 0)}"

    def offset_of(self, message: Message) -> tuple[str, Offset]:
        return _PARTITION, _offset(message.id)

    def messages_at(self, offsets: Mapping[str, Offset]) -> dict[str, Message | None]:
        if _offset(self.client.xinfo_stream(self.queue)["last-generated-id"].decode()) < offsets[_PARTITION]:
            return {}
        id = _id(offsets[_PARTITION])
        entries = self.client.xrange(self.queue, id, id)
        return {_PARTITION: _message(id, entries[0][1]) if entries else None}

    def acknowledged(self) -> dict[str, Offset]:
        for group in self.client.xinfo_groups(self.queue):
            if group["name"].decode() == self.group and not group["pending"]:
                return {_PARTITION: _offset(group["last-delivered-id"].decode())}
        return {}

    def resume_after(self, offsets: Mapping[str, Offset]) -> None:
        for id in map(_id, offsets.values()):
            self.client.xgroup_setid(self.queue, self.group, id)
            while stored := self.client.xpending_range(self.queue, self.group, "-", id, 1000):
                self.acknowledge([Message(entry["message_id"].decode(), b"") for entry in stored])

    def pull(self, most: int, wait: float) -> list[Message]:
        entries = self._pending(most, None) or (self._pending(most, int(wait * 1000) or 1) if wait else [])
        messages = [_message(id.decode(), fields or {}) for id, fields in entries]
        if messages:
            self.after = messages[-1].id
        return messages

    def _pending(self, most: int, block: int | None) -> list[Any]:
        """New entries join the pending ones, which are then read from the oldest.

        So an entry that a former reader took at its last moment still comes in its place.
        """
        calls = self.client.pipeline(transaction=False)
        calls.xreadgroup(self.group, CONSUMER, {self.queue: ">"}, most, block)
        calls.xreadgroup(self.group, CONSUMER, {self.queue: self.after}, most)
        streams = calls.execute()[1]
        return streams[0][1] if streams else []

    def acknowledge(self, messages: Sequence[Message]) -> None:
        self.client.xack(self.queue, self.group, *(message.id for message in messages))
        self.after = "0"

    def bury(self, message: Message, notes: Mapping[str, str]) -> str:
        fields = {"body": message.body, **({"key": message.key} if message.key else {}), **notes}
        return self.client.xadd(self.dead_letter_queue, fields).decode()

    def remove_buried(self, copies: Sequence[str]) -> None:
        self.client.xdel(self.dead_letter_queue, *copies)

    def close(self) -> None:
        if self.client:
            self.client.close()


def _offset(id: str) -> Offset:
    return tuple(map(int, id.split("-")))


def _id(offset: Offset) -> str:
    return "-".join(map(str, offset))


def _message(id: str, fields: dict[bytes, bytes]) -> Message:
    """The body is in a field of its own. Otherwise the fields themselves are the body."""
    key, token = as_text(fields.get(b"key")), as_text(fields.get(TOKEN.encode()))
    own = [name for name in fields if name != b"key" and not name.startswith(b"loadbay-")]
    if b"body" in fields or (len(own) == 1 and own[0] in BODY_FIELDS):
        return Message(id, fields[b"body" if b"body" in fields else own[0]], key, token)
    try:
        body = to_json({name.decode(): value.decode() for name, value in fields.items()}).encode()
    except UnicodeError:
        body = b"\n".join(name + b"=" + value for name, value in fields.items())
    # An entry that was trimmed from the stream before it was acknowledged has no fields.
    return Message(id, body if fields else b"", key, token)
