"""SQS as the transport of the engine's own queues."""

import os
import sys
from pathlib import Path

import pytest

import edl
from tests.queues import numbers
from tests.servers.process import HOST
from tests.waiting import until

CELERY = Path(sys.executable).with_name("celery")


@pytest.fixture
def on_sqs(installation, moto):
    installation.env = {
        name: value for name, value in installation.env.items() if not name.startswith("AWS_")
    }
    installation.env |= {
        "CELERY_BROKER_URL": f"sqs://{moto.access_key_id}:{moto.secret_access_key}@{HOST}:{moto.port}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    yield installation
    # The long polls of a killed worker would take the next test's messages.
    sqs = moto.client("sqs")
    for url in sqs.list_queues(QueueNamePrefix="loadbay-").get("QueueUrls", []):
        sqs.delete_queue(QueueUrl=url)


@pytest.mark.parametrize("program", ["serve", "celery"])
def test_work_is_done_with_sqs_as_the_broker(on_sqs, moto, apply, program):
    apply("processes: [{key: sell, processor: receipts}]")
    edl.add_request("sell", [{"number": 1}, {"number": 2}])
    if program == "serve":
        on_sqs.serve()
    else:
        on_sqs.start(args=[CELERY, "--app=project.celery", "worker", "--pool=threads", "--concurrency=2"])
        on_sqs.start(args=[CELERY, "--app=project.celery", "beat"])
    until(lambda: numbers() == [1, 2], timeout=60, interval=0.1)
    names = {url.rpartition("/")[2] for url in moto.client("sqs").list_queues()["QueueUrls"]}
    assert {"loadbay-sweep", "loadbay-short"} <= names
