"""Moving items between a Request's counts. What is in none of them is pending."""

from django.db import connection


def count(request: int, **changes: int) -> None:
    """Add to the counts. This locks the Request, which every writer does before it touches a Line."""
    sums = ", ".join(f'"{name}" = "{name}" + %s' for name in changes)
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE edl_request SET {sums} WHERE id = %s", [*map(int, changes.values()), request])
