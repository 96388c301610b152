"""What follows when an undo ends."""

from typing import Any

from django.dispatch import receiver

from datasources.models import Dataset
from datasources.safety.standing import UNDO, undone_by, undos_in
from edl.models import Request
from edl.signals import request_ended
from edl.states import Status


@receiver(request_ended)
def forget_what_it_taught(request: Request, **arguments: Any) -> None:
    """A wrong file must not decide how its supplier's next one is read. A later file has replaced it."""
    if UNDO not in request.pinned or request.status != Status.SUCCESS:
        return
    from edl import suppliers

    undone = Request.objects.filter(pk=request.pinned[UNDO]).first()
    dataset = Dataset.objects.filter(pk=request.pinned.get("dataset")).first()
    if undone and dataset:
        also_undone = list(undone_by(undos_in(dataset)))
        if not suppliers.later_requests(undone).exclude(pk__in=also_undone).exists():
            suppliers.forget(undone)
