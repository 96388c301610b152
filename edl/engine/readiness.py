"""What may run now. Claims, wake-ups and the sweep all ask here."""

from django.db.models import Exists, OuterRef, Q

from edl.models import Line, OutputContent, Request
from edl.models.requests import in_queue
from edl.models.work import WorkQuerySet
from edl.states import UNFINISHED, Stage

#: How many of a Request's unfinished Lines are looked at. So many can run at once, and a
#: Request puts no more in the broker's queue, however large it is.
LOOK_AHEAD = 32


def unfinished_lines() -> WorkQuerySet:
    return Line.objects.filter(single=False, status__in=UNFINISHED)


def unfinished_outputs() -> WorkQuerySet:
    return OutputContent.objects.filter(status__in=UNFINISHED)


def ready_requests() -> WorkQuerySet:
    """Requests whose own next step is due: to be read, started, finished or ended."""
    ahead = in_queue().filter(target=OuterRef("target"), turn__lt=OuterRef("turn"))
    return Request.objects.free().filter(
        Q(stage=Stage.READ)
        | Q(~Exists(ahead), stage=Stage.WAIT)
        | Q(~Exists(unfinished_lines().filter(request=OuterRef("pk"))), stage=Stage.APPLY)
        | Q(~Exists(unfinished_outputs().filter(request=OuterRef("pk"))), stage=Stage.DELIVER),
        ~Q(stage=Stage.DONE),
        parked="",
    )


def ready_lines() -> WorkQuerySet:
    earlier = unfinished_lines().filter(request=OuterRef("request"), pk__lt=OuterRef("pk"))
    applying = Request.objects.filter(pk=OuterRef("request"), stage=Stage.APPLY, parked="")
    return unfinished_lines().free().filter(Exists(applying), Q(ordered=False) | ~Exists(earlier))


def ready_lines_of(request: int) -> WorkQuerySet:
    first = unfinished_lines().filter(request=request).order_by("pk").values("pk")[:LOOK_AHEAD]
    return ready_lines().filter(pk__in=first)


def ready_outputs() -> WorkQuerySet:
    """A Line's outputs go in sequence, and each output gets its contents in order."""
    earlier = unfinished_outputs().filter(pk__lt=OuterRef("pk"))
    return (
        unfinished_outputs()
        .free()
        .filter(
            ~Exists(earlier.filter(output=OuterRef("output"))), ~Exists(earlier.filter(line=OuterRef("line")))
        )
    )
