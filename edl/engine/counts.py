"""Moving items between a Request's counts. What is in none of them is pending."""

from django.db import connection

from edl.models.requests import FATES

_COUNTS = ("read", *FATES, "removed")
_RETURNED = ", ".join(f'"{name}"' for name in _COUNTS)


def count(request: int, **changes: int) -> dict[str, int]:
    """Add to the counts, and return them all.

    This locks the Request, which every writer does before it touches a Line.
    """
    sums = ", ".join(f'"{name}" = "{name}" + %s' for name in changes)
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE edl_request SET {sums} WHERE id = %s RETURNING {_RETURNED}",
            [*map(int, changes.values()), request],
        )
        return dict(zip(_COUNTS, cursor.fetchone() or (), strict=False))
