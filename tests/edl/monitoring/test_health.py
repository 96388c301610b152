import io
import socket
import threading

import pytest
from django.core.management import CommandError, call_command

from edl.monitoring import Probe
from edl.monitoring.health import run_probes
from edl.monitoring.pulses import WATCHER, pulse
from tests.members import make_member, make_superuser, signed_in
from tests.monitoring import all_running
from tests.sources import make_storage


def test_the_doctor_says_what_to_do_and_fails_until_all_is_well(database, tmp_path, monkeypatch):
    monkeypatch.setattr("edl.monitoring.server_checks._LEAST_FREE", 0)
    make_storage("folder", {"root": str(tmp_path / "inbox")})
    with pytest.raises(CommandError, match="7 checks failed"):
        call_command("doctor", stdout=(out := io.StringIO()))
    assert "FAULT Beat: It has never run.\n      Start `loadbay serve`." in out.getvalue()
    assert "FAULT Storage inbox of default" in out.getvalue()
    all_running(), pulse([WATCHER]), (tmp_path / "inbox").mkdir()
    call_command("doctor", stdout=(out := io.StringIO()))
    assert "FAULT" not in out.getvalue()


def test_a_probe_that_hangs_is_a_fault_and_delays_no_other():
    over = threading.Event()
    hung, fine = run_probes([Probe("a", over.wait, "Look."), Probe("b", lambda: "Fine.", "Look.")], 0.3)
    over.set()
    assert (hung.message, hung.ok, fine.ok) == ("It gave no answer in 0.3 seconds.", False, True)


def test_the_doctor_answers_when_the_database_is_silent(installation):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        installation.env["DATABASE_URL"] = f"postgresql://u:hunter22@127.0.0.1:{silent.getsockname()[1]}/d"
        result = installation.run("doctor", "--timeout", "0.5")
    assert result.returncode == 1
    assert "FAULT Database: It gave no answer" in result.stdout
    assert "hunter22" not in result.stdout + result.stderr


def test_only_a_superuser_sees_the_servers_and_storages_are_called_only_when_asked(db, tmp_path):
    make_storage("folder", {"root": str(tmp_path)})
    member, root = signed_in(make_member()), signed_in(make_superuser())
    page = member.get("/admin/health/").text
    assert "No worker is running." in page
    assert "Disk for" not in page
    assert "Storage inbox" not in page
    assert "Storage inbox" in member.post("/admin/health/").text
    assert "Disk for" in root.get("/admin/health/").text


def doctor_on_the_key():
    out = io.StringIO()
    with pytest.raises(CommandError):  # No worker runs.
        call_command("doctor", stdout=out)
    return next(line for line in out.getvalue().splitlines() if "Encryption key" in line)


def test_a_lost_or_wrong_encryption_key_is_a_fault_until_the_secrets_are_entered_again(
    database, settings, apply
):
    configuration = """
        processes:
          - key: receipts
            processor: receipts
            outputs: [{type: wsrest, options: {path: "http://127.0.0.1/", token: lilac-5520}}]
        connectors:
          - id: feed
            pipes:
              - name: Send
                properties:
                  - {name: type, value: wsrest}
                  - {name: path, value: "http://127.0.0.1/"}
                  - {name: token, value: tulip-1234}
    """
    settings.LOADBAY_ENCRYPTION_KEYS = ["a" * 32]
    assert doctor_on_the_key() == "ok    Encryption key: No secret is stored."
    apply(configuration)
    assert doctor_on_the_key() == "ok    Encryption key: 2 stored secrets can be read."
    for held in ([], ["b" * 32]):
        settings.LOADBAY_ENCRYPTION_KEYS = held
        assert doctor_on_the_key().startswith("FAULT Encryption key: 2 stored secrets cannot be read")
    assert "options.token" in signed_in(make_superuser()).get("/admin/health/").text
    apply(configuration)
    assert doctor_on_the_key() == "ok    Encryption key: 2 stored secrets can be read."
