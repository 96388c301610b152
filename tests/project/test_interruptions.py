"""Commands whose reader goes away, or whose user presses Ctrl-C."""

import os
import signal

import pytest

from datasources.datasets.loading import process_of
from edl.engine.submission import submit
from edl.engine.worker import perform
from edl.models import Line, Request
from tests.loading import column, make_dataset, make_process, priced, run
from tests.waiting import until


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(("price", "unbuffered", "status"), [("bad", "1", 1), ("bad", "", 1), ("2", "1", 0)])
def test_a_closed_pipe_leaves_the_exit_status_as_it_is(installation, closed_pipe, price, unbuffered, status):
    dataset = make_dataset(sku="text", price="decimal")
    (installation.folder / "feed.csv").write_text(priced(a=1, b=price))
    installation.env["PYTHONUNBUFFERED"] = unbuffered
    streams = {"capture_output": False, "stdout": closed_pipe, "stderr": closed_pipe}
    assert installation.run("load", "feed.csv", "--into", "products", **streams).returncode == status
    assert column(dataset)["a"] == 1


def test_a_closed_pipe_does_not_hide_the_failure_of_a_command_that_only_prints(installation, closed_pipe):
    streams = {"capture_output": False, "stdout": closed_pipe, "stderr": closed_pipe}
    assert installation.run("export", "nothing", **streams).returncode == 1


def test_a_cancelled_load_is_not_finished_by_the_next_one_and_can_be_undone(installation):
    dataset = make_dataset(sku="text", price="decimal")
    process = make_process("load-dataset", options={"dataset": "products"}, record_size=1)
    wrong = submit(process, priced(a=1, b=1), name="wrong.csv")
    perform("request", wrong.pk)
    perform("line", wrong.lines.first().pk)
    cancelled = installation.run("cancel", wrong.pk)
    assert cancelled.returncode == 0
    assert cancelled.stderr.endswith(f"1 of its 2 items.\nTo take that back: loadbay undo {wrong.pk}\n")
    run(dataset, priced(c=1))
    assert list(column(dataset)) == ["a", "c"]
    assert installation.run("undo", wrong.pk).returncode == 0
    assert list(column(dataset)) == ["c"]


def test_ctrl_c_names_a_request_that_the_command_has_submitted_and_not_yet_followed(installation):
    dataset = make_dataset(sku="text", price="decimal")
    run(dataset, priced(a=1))
    ahead = submit(process_of(dataset), priced(a=2), name="feed.csv")
    perform("request", ahead.pk)
    Line.objects.filter(request=ahead).update(due_at="2999-01-01T00:00Z")
    edit = installation.start("edit", "products", "a", "price=3")
    waiting = until(Request.objects.filter(submitted_by="loadbay edit").exclude(reading={}).first, timeout=60)
    edit.send_signal(signal.SIGINT)
    assert edit.wait(20) == 130
    assert f"To stop it: loadbay cancel {waiting.pk}\n" in installation.output(edit)
    assert f"cancel {ahead.pk}\n" not in installation.output(edit)
