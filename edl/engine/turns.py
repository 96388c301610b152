"""Requests with the same target take turns."""

from django.db import connection

from edl.models import Target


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


def next_turn(target: Target | None) -> int:
    """A place at the end of the queue, for a Request that comes back."""
    return join_queue(target.client_id, target.name)[1] if target else 0
