import signal

import pytest

from edl.models import Request
from scheduler.models import AccountSettings, ListenerLease, Receipt
from tests.queues import numbers, settled
from tests.shop.gates import Gate
from tests.waiting import until

KEYS = 7


@pytest.fixture
def start(installation):
    def run(source, command="listen"):
        installation.env |= {"ORDERS_QUEUE": source.name, "AWS_EC2_METADATA_DISABLED": "true"}
        installation.env |= {"LOADBAY_LEASE_SECONDS": "1.5", "LOADBAY_SWEEP_SECONDS": "0.1"}
        installation.env |= {"LOADBAY_LOG_LEVEL_SECONDS": "0.05"}
        if command == "serve":
            installation.serve()
            return installation.server
        return installation.start(command)

    return run


def test_a_listener_killed_in_mid_stream_loses_and_doubles_nothing(postgresql, queue, new_listener, start):
    new_listener(queue, key="till", pool_size=3, visibility_timeout=2, poll_wait=1)
    step = 20 if queue.type == "sqs" else 250
    processes = {process.pid: process for process in (start(queue), start(queue))}

    def send(part):
        bodies = ({"number": number} for number in range(part * step, (part + 1) * step))
        queue.send(*bodies, key=lambda body: f"k{body['number'] % KEYS}")

    send(0)
    until(settled, timeout=60)
    send(1)
    until(lambda: Receipt.objects.count() > step, interval=0)
    processes[int(ListenerLease.objects.get().holder.split()[0].rpartition(":")[2])].kill()
    assert len(numbers()) < 2 * step
    send(2)
    until(lambda: settled() >= 3 * step, timeout=60, interval=0.1)
    written = numbers()
    for key in range(KEYS):
        assert [number for number in written if number % KEYS == key] == list(range(key, 3 * step, KEYS))


@pytest.mark.parametrize("command", ["listen", "serve"])
def test_sigterm_finishes_what_is_in_flight(postgresql, redis_queue, new_listener, start, tmp_path, command):
    gate = Gate(tmp_path / "gate")
    new_listener(redis_queue, key="till")
    redis_queue.send({"number": 1, "gate": str(gate.path)})
    process = start(redis_queue, command)
    gate.holds()
    process.send_signal(signal.SIGTERM)
    until(lambda: not ListenerLease.objects.get().held)
    redis_queue.send({"number": 2})
    with pytest.raises(TimeoutError):
        until(lambda: process.poll() is not None, timeout=2.5 if command == "serve" else 0.2)
    gate.open()
    assert process.wait(20) == 0
    assert (numbers(), Receipt.objects.count()) == ([1], 1)


def test_the_log_level_changes_in_a_running_process_and_the_timeout_ends_it(
    postgresql, redis_queue, new_listener, start, installation, tmp_path
):
    listener = new_listener(redis_queue, key="till", shutdown_timeout=1)
    process, gate = start(redis_queue), Gate(tmp_path / "gate")
    redis_queue.send({"number": 1})
    until(settled, timeout=60)
    AccountSettings.objects.create(organization=listener.organization, log_level="DEBUG")
    until(
        lambda: redis_queue.send({"number": 2}) or "Receipt 2" in installation.output(process), interval=0.2
    )
    assert "Receipt 1" not in installation.output(process)

    redis_queue.send({"number": 3, "gate": str(gate.path)})
    gate.holds()
    process.terminate()
    assert process.wait(20) == 0
    assert 3 not in numbers()
    assert Request.objects.exclude(status="SUCCESS").exists()


def test_a_missing_queue_variable_is_refused_by_name(redis_queue, new_listener, installation):
    new_listener(redis_queue, name="NO_SUCH_QUEUE_VARIABLE")
    result = installation.run("listen")
    assert result.returncode == 1
    assert "NO_SUCH_QUEUE_VARIABLE is not set" in result.stderr
