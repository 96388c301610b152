"""Removing what a Request stored, once nothing needs it."""

from django.db import transaction
from django.db.models import Exists, OuterRef

from edl.inputs.locations import storage_locations
from edl.models import Line, OutputContent, Request, Result, Target
from edl.states import OPEN, Stage, Status


def forget_if_not_stored(request: Request) -> None:
    if not storage_locations[request.storage_location].keeps:
        forget_input(request)
        forget_items(request)


def forget_input(request: Request) -> None:
    if request.input_reference:
        storage_locations[request.storage_location]().delete(request.input_reference)
        Request.objects.filter(pk=request.pk).update(input_reference="")


def forget_items(request: Request) -> bool:
    """Empty the settled Lines of an ended Request, unless open work needs them. Say whether it was done."""
    with transaction.atomic():
        ended = Request.objects.select_for_update(no_key=True).filter(pk=request.pk, stage=Stage.DONE)
        if not ended.values_list("pk") or _still_needed(request):
            return False
        request.lines.exclude(status__in=OPEN).update(data=None, item="", value="")
        request.lines.filter(single=True, status__in=(Status.SUCCESS, Status.VOIDED)).update(error="")
        if request.status != Status.ERROR:
            Result.objects.filter(request=request).delete()
        if request.target_id and request.read:
            behind = Target.objects.filter(pk=request.target_id, purged_through__lt=request.arrival)
            behind.update(purged_through=request.arrival)
    return True


def _still_needed(request: Request) -> bool:
    """An open output is made from the Lines, and an older batch that comes back must catch up with them."""
    if OutputContent.objects.filter(request=request, status__in=OPEN, content="").exists():
        return True
    batches = Line.objects.filter(request=OuterRef("pk"), single=False, status__in=OPEN)
    older = Request.objects.filter(target=request.target_id, arrival__lte=request.arrival, status__in=OPEN)
    return request.target_id is not None and older.filter(Exists(batches)).exists()
