"""Shorthands for tests of problems and alerts."""

from django.utils import timezone

from edl.alerts.channels import channel_types
from edl.alerts.incidents import TURN, look
from edl.alerts.sending import send_owed
from edl.models import AlertChannel, Organization, Pulse
from edl.monitoring import Scope
from edl.monitoring.problems import problems_in
from edl.monitoring.pulses import BEAT, QUEUES, SWEEP, pulse


def all_running():
    pulse([*QUEUES, BEAT, SWEEP])


def make_channel(receiver, key="ops", organization=None, **fields):
    options = channel_types["webhook"].Options.check({"url": f"{receiver.url}/{key}/t0ken-in-the-path"})
    organization = organization or Organization.objects.named()
    return AlertChannel.objects.create(
        organization=organization, key=key, type="webhook", options=options, **fields
    )


def next_look():
    Pulse.objects.filter(role=TURN).update(at=timezone.now().replace(year=2000, day=1))
    assert look()


def watch():
    next_look()
    send_owed()


def heard(receiver, key="ops"):
    return [
        (call.json()["event"], call.json()["kind"])
        for call in receiver.calls
        if call.path.startswith(f"/{key}/")
    ]


def titles(kind):
    return [problem.title for problem in problems_in(Scope()) if problem.kind == kind]
