"""Turning problems into incidents, and incidents into the alerts that are owed."""

import uuid
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db.models.functions import Now
from django.utils import timezone

from edl.engine.leases import in_seconds
from edl.engine.transactions import brief_transaction
from edl.models import Alert, AlertChannel, Incident, Pulse
from edl.monitoring import Problem, Scope
from edl.monitoring.problems import problems_in
from edl.monitoring.pulses import WATCHER, pulse

#: This row's time is when the next look may begin, and its holder is the look that is under way.
TURN = "turn to look"
_TURN_SECONDS = 45
#: A fleeting problem is told once it has lasted this many heartbeats.
_CONFIRMED_AFTER = 3


def look() -> bool:
    """Bring the incidents up to date, unless another process is doing so or just has. Say whether it did."""
    token, turn = uuid.uuid4().hex, Pulse.objects.filter(role=TURN)
    if not turn.exists():
        Pulse.objects.bulk_create([Pulse(role=TURN, at=Now())], ignore_conflicts=True)
    if not turn.filter(at__lte=Now()).update(at=in_seconds(_TURN_SECONDS), holder=token):
        return False
    problems = problems_in(Scope())
    with brief_transaction():
        # A look that was overtaken would reopen what has cleared since.
        if not turn.filter(holder=token).update(at=in_seconds(settings.LOADBAY_PULSE_SECONDS / 2)):
            return False
        _reconcile(problems)
        _owe_alerts()
    pulse([WATCHER])
    return True


def _reconcile(problems: Sequence[Problem]) -> None:
    now, found = timezone.now(), {problem.key: problem for problem in problems if problem.alerts}
    unchecked = tuple(problem.key for problem in problems if problem.kind == "unchecked")
    for incident in Incident.objects.filter(cleared_at=None):
        if problem := found.pop(incident.key, None):
            _reword(incident, problem)
        if problem or incident.key.startswith(unchecked):
            continue
        told = list(incident.alerts.values_list("channel", flat=True))
        if now < incident.confirmed_at and not told:
            incident.delete()
            continue
        incident.cleared_at = now
        incident.save(update_fields=["cleared_at"])
        Alert.objects.bulk_create(Alert(incident=incident, channel_id=pk, cleared=True) for pk in told)
    wait = timedelta(seconds=_CONFIRMED_AFTER * settings.LOADBAY_PULSE_SECONDS)
    Incident.objects.bulk_create(
        Incident(
            organization_id=problem.organization,
            key=key,
            kind=problem.kind,
            title=problem.title,
            detail=problem.detail,
            path=problem.path,
            opened_at=now,
            confirmed_at=now + wait if problem.fleeting else now,
        )
        for key, problem in found.items()
        if not problem.mending
    )


def _reword(incident: Incident, problem: Problem) -> None:
    """The first message must say what is true by then. After it, the words stay."""
    words = {"title": problem.title, "detail": problem.detail, "path": problem.path}
    if not problem.mending and any(getattr(incident, name) != value for name, value in words.items()):
        Incident.objects.filter(pk=incident.pk, alerts=None).update(**words)


def _owe_alerts() -> None:
    """A new channel is told of what is still open, too."""
    channels = list(AlertChannel.objects.filter(enabled=True))
    known = set(Alert.objects.filter(incident__cleared_at=None).values_list("incident", "channel"))
    Alert.objects.bulk_create(
        Alert(incident=incident, channel=channel)
        for incident in Incident.objects.filter(cleared_at=None, confirmed_at__lte=timezone.now())
        for channel in channels
        if (incident.pk, channel.pk) not in known and _hears(channel, incident)
    )


def _hears(channel: AlertChannel, incident: Incident) -> bool:
    if incident.organization_id is None:
        return channel.system or incident.kind == "stopped"
    wanted = channel.rejects or incident.kind != "rejected"
    return wanted and channel.organization_id == incident.organization_id
