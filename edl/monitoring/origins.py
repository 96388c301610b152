"""Finding the Requests of each row of a list, in the list's own query."""

from django.db.models import CharField, OuterRef, QuerySet, Value
from django.db.models.functions import Cast, Concat

from edl.models import Request


def newest_from(noun: str) -> QuerySet[Request]:
    """For a subquery: the Requests whose origin is `<noun>:<the outer row's id>`, the newest first."""
    origin = Concat(Value(f"{noun}:"), Cast(OuterRef("pk"), CharField()), output_field=CharField())
    # Given an equality, PostgreSQL may walk all Requests by id in search of an origin that has none.
    return Request.objects.filter(origin__gte=origin, origin__lte=origin).order_by("-origin", "-pk")
