import sys

from tests.waiting import until

#: The first greeting fails as kombu's does when Redis goes away under it.
WORKER = """
from celery.worker.consumer.mingle import Mingle
from kombu.exceptions import OperationalError
from project.celery import app

failures = [OperationalError("Connection reset by peer")]

def greet(self, consumer):
    if failures:
        raise failures.pop()
    print("It has come again.")
    return {}

Mingle.send_hello = greet
app.worker_main(["worker", "--concurrency=1"])
"""


def test_a_worker_that_loses_redis_while_it_greets_the_others_connects_again(new_installation, redis):
    new_installation.env["CELERY_BROKER_URL"] = redis.url
    worker = new_installation.start("-c", WORKER, program=sys.executable)
    until(
        lambda: worker.poll() is not None or "has come again" in new_installation.output(worker), timeout=90
    )
    assert worker.poll() is None
