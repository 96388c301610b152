"""A trail's parts as lines for a terminal."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.utils import timezone

from datasources.trail.trails import LABELS, UNCERTAIN, whence
from edl.management.reports import spelt_fields


def change_lines(changes: list[dict[str, Any]]) -> Iterator[str]:
    for change in changes:
        by = f" by Request {change['request']}" if change["request"] else ""
        yield f"{_moment(change['at'])}{LABELS[change['action']]}{by}: {whence(change)}"
        for name, both in change["fields"].items():
            yield f"  {spelt_fields(change['action'], {name: both})}"
        yield from (f"  {name}" for name in change["locks"])
        yield from () if change["certain"] else [f"  {UNCERTAIN}"]


def error_and_delivery_lines(found: dict[str, Any]) -> Iterator[str]:
    for error in found["errors"]:
        yield f"Open error in Request {error['request']}: {error['message']}"
    for sent in found["deliveries"]:
        what = "Deletion sent" if sent["deleted"] else "Sent"
        yield f"{_moment(sent['at'])}{what} by {sent['stream']}: {sent['answer']}. {sent['reply']}".strip()


def _moment(at: datetime | None) -> str:
    return f"{timezone.localtime(at):%Y-%m-%d %H:%M:%S} " if at else ""
