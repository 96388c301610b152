import json

from tests.installation import LOADBAY
from tests.monitoring import heard, make_channel
from tests.waiting import until


def test_beat_alone_tells_that_no_worker_runs_and_then_that_one_does(installation, redis, receiver):
    make_channel(receiver)
    installation.env |= {"CELERY_BROKER_URL": redis.url, "LOADBAY_PULSE_SECONDS": "0.7"}
    celery = {"program": LOADBAY.with_name("celery")}
    installation.start("--app=project.celery", "beat", **celery)
    until(lambda: receiver.calls, timeout=90)
    assert "No worker is running." in receiver.calls[0].json()["text"]
    installation.start("--app=project.celery", "worker", "--concurrency=1", **celery)
    until(lambda: len(receiver.calls) > 1, timeout=90)
    assert heard(receiver)[:2] == [("opened", "stopped"), ("cleared", "stopped")]
    installation.env["LOADBAY_PULSE_SECONDS"] = "10"
    findings = json.loads(installation.run("doctor", "--json").stdout)
    assert [found for found in findings if not found["ok"] and "Disk" not in found["subject"]] == []
    assert "Redis answers." in [found["message"] for found in findings]
