"""What is done to a connector. The admin, the API and `apply` all call these."""

import difflib
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from connectors import descriptors
from connectors.models import Connector, Revision
from connectors.running import DISABLED, PROCESSOR
from connectors.running.plans import Plan
from connectors.signals import connector_changing
from datasources.datasets.loading import SIZES
from edl.engine.steering import cancel_request, park, resume
from edl.engine.submission import submit
from edl.errors import NotFound, Refused
from edl.models import Organization, Process, Request
from edl.states import IN_QUEUE, UNFINISHED


class AlreadyExists(Refused):
    """A connector has this id."""


@transaction.atomic
def create_connector(
    organization: Organization, descriptor: Any, *, trusted: bool = False, by: str = "", secrets: Any = None
) -> Connector:
    """Make an enabled connector, and its Process. One that takes a deleted one's id takes its history too.

    `secrets` is a stored descriptor, for whose secrets the placeholders stand.
    """
    stored = descriptors.check(descriptor, organization, secrets, trusted=trusted)
    key = stored["id"]
    if key == "upgrade":
        raise Refused('id: "upgrade" is an address of the API. Choose another.')
    if Process.objects.filter(client=None, key=key, configurations__client=organization.client).exists():
        raise Refused(f'id: "{key}" is the key of a Process. Choose another.')
    try:
        process = Process.objects.generate(key, organization, PROCESSOR, **SIZES)
    except NotFound as error:
        raise Refused(f"id: {error}") from None
    Process.objects.select_for_update(no_key=True).get(pk=process.pk)
    if Connector.objects.filter(process=process).exists():
        raise AlreadyExists(f'id: There is a connector "{key}" already. Upgrade it, or choose another id.')
    return _revise(Connector(organization=organization, key=key, process=process), stored, "Created.", by)


@transaction.atomic
def upgrade_connector(
    connector: Connector,
    descriptor: Any = None,
    *,
    trusted: bool = False,
    by: str = "",
    if_changed: bool = False,
    secrets: Any = None,
) -> Connector:
    """Store this descriptor, or else the current one, on the newest version of each pipe, as a revision."""
    current = _locked(connector).revision.descriptor
    if not descriptor:
        descriptor, trusted = descriptors.shown(current), True
    stored = descriptors.check(descriptor, connector.organization, secrets or current, trusted=trusted)
    if stored["id"] != connector.key:
        raise Refused(f'id: This connector is "{connector.key}", and an id cannot change.')
    return connector if if_changed and stored == current else _revise(connector, stored, "Upgraded.", by)


@transaction.atomic
def upgrade_connectors(connectors: QuerySet[Connector], *, by: str = "") -> list[Connector]:
    """Upgrade all of them or, if one cannot be, none."""
    upgraded = []
    for connector in connectors.order_by("pk"):
        try:
            upgraded.append(upgrade_connector(connector, by=by))
        except Refused as error:
            raise Refused(f'The connector "{connector.key}": {error}') from None
    return upgraded


@transaction.atomic
def restore_revision(connector: Connector, number: int, *, by: str = "") -> Connector:
    """Make a new revision that is the same as an earlier one, with the pipes' versions of that time."""
    stored = revision_of(_locked(connector), number).descriptor
    Plan(stored, connector.organization).check()
    return _revise(connector, stored, f"Restored from revision {number}.", by)


def revision_of(connector: Connector, number: int) -> Revision:
    if revision := connector.revisions.filter(number=number).first():
        return revision
    raise NotFound(f'The connector "{connector.key}" has no revision {number}.')


def compare_revisions(connector: Connector, old: int, new: int) -> str:
    """A unified diff, which is empty if they are the same. It shows no secret."""

    def spelt_out(pipe: Mapping[str, Any]) -> dict[str, Any]:
        inner = {"pipes": list(map(spelt_out, pipe["pipes"]))} if "pipes" in pipe else {}
        return descriptors.shown_pipes([pipe])[0] | {"version": pipe["version"]} | inner

    def lines(number: int) -> list[str]:
        stored = revision_of(connector, number).descriptor
        document = descriptors.shown(stored) | {"pipes": list(map(spelt_out, stored["pipes"]))}
        return json.dumps(document, indent=2, ensure_ascii=False, sort_keys=True).splitlines()

    names = f"revision {old}", f"revision {new}"
    return "\n".join(difflib.unified_diff(lines(old), lines(new), *names, lineterm=""))


@transaction.atomic  # So that nothing new gets ahead of what was kept.
def enable_connector(connector: Connector) -> Connector:
    """Go on with what was kept, in the order of its arrival."""
    return _switch(connector, enabled=True)


def disable_connector(connector: Connector) -> Connector:
    """Stop after the windows that are committed. What is queued, and what arrives, is kept."""
    return _switch(connector, enabled=False)


def cancel_connector(connector: Connector) -> list[Request]:
    """Void the running and queued Requests, which are returned, and disable the connector."""
    disable_connector(connector)
    voided = []
    for pk in _pks(Request.objects.filter(process=connector.process_id, status__in=UNFINISHED)):
        with suppress(Refused):  # It has just ended.
            voided.append(cancel_request(pk))
    return voided


@transaction.atomic
def delete_connector(connector: Connector) -> None:
    """Cancel its work and delete it. Its Process, Requests and revisions stay."""
    connector_changing.send(sender=Connector, connector=_locked(connector), descriptor=None)
    cancel_connector(connector)
    connector.delete()


def run_connector(connector: Connector, data: Any, **options: Any) -> Request:
    """Queue a run. `data` and the options are those of `submit`."""
    return submit(connector.process, data, organization=connector.organization, **options)


def settle_parking(**which: Any) -> None:
    """Park and resume Requests as their connectors are. The sweep mends what raced with a switch."""
    queued = Request.objects.filter(stage__in=IN_QUEUE, **which)
    for pk in _pks(queued.filter(process__connector__enabled=False, parked="")):
        with suppress(Refused):
            park(pk, DISABLED)
    for pk in _pks(queued.filter(process__connector__enabled=True, parked=DISABLED)):
        with suppress(Refused):
            resume(pk)


def _switch(connector: Connector, enabled: bool) -> Connector:
    Connector.objects.filter(pk=connector.pk).update(enabled=enabled)
    connector.enabled = enabled
    settle_parking(process=connector.process_id)
    return connector


def _pks(requests: QuerySet[Request]) -> list[int]:
    return list(requests.order_by("pk").values_list("pk", flat=True))


def _locked(connector: Connector) -> Connector:
    try:
        connector.refresh_from_db(from_queryset=Connector.objects.select_for_update(no_key=True))
    except Connector.DoesNotExist:
        raise NotFound(f'There is no connector "{connector.key}".') from None
    return connector


def _revise(connector: Connector, stored: dict[str, Any], note: str, by: str) -> Connector:
    connector_changing.send(sender=Connector, connector=connector, descriptor=stored)
    last = connector.revisions.first()
    connector.revision = connector.process.revisions.create(
        number=last.number + 1 if last else 1, descriptor=stored, note=note, created_by=by[:200]
    )
    connector.name = stored["name"]
    connector.save()
    return connector
