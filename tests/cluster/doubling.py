"""Having Redis deliver every message twice."""

import json
import threading
import uuid
from contextlib import contextmanager

import redis

_COPY = "copy-"


@contextmanager
def doubled_messages(server):
    """Watch what anyone pushes to a queue, and push it again. Yields the names of the tasks so repeated."""
    repeated = []
    with redis.Redis.from_url(server.url) as client, client.monitor() as monitor:

        def repeat():
            for event in monitor.listen():
                if event["command"] == "ECHO enough":
                    return
                if event["command"].startswith("LPUSH loadbay."):
                    _, queue, text = event["command"].split(" ", 2)
                    message = json.loads(text)
                    if not message["properties"]["delivery_tag"].startswith(_COPY):
                        message["properties"]["delivery_tag"] = f"{_COPY}{uuid.uuid4()}"
                        client.lpush(queue, json.dumps(message))
                        repeated.append(message["headers"]["task"])

        repeater = threading.Thread(target=repeat, daemon=True)
        repeater.start()
        try:
            yield repeated
        finally:
            client.echo("enough")
            repeater.join(10)
