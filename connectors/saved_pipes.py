"""Saving a sequence of pipes under a name. A connector takes a new version when it is upgraded."""

from typing import Any

from django.db import transaction

from connectors.descriptors import check_key, check_pipes
from connectors.models import Connector, SavedPipe
from connectors.pipes.base import pipes as registered
from edl.data.names import quoted
from edl.errors import Refused
from edl.models import Organization


@transaction.atomic
def save_pipe(
    organization: Organization,
    name: str,
    pipes: Any,
    description: str = "",
    *,
    trusted: bool = False,
    by: str = "",
    secrets: Any = None,
) -> SavedPipe:
    """Make the saved pipe, or its next version if anything differs. `pipes` is as in a descriptor.

    `secrets` are stored pipes, for whose secrets the placeholders stand. Unless given, the last version's.
    """
    if check_key(name, "name") in dict(registered.choices()):
        raise Refused(f'name: "{name}" is the name of a registered pipe.')
    saved, _ = SavedPipe.objects.select_for_update().get_or_create(
        client=organization.client, key=name, defaults={"organization": organization}
    )
    if saved.organization_id != organization.pk:
        raise Refused(f'name: "{name}" is in use in another organization.')
    last = saved.versions.first()
    stored = check_pipes(
        pipes, organization, secrets or (last.pipes if last else ()), trusted, within=(name,)
    )
    if last is None or (last.pipes, last.description) != (stored, description):
        number = last.number + 1 if last else 1
        saved.versions.create(number=number, pipes=stored, description=description, created_by=by[:200])
    return saved


@transaction.atomic
def delete_pipe(saved: SavedPipe) -> None:
    """Refused while a connector or another saved pipe names it, since that could not be upgraded."""
    connectors = Connector.objects.filter(organization=saved.organization_id).select_related("revision")
    lists = [(connector.key, connector.revision.descriptor["pipes"]) for connector in connectors]
    lists += [
        (other.key, other.newest.pipes)
        for other in SavedPipe.objects.filter(organization=saved.organization_id)
    ]
    if users := [key for key, listed in lists if any(pipe["name"] == saved.key for pipe in listed)]:
        raise Refused(f'The pipe "{saved.key}" is used by {quoted(users)}. Take it out there first.')
    saved.delete()
