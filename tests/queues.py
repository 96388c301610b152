"""A new queue on each kind of broker, with what a producer and an operator would do to it."""

import io
import json
import logging
import uuid
from contextlib import redirect_stdout

import pytest
import redis
from django.core.management import call_command

from edl.models import Request
from scheduler.listeners.brokers.types import listener_types
from tests.shop.models import Receipt


class Queue:
    def __init__(self):
        self.name = f"orders-{uuid.uuid4().hex[:8]}"

    def stored_connection(self):
        return listener_types[self.type].Options.check(self.connection, trusted=True)

    def send(self, *bodies, key="k", notes=None):
        """`key` may be a function of the body."""
        self.put(
            [
                (b if isinstance(b, bytes) else json.dumps(b).encode(), key(b) if callable(key) else key)
                for b in bodies
            ],
            notes or {},
        )


class RedisQueue(Queue):
    type = "redis"

    def __init__(self, server):
        super().__init__()
        self.connection, self.client = {"url": server.url}, redis.Redis.from_url(server.url, protocol=2)

    def put(self, messages, notes):
        calls = self.client.pipeline(transaction=False)
        for body, key in messages:
            calls.xadd(self.name, {"body": body, "key": key, **notes})
        calls.execute()

    def dead_letters(self):
        return [
            (
                fields[b"body"],
                {k.decode(): v.decode() for k, v in fields.items() if k.startswith(b"loadbay-")},
            )
            for _, fields in self.client.xrange(f"{self.name}-dlq")
        ]


class SqsQueue(Queue):
    type = "sqs"

    def __init__(self, moto, fifo=True):
        super().__init__()
        self.fifo, self.client = fifo, moto.client("sqs")
        self.dead_name, self.name = (name + ".fifo" * fifo for name in (f"{self.name}-dlq", self.name))
        attributes = {"FifoQueue": "true"} if fifo else {}
        self.url = self.client.create_queue(QueueName=self.name, Attributes=attributes)["QueueUrl"]
        self.connection = {
            "endpoint": moto.url,
            "region": "us-east-1",
            "access_key_id": moto.access_key_id,
            "secret_access_key": moto.secret_access_key,
        }

    def put(self, messages, notes):
        attributes = {name: {"DataType": "String", "StringValue": text} for name, text in notes.items()}
        entries = [
            {"Id": str(number), "MessageBody": body.decode(), "MessageAttributes": attributes}
            | ({"MessageGroupId": key, "MessageDeduplicationId": uuid.uuid4().hex} if self.fifo else {})
            for number, (body, key) in enumerate(messages)
        ]
        for start in range(0, len(entries), 10):
            self.client.send_message_batch(QueueUrl=self.url, Entries=entries[start : start + 10])

    def dead_letters(self):
        urls = self.client.list_queues(QueueNamePrefix=self.dead_name).get("QueueUrls", [])
        asked = {"MaxNumberOfMessages": 10, "VisibilityTimeout": 0, "MessageAttributeNames": ["All"]}
        return [
            (found["Body"].encode(), {k: v["StringValue"] for k, v in found["MessageAttributes"].items()})
            for url in urls
            for found in self.client.receive_message(QueueUrl=url, **asked).get("Messages", [])
        ]


class KafkaQueue(Queue):
    type = "kafka"

    def __init__(self, cluster):
        super().__init__()
        self.producer = cluster
        (broker,) = cluster.list_topics(self.name, timeout=10).brokers.values()
        self.connection = {"bootstrap_servers": f"{broker.host}:{broker.port}"}

    def put(self, messages, notes):
        for body, key in messages:
            self.producer.produce(self.name, body, key, headers=notes)
        assert self.producer.flush(20) == 0

    def dead_letters(self):
        from confluent_kafka import Consumer, TopicPartition

        topic, servers = f"{self.name}-dlq", self.connection["bootstrap_servers"]
        consumer = Consumer({"bootstrap.servers": servers, "group.id": "operator", "fetch.wait.max.ms": 10})
        numbers = self.producer.list_topics(topic, timeout=10).topics[topic].partitions
        partitions = [TopicPartition(topic, number, 0) for number in numbers]
        count = sum(consumer.get_watermark_offsets(partition, timeout=10)[1] for partition in partitions)
        consumer.assign(partitions)
        records = consumer.consume(count, 10) if count else []
        consumer.close()
        return [(r.value(), {name: value.decode() for name, value in r.headers()}) for r in records]


@pytest.fixture(scope="session")
def kafka_cluster():
    """librdkafka's mock cluster, which lives in this producer and speaks Kafka's protocol on loopback."""
    from confluent_kafka import Producer

    return Producer({"test.mock.num.brokers": 1, "logger": logging.getLogger("tests.kafka"), "linger.ms": 1})


@pytest.fixture
def kafka_queue(kafka_cluster):
    return KafkaQueue(kafka_cluster)


@pytest.fixture
def redis_queue(redis):
    return RedisQueue(redis)


@pytest.fixture
def sqs_queue(moto):
    return SqsQueue(moto)


@pytest.fixture(params=["redis", "kafka", "sqs"])
def queue(request):
    return request.getfixturevalue(f"{request.param}_queue")


def envelope(payload, **changes):
    return {"name": "sale", "accountId": "default", "retailerId": "default", "payload": payload} | changes


def numbers():
    """What the tills have written, in order."""
    return list(Receipt.objects.order_by("pk").values_list("number", flat=True))


def settled():
    """How many messages are in Requests that have succeeded."""
    return sum(Request.objects.filter(status="SUCCESS").values_list("read", flat=True))


def exported(dataset):
    with redirect_stdout(io.TextIOWrapper(printed := io.BytesIO())):
        call_command("export", dataset)
        return [json.loads(line) for line in printed.getvalue().splitlines()]
