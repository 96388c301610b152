"""Messages a second from a queue into a dataset, with a listener's default properties.

    python -m benchmarks.listeners [--messages N] [--broker redis|kafka] [--database sqlite|postgresql]

The queue is filled first. The time runs from the start of the listener to the last committed record, in
one `loadbay listen` process. Kafka is librdkafka's mock cluster, which keeps 5 MB in a partition.
"""

import argparse
import os
import sqlite3
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import django
import psycopg
import yaml

TARGET = 2000


def product(number: int) -> dict[str, Any]:
    return {"sku": f"P{number:08}", "name": f"Product {number}", "price": "19.99", "stock": number % 500}


def configuration(queue: Any) -> str:
    fields = {"sku": "text", "name": "text", "price": "decimal", "stock": "integer"}
    listener = {"name": "QUEUE", "type": queue.type, "fluent-account": "default"}
    return yaml.dump(
        {
            "datasets": [{"key": "products", "key_fields": ["sku"], "fields": fields}],
            "processes": [{"key": "load", "processor": "load-dataset", "options": {"dataset": "products"}}],
            "listeners": {"feed": listener | {"connection": queue.connection, "props": {"process": "load"}}},
        }
    )


def measure(messages: int, broker: str, database: str) -> float:
    from confluent_kafka import Producer

    from tests.installation import Installation
    from tests.queues import KafkaQueue, RedisQueue
    from tests.servers.postgres import Postgres
    from tests.servers.redis import Redis
    from tests.waiting import until

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if broker == "redis":
            queue = RedisQueue(stack.enter_context(Redis()))
        else:
            queue = KafkaQueue(Producer({"test.mock.num.brokers": 1, "log_level": 3}))
        env = {"LOADBAY_HOME": str(folder), "QUEUE": queue.name}
        if database == "postgresql":
            env["DATABASE_URL"] = stack.enter_context(Postgres(durable=True)).new_database()
        installation = stack.enter_context(closing(Installation(env, folder)))
        (folder / "loadbay.yml").write_text(configuration(queue))
        installation.run("apply", "loadbay.yml", check=True)
        queue.send(*map(product, range(messages)), key=lambda body: body["sku"])
        if database == "postgresql":
            observer: Any = psycopg.connect(env["DATABASE_URL"], autocommit=True)
        else:
            observer = sqlite3.connect(folder / "loadbay.sqlite3")
        stack.callback(observer.close)

        def ask(query: str) -> Any:
            return observer.execute(query).fetchone()[0]

        installation.start("listen")
        until(lambda: ask("SELECT count(*) FROM scheduler_listenerlease"), timeout=60)
        start = time.monotonic()
        until(lambda: ask("SELECT sum(created) FROM edl_request") == messages, timeout=600, interval=0.05)
        return messages / (time.monotonic() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=50_000)
    parser.add_argument("--broker", choices=["redis", "kafka"], action="append")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], action="append")
    given = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    rates = {
        f"{broker} into {database}": measure(given.messages, broker, database)
        for broker in given.broker or ["redis", "kafka"]
        for database in given.database or ["sqlite", "postgresql"]
    }
    for name, rate in rates.items():
        print(f"{name}: {rate:,.0f} messages a second ({'meets' if rate >= TARGET else 'misses'} {TARGET:,})")


if __name__ == "__main__":
    main()
