"""What connectors add to a record's trail: the revision that made a change, and the deliveries."""

from collections.abc import Iterable, Sequence
from typing import Any

from connectors.models import Stream, WindowLog
from connectors.outbound.history import deliveries_of
from connectors.running import PINNED
from datasources.models import Dataset
from datasources.trail.parts import Sent, TrailPart
from edl.models import Request
from edl.registry import register

_REPLY_CHARACTERS = 2000


@register("connectors")
class ConnectorTrail(TrailPart):
    def made_by(self, request: Request) -> str:
        if PINNED not in request.pinned:
            return ""
        # A retry takes the revision that is current then, so one run may have used several.
        used = WindowLog.objects.filter(request=request).values_list("revision__number", flat=True).distinct()
        numbers = " or ".join(map(str, sorted(used) or [request.pinned[PINNED]]))
        return f"connector {request.process} revision {numbers}"

    def deliveries(self, dataset: Dataset, key: str, limit: int) -> Iterable[Sent]:
        return [_sent(delivery, dataset) for delivery in deliveries_of(dataset, key, limit)]

    def last_deliveries(self, organizations: Sequence[int], key: str) -> Iterable[Sent]:
        streams = Stream.objects.filter(organization__in=organizations).select_related("dataset")
        return [_sent(last, stream.dataset) for stream in streams for last in deliveries_of(stream, key, 1)]


def _sent(delivery: Any, dataset: Dataset | None) -> Sent:
    reply = delivery.reply or (delivery.call and delivery.call.reply) or ""
    return Sent(
        at=delivery.sent_at,
        stream=delivery.stream.key,
        dataset=dataset.key if dataset else None,
        key=delivery.key,
        deleted=delivery.deleted,
        answer=delivery.get_answer_display(),
        reply=reply[:_REPLY_CHARACTERS],
        request=delivery.request_id,
        output=delivery.call and delivery.call.pk,
    )
