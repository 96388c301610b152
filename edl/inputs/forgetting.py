"""Removing what a Request stored, once nothing needs it."""

from django.db.models import Exists, OuterRef, Q

from edl.engine.supplies import keep_keys
from edl.engine.transactions import brief_transaction
from edl.inputs.locations import storage_locations
from edl.models import Line, OutputContent, Request, Result, Seat, Target
from edl.states import OPEN, Stage, Status


def forget_if_not_stored(request: Request) -> None:
    if not storage_locations[request.storage_location].keeps:
        forget_input(request)
        forget_items(request)
        if request.process.has_output:
            request.outputs.exclude(status__in=OPEN).update(content="")


def forget_input(request: Request) -> None:
    if request.input_reference:
        storage_locations[request.storage_location]().delete(request.input_reference)
        Request.objects.filter(pk=request.pk).update(input_reference="")


def forget_items(request: Request) -> bool:
    """Empty the settled Lines of an ended Request, unless open work needs them. Say whether it was done."""
    with brief_transaction():
        ended = Request.objects.select_for_update(no_key=True).filter(pk=request.pk, stage=Stage.DONE)
        if not ended.filter(~still_needed()).values_list("pk"):
            return False
        keep_keys(request)
        request.lines.exclude(status__in=OPEN).update(data=None, item="", original="", value="")
        request.interventions.update(changes={})
        if not request.dry_run:  # Whose messages are its report.
            request.lines.filter(single=True, status__in=(Status.SUCCESS, Status.VOIDED)).update(error="")
        if request.status != Status.ERROR:
            Result.objects.filter(request=request).delete()
        note_items_gone(request)
    return True


def note_items_gone(request: Request) -> None:
    """From now on, an older Request that comes back cannot learn what this one supplied."""
    places = request.places() if request.read else []
    if len(places) > 1:  # A submission locks its targets by name, and another order could deadlock with it.
        places.sort(key=lambda place: str(place.target))
    for place in places:
        behind = Target.objects.filter(pk=place.target_id or 0, purged_through__lt=place.arrival)
        behind.update(purged_through=place.arrival)


def still_needed() -> Q:
    """The Requests whose Lines must stay.

    An open output is made from the Lines, and an older batch that comes back must catch up with them.
    """
    unwritten = OutputContent.objects.filter(request=OuterRef("pk"), status__in=OPEN, content="")
    older = {"target": OuterRef("target"), "arrival__lte": OuterRef("arrival")}
    batches = Line.objects.filter(single=False, status__in=OPEN)
    own = Request.objects.filter(Exists(batches.filter(request=OuterRef("pk"))), status__in=OPEN, **older)
    seated = Seat.objects.filter(Exists(batches.filter(request=OuterRef("request"))), **older)
    awaited = Q(Exists(own)) | Q(Exists(seated))
    return Q(Exists(unwritten)) | awaited | Q(Exists(Seat.objects.filter(awaited, request=OuterRef("pk"))))
