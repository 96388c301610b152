import re
import signal
import threading

import httpx
from django.contrib.auth import authenticate

from datasources import demo
from edl import background
from edl.engine.submission import submit
from edl.models import Organization, Request
from project.server.administrator import create_administrator
from tests.cluster.receipts import ended
from tests.loading import counts, make_process
from tests.shop.gates import Gate
from tests.waiting import until


def test_the_demo_starts_from_nothing_serves_styles_and_stops_on_ctrl_c(new_installation):
    url = new_installation.serve(command="demo")
    server = new_installation.server
    with httpx.Client(base_url=url, trust_env=False, follow_redirects=True) as web:
        styles = re.findall(r'href="(/static/[^"]+\.css)"', web.get("/").text)
        assert {web.get(path).status_code for path in styles} == {200}
    taken = new_installation.run("serve", "--port", url.rpartition(":")[2])
    assert taken.returncode == 1
    assert re.fullmatch(r"Error: Port \d+ is in use\..*\n", taken.stderr)
    server.send_signal(signal.SIGINT)
    assert server.wait(20) == 0
    assert len(re.findall(r"^Password: \w{20}$", new_installation.output(server), re.MULTILINE)) == 1
    assert "Traceback" not in new_installation.output(server)


def test_only_the_first_start_makes_an_administrator(db, rf):
    password = create_administrator()
    assert create_administrator() is None
    assert authenticate(rf.post("/"), username="admin", password=password).is_superuser


def test_the_demo_data_is_added_once(db):
    demo.populate(Organization.objects.named())
    requests = list(Request.objects.order_by("pk"))
    demo.populate(Organization.objects.named())
    assert list(Request.objects.order_by("pk")) == requests
    first, second = requests[:2]
    assert counts(first) == {"read": 1800, "created": 1800}
    assert counts(second).keys() == {"read", "created", "updated", "unchanged", "rejected"}
    assert second.rejected == 5
    assert [request.input_name for request in requests if request.held] == ["catalogue-cut-short.csv"]
    assert counts(Request.objects.get(origin__startswith="undo:")) == {"read": 30, "updated": 30}


def test_short_work_goes_on_while_batches_hold_every_thread_and_bugs_are_logged_once(
    postgresql, installation, tmp_path
):
    gate = Gate(tmp_path / "gate")
    long = submit(make_process("receipts"), [{"number": 1, "gate": str(gate.path)}] * 1000)
    installation.serve("--threads", 1)
    gate.holds()
    short = submit(make_process("receipts", key="other"), [{"number": 1}, {"no": 2}, {"no": 3}])
    assert counts(ended(short.pk)) == {"read": 3, "created": 1, "rejected": 2}
    assert counts(long) == {"read": 1000, "pending": 1000}
    log = installation.output(installation.server)
    assert (log.count("Traceback"), log.count("in process_item")) == (1, 1)


def test_a_background_thread_is_started_again_after_a_failure(monkeypatch):
    monkeypatch.setattr(background, "_loops", [])
    monkeypatch.setattr(background, "_RESTART_SECONDS", 0)
    monkeypatch.setattr(background, "autodiscover_modules", lambda name: None)
    starts, stop = [], threading.Event()

    @background.background_thread
    def listen(stop):
        starts.append(1)
        if len(starts) == 1:
            raise ConnectionError
        stop.wait()

    (thread,) = background.start_background_threads(stop)
    until(lambda: len(starts) == 2)
    stop.set()
    thread.join(10)
    assert (thread.is_alive(), len(starts)) == (False, 2)
