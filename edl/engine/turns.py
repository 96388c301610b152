"""Requests with the same target take turns. One that changes several has a Seat in each further queue.

A Request takes all of its turns at once, under the locks of all its targets. So any two Requests stand in the
same order in every queue that they share, and none can wait for another that waits for it.
"""

from collections.abc import Collection, Iterable

from django.db import connection
from django.db.models import Max, Q, QuerySet

from edl.models import Request, Seat, Target


def join_queue(client: int, name: str) -> tuple[int, int]:
    """Return the target's id and its next turn. The target stays locked until the transaction ends."""
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO edl_target (client_id, name, last_turn, purged_through) VALUES (%s, %s, 1, 0)"
            " ON CONFLICT (client_id, name) DO UPDATE SET last_turn = edl_target.last_turn + 1"
            " RETURNING id, last_turn",
            [client, name],
        )
        return cursor.fetchone()


def enqueue(request: Request, target: str, further: Collection[str]) -> None:
    """Save a new Request at the end of its queues."""
    turns = _join_all(request.organization.client_id, [target, *further])
    request.target_id, request.turn = turns.pop(target)
    request.arrival = request.turn
    request.save()
    for pk, turn in turns.values():
        request.seats.create(target_id=pk, arrival=turn, turn=turn)


def next_turn(request: Request, further: Collection[str] = ()) -> int:
    """A place at the end of its queues, for a Request that comes back. `further` adds to them."""
    if (target := request.target) is None:
        return 0
    seats = request.seats.values_list("target__name", flat=True)
    turns = _join_all(target.client_id, [target.name, *seats, *further])
    _, own = turns.pop(target.name)
    for pk, turn in turns.values():
        if not request.seats.filter(target=pk).update(turn=turn):
            request.seats.create(target_id=pk, arrival=_arrival_before(pk, request.pk), turn=turn)
    return own


def leave_seats(request: Request) -> None:
    """At its end, with the Request locked. In SQL, since the ORM would take longer and most have none."""
    with connection.cursor() as cursor:
        cursor.execute("UPDATE edl_seat SET turn = NULL WHERE request_id = %s", [request.pk])


def date_back(request: Request, before: int) -> None:
    """Have a Request that was just submitted count as older than the one with this id, and all after that."""
    for place in request.places():
        place.arrival = _arrival_before(place.target_id, before)
        place.save(update_fields=["arrival"])


def place_in(request: Request, target: str) -> Request | Seat:
    """What holds its arrival at the target of this name, or else at its own."""
    return (request.seats.filter(target__name=target).first() if target else None) or request


def newer_requests(request: Request, target: str = "") -> QuerySet[Request]:
    """Those that arrived after it. Where one was dated back or joined late, arrivals tie, and ids decide."""
    place = place_in(request, target)
    since = {"target": place.target_id or 0, "arrival__gte": place.arrival}
    own = Request.objects.filter(**since).exclude(arrival=place.arrival, pk__lte=request.pk)
    seated = Seat.objects.filter(**since).exclude(arrival=place.arrival, request__lte=request.pk)
    return Request.objects.filter(pk__in=own.values("pk").union(seated.values("request"), all=True))


def takes_turns_in(client: int, name: str) -> Q:
    """The Requests with this target, as their own or as a further one."""
    target = Target.objects.filter(client=client, name=name)
    return Q(target__in=target) | Q(pk__in=Seat.objects.filter(target__in=target).values("request"))


def _join_all(client: int, names: Iterable[str]) -> dict[str, tuple[int, int]]:
    return {name: join_queue(client, name) for name in sorted(set(names))}


def _arrival_before(target: int | None, request: int) -> int:
    """The target's last arrival before that of the Request with this id."""
    earlier = Request.objects.filter(pk__lt=request), Seat.objects.filter(request__lt=request)
    return max(
        rows.filter(target=target).aggregate(last=Max("arrival", default=0))["last"] for rows in earlier
    )
