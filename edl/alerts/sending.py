"""Sending the alerts that are owed. One is marked as sent only after the other side has taken it."""

import logging
import uuid
from collections.abc import Iterator

from django.conf import settings
from django.db.models import Count, Exists, F, Max, Min, OuterRef
from django.db.models.functions import Now
from django.urls import reverse

from edl.alerts.channels import SEND_SECONDS, Message, channel_types
from edl.engine.failures import explain
from edl.engine.leases import in_seconds
from edl.models import Alert, AlertChannel
from edl.monitoring import Problem, Scope, attention
from edl.wording import counted

logger = logging.getLogger("loadbay.alerts")

#: After this, an alert whose sender died is tried again.
_CLAIM_SECONDS = 5 * SEND_SECONDS
_FIRST_PAUSE, _LONGEST_PAUSE = 10, 300


def send_owed() -> None:
    """Any number of processes may do this at once. An incident's end never overtakes its start."""
    unsent = Alert.objects.filter(sent_at=None)
    start = unsent.filter(channel=OuterRef("channel"), incident=OuterRef("incident"), pk__lt=OuterRef("pk"))
    due = unsent.filter(~Exists(start), channel__enabled=True, due_at__lte=Now())
    failing: set[int] = set()
    # What has failed before comes last, so that one message that is always refused holds up no other.
    ordered = due.select_related("channel", "incident__organization__client").order_by("tries", "pk")
    while alert := ordered.exclude(channel__in=failing).first():
        if _claim(alert) and not _send(alert):
            failing.add(alert.channel_id)


def _claim(alert: Alert) -> bool:
    unclaimed = Alert.objects.filter(pk=alert.pk, sent_at=None, tries=alert.tries)
    return bool(unclaimed.update(tries=F("tries") + 1, due_at=in_seconds(_CLAIM_SECONDS)))


def _send(alert: Alert) -> bool:
    row = Alert.objects.filter(pk=alert.pk, sent_at=None)
    try:
        _deliver(alert.channel, _message(alert))
    except Exception as error:
        cause = explain(error)
        logger.warning('The alert channel "%s" failed: %s', alert.channel.key, cause)
        pause = min(_FIRST_PAUSE * 2 ** min(alert.tries, 10), _LONGEST_PAUSE)
        row.filter(tries=alert.tries + 1).update(error=cause, due_at=in_seconds(pause))
        return False
    row.update(sent_at=Now(), error="")
    return True


def send_test(channel: AlertChannel) -> None:
    """Raises if it does not arrive."""
    _deliver(channel, Message(str(uuid.uuid4()), "test", "A test", f'The alert channel "{channel}" works.'))


def _deliver(channel: AlertChannel, message: Message) -> None:
    channel_types[channel.type](channel.options).send(message)


def _message(alert: Alert) -> Message:
    incident, owner = alert.incident, alert.incident.organization
    return Message(
        id=str(alert.token),
        event="cleared" if alert.cleared else "opened",
        title=incident.title,
        detail=incident.detail,
        incident=incident.pk,
        kind=incident.kind,
        client=owner.client.key if owner else None,
        organization=owner.key if owner else None,
        url=settings.LOADBAY_URL + incident.path if settings.LOADBAY_URL and incident.path else None,
        opened_at=incident.opened_at,
        cleared_at=incident.cleared_at if alert.cleared else None,
    )


@attention("edl.view_alertchannel")
def unsent_alerts(scope: Scope) -> Iterator[Problem]:
    unsent = scope.owned(Alert.objects.filter(sent_at=None, channel__enabled=True), "channel__organization")
    channels = unsent.values_list("channel", "channel__key", "channel__organization")
    found = channels.annotate(n=Count("pk"), cause=Max("error"), since=Min("incident__opened_at"))
    for pk, key, organization, number, cause, since in found.exclude(cause=""):
        title = f"{key}: {counted(number, 'alert')} could not be sent"
        path = reverse("admin:edl_alertchannel_change", args=[pk])
        yield Problem("unsent", str(pk), organization, title, cause, path, since, alerts=False)
