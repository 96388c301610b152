"""Making a wizard's connector the Process of a remote source that is fetched on a schedule."""

import re
from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from connectors.models import Connector
from datasources.models import Source, Storage
from datasources.sources.remote import Remote
from edl.errors import Refused

#: Makes what runs a source on a cron line, and returns it. The app that has schedules adds one.
timetables: list[Callable[[Source, str], Any]] = []


def name_pattern(name: str) -> str:
    """A pattern for the next file too: prices-2026-01.csv gives prices-*.csv."""
    stem, dot, suffix = name.rpartition(".") if "." in name else (name, "", "")
    return re.sub(r"\d(?:[\d_.-]*\d)?", "*", stem) + dot + suffix


@transaction.atomic
def schedule(
    connector: Connector, storage: Storage, path: str, filename: str, cron: str
) -> tuple[Source, Any]:
    source = Source(
        organization=connector.organization,
        client=connector.client,
        key=connector.key,
        type=Remote.search_key,
        storage=storage,
        process=connector.process,
        options=Remote.Options.check({"path": path, "filename": filename}),
    )
    if Source.objects.filter(client=connector.client_id, key=connector.key).exists():
        raise Refused(f'There is a source "{connector.key}" already.')
    try:
        source.full_clean()
        source.save()
        return source, timetables[0](source, cron)
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from None
