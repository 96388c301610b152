from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

import edl
from edl.alerts import incidents
from edl.alerts.sending import send_owed
from edl.engine.failures import failure_of
from edl.engine.steering import discard_request
from edl.models import Alert, AlertChannel, Incident, Pulse, Request
from edl.monitoring import Problem, attention
from edl.monitoring.failed_requests import MOST_CAUSES
from edl.monitoring.pulses import QUEUES, pulse
from tests.loading import finish, make_dataset, priced, run
from tests.members import make_member, make_organization, make_superuser, signed_in
from tests.monitoring import all_running, heard, make_channel, next_look, titles, watch


@pytest.fixture
def dataset(db, receiver, monkeypatch):
    monkeypatch.setattr("edl.monitoring.server_checks._LEAST_FREE", 0)
    all_running()
    make_channel(receiver)
    return make_dataset(sku="text", price="decimal")


def fail(dataset, name="feed.json"):
    return run(dataset, '[{"sku": ', name=name)


def copies(request, failures):
    fields = {
        "organization": request.organization,
        "process": request.process,
        "status": "ERROR",
        "stage": "DONE",
    }
    Request.objects.bulk_create(Request(**fields, failure=failure) for failure in failures)


def test_a_thousand_failures_of_one_cause_give_one_message_and_one_when_they_clear(
    database, dataset, receiver
):
    first, second = fail(dataset, "monday.json"), fail(dataset, "tuesday.json")
    watch()
    copies(first, [first.failure] * 998)
    watch()
    assert titles("failed") == ["load-products: 1,000 Requests failed"]
    assert heard(receiver) == [("opened", "failed")]
    assert f"{second} (tuesday.json)" in receiver.calls[0].json()["text"]
    Request.objects.exclude(pk=first.pk).update(status="VOIDED")
    watch()
    assert len(receiver.calls) == 1
    discard_request(first)
    watch(), watch()
    assert heard(receiver) == [("opened", "failed"), ("cleared", "failed")]


def test_a_cause_is_the_same_whatever_it_quotes_or_counts():
    assert failure_of('"a b.csv" ends in line 7 of /in/x') == failure_of(
        '"c.csv" ends in line 1,204 of /in/y'
    )
    assert failure_of("The disk is full.") != failure_of("The file is empty.")


def test_causes_that_cannot_be_told_to_be_one_still_bring_no_flood(dataset, receiver):
    copies(fail(dataset), map(str, range(200)))
    watch()
    assert len(receiver.calls) == MOST_CAUSES + 1


def test_a_retry_that_fails_again_is_the_same_incident_and_a_hold_is_another(dataset, receiver):
    request = run(dataset, priced(a=1, b="x"))
    watch()
    edl.reprocess_request(request)
    watch()
    finish(request)
    assert run(dataset, priced(**{f"s{n}": "x" for n in range(100)})).held
    run(dataset, '[{"sku": ', name="rehearsal.json", dry_run=True)
    watch()
    assert heard(receiver) == [("opened", "rejected"), ("opened", "held")]


def test_an_alert_is_marked_only_once_taken_and_its_end_waits_for_it(dataset, receiver):
    request = fail(dataset)
    receiver.default = lambda call: 503 if not Alert.objects.exclude(sent_at=None) else 500
    watch()
    discard_request(request)
    watch()
    assert [(alert.sent_at, "503" in alert.error) for alert in Alert.objects.order_by("pk")] == [
        (None, True),
        (None, False),
    ]
    assert "t0ken" not in Alert.objects.earliest("pk").error
    assert titles("unsent") == ["ops: 2 alerts could not be sent"]
    receiver.default = 200
    Alert.objects.update(due_at=request.requested_at)
    send_owed()
    assert [event for event, _ in heard(receiver)] == ["opened", "opened", "cleared"]
    keys = [call.headers["Idempotency-Key"] for call in receiver.calls]
    assert keys[0] == keys[1] != keys[2]


def test_many_watchers_at_once_send_each_message_once(database, dataset, receiver):
    copies(fail(dataset), "abc")

    def watcher(_):
        try:
            incidents.look(), send_owed()
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(watcher, range(12)))
    assert sorted(call.json()["incident"] for call in receiver.calls) == sorted(
        Incident.objects.values_list("pk", flat=True)
    )
    assert len(receiver.calls) == 4


def test_a_look_that_was_overtaken_changes_nothing(dataset, monkeypatch):
    request, real = fail(dataset), incidents.problems_in

    def slowly(scope):
        found = real(scope)
        monkeypatch.setattr(incidents, "problems_in", real)
        discard_request(request)
        next_look()
        return found

    monkeypatch.setattr(incidents, "problems_in", slowly)
    assert not incidents.look()
    assert not Incident.objects.exists()


def test_a_check_that_fails_clears_none_of_its_incidents(dataset, receiver, monkeypatch):
    found = [[Problem("late", "1", dataset.organization_id, "Late")]]
    monkeypatch.setitem(attention._permissions, lambda scope: found.pop(), "")
    watch(), watch()
    assert heard(receiver) == [("opened", "late")]
    assert titles("unchecked")


def test_each_channel_hears_only_what_is_its_own(dataset, receiver, monkeypatch):
    make_channel(receiver, "rival", make_organization("rival"))
    make_channel(receiver, "root", rejects=False, system=True)
    run(dataset, priced(a=1, b="x"))
    monkeypatch.setattr("edl.monitoring.server_checks._LEAST_FREE", 10**18)
    Pulse.objects.all().delete()
    watch()
    assert len(receiver.calls) == 1
    Incident.objects.update(confirmed_at=timezone.now())
    watch()
    kinds = {key: {kind for _, kind in heard(receiver, key)} for key in ("ops", "rival", "root")}
    assert kinds == {"ops": {"rejected", "stopped"}, "rival": {"stopped"}, "root": {"stopped", "system"}}


def test_an_alert_tells_what_is_missing_when_it_is_sent(dataset, receiver):
    Pulse.objects.all().delete()
    watch()
    pulse(QUEUES)
    Incident.objects.update(confirmed_at=timezone.now())
    watch()
    assert receiver.calls[0].json()["detail"].startswith("Beat is not running")


def test_a_restart_is_no_incident(dataset, receiver):
    Pulse.objects.all().delete()
    watch()
    all_running()
    watch()
    assert (receiver.calls, Incident.objects.count()) == ([], 0)


def test_an_email_channel_from_yaml_says_when_there_is_no_mail_server(apply, dump, settings, mailoutbox):
    text = "alert_channels: [{key: desk, type: email, options: {to: [desk@shop.example]}}]"
    apply(text)
    assert "desk@shop.example" in dump()
    all_running()
    fail(make_dataset(sku="text"))
    settings.LOADBAY_HAS_EMAIL = False
    watch()
    assert "EMAIL_URL" in Alert.objects.get().error
    settings.LOADBAY_HAS_EMAIL, settings.LOADBAY_URL = True, "https://data.example"
    Alert.objects.update(due_at=Request.objects.get().requested_at)
    watch()
    [mail] = mailoutbox
    assert (mail.to, mail.subject) == (["desk@shop.example"], "[Loadbay] load-products: 1 Request failed")
    assert "https://data.example/admin/edl/request/1/change/" in mail.body


def test_only_a_superuser_has_the_servers_faults_sent_somewhere(db, receiver):
    member = make_member()
    form = {"organization": member.memberships.get().organization_id, "key": "ops", "type": "webhook"}
    form |= {"options-webhook-url": f"{receiver.url}/ops/x", "enabled": "on", "system": "on"}
    assert signed_in(member).post("/admin/edl/alertchannel/add/", form).status_code == 302
    channel = AlertChannel.objects.get()
    assert not channel.system
    assert receiver.url not in str(channel.options)
    signed_in(make_superuser()).post(f"/admin/edl/alertchannel/{channel.pk}/test/")
    assert heard(receiver) == [("test", "")]
    AlertChannel.objects.update(system=True)
    assert signed_in(member).post(f"/admin/edl/alertchannel/{channel.pk}/change/", form).status_code == 403
