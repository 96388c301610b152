"""Importing a source, for the button, the API, the command and jobs."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from datasources.models import Import, Source
from edl.engine.inline import work_on
from edl.errors import Refused
from edl.models import Request

#: How long an import stays listed once it has no Request.
KEPT_FOR = timedelta(days=90)


def start_import(
    source: Source,
    *,
    force: bool = False,
    since: datetime | None = None,
    until: datetime | None = None,
    context: Mapping[str, Any] | None = None,
    submitted_by: str = "",
) -> Import:
    """Queue the Requests for what is new. It does not wait, and calls no server.

    A remote source's import has only the Request that fetches at first, and gains those that come of it.
    `force` is the Import button: it takes the latest file again, or a push that is not yet complete.
    The date range includes `since` and excludes `until`.
    """
    if since and until and since > until:
        raise Refused("The date range ends before it starts.")
    run = Import(source=source, force=force, since=since, until=until)
    run.context, run.submitted_by = dict(context or {}), submitted_by[:200]
    source.kind.start(run)
    source.imports.filter(started_at__lt=timezone.now() - KEPT_FOR, requests=None).delete()
    return run


def with_followers(requests: Iterable[Request | int]) -> list[Request]:
    """These Requests as they are now, with all others of their imports.

    Each follower is queued before its cause ends, so once all of these have ended, no more will come.
    """
    pks = [request.pk if isinstance(request, Request) else request for request in requests]
    links = Import.requests.through.objects
    others = links.filter(import_id__in=links.filter(request__in=pks).values("import_id")).values("request")
    found = Request.objects.filter(pk__in=pks) | Request.objects.filter(pk__in=others)
    return list(found.select_related("process", "organization__client").order_by("pk"))


def finish_import(requests: Iterable[Request], work: Callable[[Request], object] = work_on) -> list[Request]:
    """Work in this process on an import's Requests and their followers, and return them all."""
    first, done = list(requests), set()
    while left := [request for request in with_followers(first) if request.pk not in done]:
        for request in left:
            work(request)
            done.add(request.pk)
    return with_followers(first)
