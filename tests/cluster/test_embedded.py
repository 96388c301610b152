"""`serve` and `load`, stopped in mid-window and followed by a new process."""

import json
import signal

import pytest

from edl.engine.submission import submit
from edl.models import Line, Request
from tests.cluster.receipts import assert_exactly_once, assert_held_in_mid_window, feed, receipts_process
from tests.cluster.stack import QUICK


def start_load(installation, gate):
    (installation.folder / "feed.json").write_text(json.dumps(feed(gate)))
    load = installation.start("load", "feed.json", "--process", receipts_process().key)
    gate.holds()
    pk = Request.objects.get().pk
    assert_held_in_mid_window(pk)
    return load, pk


def start_serve(installation, gate):
    pk = submit(receipts_process(), feed(gate)).pk
    installation.serve()
    gate.holds()
    assert_held_in_mid_window(pk)
    return installation.server, pk


@pytest.mark.parametrize("start", [start_serve, start_load])
def test_a_new_server_finishes_what_a_killed_process_left(each_installation, gate, start):
    each_installation.env |= QUICK
    process, pk = start(each_installation, gate)
    process.kill()
    process.wait()
    each_installation.serve()
    assert_exactly_once(pk)


def test_sigterm_stops_a_busy_server_and_hands_its_lines_back(postgresql, installation, gate):
    server, pk = start_serve(installation, gate)
    server.terminate()
    assert server.wait(20) == 0
    assert not Line.objects.exclude(lease_until=None).exists()
    assert installation.run("load", "--resume", pk).returncode == 0
    assert_exactly_once(pk)


def test_ctrl_c_in_a_load_says_how_to_go_on(installation, gate):
    load, pk = start_load(installation, gate)
    load.send_signal(signal.SIGINT)
    assert load.wait(20) == 130
    assert installation.output(load).endswith(f"loadbay load --resume {pk}\n")
    assert "Traceback" not in installation.output(load)
    assert not Line.objects.exclude(lease_until=None).exists()
    assert installation.run("load", "--resume", pk).returncode == 0
    assert_exactly_once(pk)


def test_a_load_that_was_interrupted_can_be_cancelled_as_its_message_says(installation, gate):
    load, pk = start_load(installation, gate)
    load.send_signal(signal.SIGINT)
    assert load.wait(20) == 130
    assert f"To stop it: loadbay cancel {pk}\n" in installation.output(load)
    assert installation.run("cancel", pk).stdout == "Cancelled.\n"
    resumed = installation.run("load", "--resume", pk)
    assert (resumed.returncode, resumed.stderr) == (1, f"The status of Request {pk} is Voided.\n")


def test_a_server_uses_redis_when_it_is_named(postgresql, installation, redis, gate):
    installation.env |= QUICK | {"CELERY_BROKER_URL": redis.url}
    _, pk = start_serve(installation, gate)
    redis.restart()
    gate.open()
    assert_exactly_once(pk)
    assert_exactly_once(submit("receipts", feed()).pk)
    assert "Waiting for the broker" in installation.output(installation.server)
