"""Removing the records by which redeliveries are recognised, once none can come."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from scheduler.models import Burst, FailedMessage, Listener, MessageState, Receipt

#: Longer than brokers usually keep a dead letter, whose copy is recognised by its row.
SETTLED_DAYS = 90
_MOST_RECEIPTS = 50_000


def purge(listener: Listener) -> None:
    """Remove a bounded share of what is old. Receipts that the broker never confirmed stay."""
    now = timezone.now()
    before = now - timedelta(hours=settings.LOADBAY_REDELIVERY_HOURS)
    old = listener.bursts.filter(acknowledged=True, received_at__lt=before).order_by("received_at")
    bursts, receipts = [], 0
    for pk, size in old.values_list("pk", "size")[:2000]:
        if receipts < _MOST_RECEIPTS:
            bursts.append(pk)
            receipts += size
    if bursts:
        Receipt.objects.filter(burst__in=bursts).delete()
        Burst.objects.filter(pk__in=bursts).delete()
    settled = listener.failures.filter(
        state=MessageState.SETTLED, failed_at__lt=now - timedelta(days=SETTLED_DAYS)
    )
    if pks := list(settled.values_list("pk", flat=True)[:2000]):
        FailedMessage.objects.filter(pk__in=pks).delete()
