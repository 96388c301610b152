"""Apache Kafka."""

import logging
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from django import forms

from datasources.storages.options import certificate_field
from edl.errors import Refused, Unavailable
from edl.extras import import_extra
from edl.options import Flag, OptionsForm, SecretField
from edl.registry import register
from scheduler.listeners.brokers.logs import LogListenerType, Offset
from scheduler.listeners.brokers.types import TOKEN, Message, as_text

logger = logging.getLogger("loadbay.listeners.kafka")

_TIMEOUT_SECONDS = 10
#: How often the broker is asked for new partitions, which also shows that it is still there.
_LOOK_SECONDS = 10
#: Kafka forgets the offset of an assigned partition a week after its last commit, even while it is read.
_RENEW_SECONDS = 600


class KafkaOptions(OptionsForm):
    harmless = ("group",)

    bootstrap_servers = forms.CharField(
        required=False, help_text="host:port, with commas between. Unless set, KAFKA_BOOTSTRAP_SERVERS."
    )
    group = forms.CharField(required=False, help_text="The consumer group. Unless set, loadbay.LISTENER-ID.")
    tls = Flag(
        label="TLS", help_text="Encrypt the connection, and verify the brokers. Always on with a user."
    )
    ca_certificate = certificate_field()
    user = forms.CharField(required=False, help_text="For SASL.")
    password = SecretField(required=False, help_text="The SASL user's password.")
    mechanism = forms.ChoiceField(
        choices=[(name, name) for name in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")],
        initial="PLAIN",
        required=False,
        help_text="How the user signs in.",
    )


@register("kafka")
class Kafka(LogListenerType):
    """It takes all partitions and only reports its offsets to the group, so a takeover needs no rebalance."""

    label = "Kafka"
    Options = KafkaOptions
    consumer: Any = None
    producer: Any = None

    def connect(self) -> None:
        self.kafka = import_extra("confluent_kafka", "kafka", "This listener")
        self.consumer = self._new_consumer({})
        self.partitions: set[int] = set()
        self._take_partitions()
        self.renew_at = 0.0

    def _new_consumer(self, more: dict[str, Any]) -> Any:
        return self.kafka.Consumer(
            self._settings()
            | {
                "group.id": self.options["group"] or f"loadbay.{self.listener.key}",
                "enable.auto.commit": False,
                "auto.offset.reset": "earliest",
                "isolation.level": "read_committed",
                "fetch.wait.max.ms": 200,
                "fetch.queue.backoff.ms": 50,
                "queued.max.messages.kbytes": 16_384,
            }
            | more
        )

    def _settings(self) -> dict[str, Any]:
        options = self.options
        if not (servers := options["bootstrap_servers"] or os.environ.get("KAFKA_BOOTSTRAP_SERVERS")):
            raise Refused("Set the connection's bootstrap_servers, or the variable KAFKA_BOOTSTRAP_SERVERS.")
        settings = {"bootstrap.servers": servers, "client.id": "loadbay", "logger": logger, "log_level": 2}
        if options["ca_certificate"]:
            settings["ssl.ca.pem"] = options["ca_certificate"]
        if options["user"]:
            settings |= {
                "security.protocol": "SASL_SSL",
                "sasl.mechanism": options["mechanism"] or "PLAIN",
                "sasl.username": options["user"],
                "sasl.password": options["password"] or "",
            }
        elif options["tls"] or options["ca_certificate"]:
            settings["security.protocol"] = "SSL"
        return settings

    def _take_partitions(self) -> None:
        metadata = self.consumer.list_topics(self.queue, timeout=_TIMEOUT_SECONDS)
        self.cluster, topic = metadata.cluster_id or "", metadata.topics[self.queue]
        if topic.error:
            raise Refused(f'The topic "{self.queue}" cannot be read: {topic.error.str()}.')
        if new := topic.partitions.keys() - self.partitions:
            self.consumer.incremental_assign([self.kafka.TopicPartition(self.queue, n) for n in new])
            self.partitions |= new
        self.looked = time.monotonic()

    def server(self) -> str:
        return self.cluster

    def offset_of(self, message: Message) -> tuple[str, Offset]:
        number, offset = message.handle
        return str(number), (offset,)

    def messages_at(self, offsets: Mapping[str, Offset]) -> dict[str, Message | None]:
        found: dict[str, Message | None] = {}
        with closing(self._new_consumer({"enable.partition.eof": True})) as consumer:
            sought = {}
            for wanted in self._partitions_at(offsets):
                first, end = consumer.get_watermark_offsets(wanted, timeout=_TIMEOUT_SECONDS)
                if wanted.offset < end:
                    found[str(wanted.partition)] = None
                if first <= wanted.offset < end:
                    sought[wanted.partition] = wanted
            consumer.incremental_assign(list(sought.values()))
            while sought:
                if (record := consumer.poll(_TIMEOUT_SECONDS)) is None:
                    raise Unavailable("Kafka did not hand out the last message that was read.")
                at_end = record.error() and record.error().code() == self.kafka.KafkaError._PARTITION_EOF
                message = None if at_end else self._message(record)
                if wanted := sought.pop(record.partition(), None):
                    consumer.incremental_unassign([wanted])
                    if record.offset() == wanted.offset:
                        found[str(wanted.partition)] = message
        return found

    def acknowledged(self) -> dict[str, Offset]:
        return {str(number): (at - 1,) for number, at in self._committed().items() if at}

    def resume_after(self, offsets: Mapping[str, Offset]) -> None:
        nexts = self._partitions_at({partition: (at + 1,) for partition, (at,) in offsets.items()})
        self.consumer.incremental_unassign(nexts)
        self.consumer.incremental_assign(nexts)
        if lasts := [Message("", b"", handle=(at.partition, at.offset - 1)) for at in nexts]:
            self.acknowledge(lasts)

    def _partitions_at(self, offsets: Mapping[str, Offset]) -> list[Any]:
        return [
            self.kafka.TopicPartition(self.queue, int(partition), offset)
            for partition, (offset,) in offsets.items()
            if int(partition) in self.partitions
        ]

    def _committed(self) -> dict[int, int]:
        partitions = [self.kafka.TopicPartition(self.queue, number) for number in self.partitions]
        stored = self.consumer.committed(partitions, timeout=_TIMEOUT_SECONDS)
        return {found.partition: found.offset for found in stored if found.offset >= 0}

    def _renew_offsets(self) -> None:
        """Without this, the tools that watch a group's lag would lose sight of a quiet partition."""
        self._commit(self._committed())
        self.renew_at = time.monotonic() + _RENEW_SECONDS

    def pull(self, most: int, wait: float) -> list[Message]:
        if time.monotonic() >= self.renew_at:
            self._renew_offsets()
        if time.monotonic() - self.looked > _LOOK_SECONDS:
            self._take_partitions()
        # `consume` would wait until it has all that it was asked for.
        if (first := self.consumer.poll(wait)) is None:
            return []
        return [self._message(record) for record in (first, *self.consumer.consume(most - 1, 0))]

    def _message(self, record: Any) -> Message:
        if record.error():
            raise Unavailable(f"Kafka: {record.error().str()}")
        place = record.partition(), record.offset()
        token = as_text(dict(record.headers() or ()).get(TOKEN))
        # The time tells the message from one at the same offset of a topic that was made anew.
        id = f"{place[0]}-{place[1]}@{record.timestamp()[1]}"
        return Message(id, record.value() or b"", as_text(record.key()), token, place)

    def acknowledge(self, messages: Sequence[Message]) -> None:
        last = dict(message.handle for message in messages)
        self._commit({number: at + 1 for number, at in last.items()})

    def _commit(self, nexts: Mapping[int, int]) -> None:
        offsets = [self.kafka.TopicPartition(self.queue, number, at) for number, at in nexts.items()]
        for committed in self.consumer.commit(offsets=offsets, asynchronous=False) if offsets else ():
            if committed.error:
                raise Unavailable(f"Kafka took no offset: {committed.error.str()}")

    def bury(self, message: Message, notes: Mapping[str, str]) -> str:
        if self.producer is None:
            patience = {"message.timeout.ms": _TIMEOUT_SECONDS * 1000, "message.max.bytes": 64 << 20}
            self.producer = self.kafka.Producer(self._settings() | patience | {"acks": "all", "linger.ms": 0})
        reports: list[Any] = []
        self.producer.produce(
            self.dead_letter_queue,
            message.body,
            message.key or None,
            headers=dict(notes),
            on_delivery=lambda *report: reports.append(report),
        )
        self.producer.flush(_TIMEOUT_SECONDS + 1)
        if not reports or reports[0][0]:
            raise Unavailable(reports[0][0].str() if reports else "Kafka did not answer.")
        return f"{reports[0][1].partition()}-{reports[0][1].offset()}"

    def close(self) -> None:
        if self.consumer is not None:
            self.consumer.close()
