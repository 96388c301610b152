"""Moving items between a Request's counts. What is in none of them is pending."""

from django.db.models import F

from edl.models import Request


def count(request: int, **changes: int) -> None:
    """Add to the counts. This locks the Request, which every writer does before it touches a Line."""
    Request.objects.filter(pk=request).update(**{name: F(name) + by for name, by in changes.items()})
