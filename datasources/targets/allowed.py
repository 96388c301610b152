"""Which tenant may load which model or table. Only settings decide, since tenants can edit options."""

from collections.abc import Iterable

from django.conf import settings

from edl.errors import Refused
from edl.models import Organization
from edl.models.tenants import DEFAULT


def require_allowed(name: str, setting: str, organizations: Iterable[Organization]) -> None:
    """An entry is `name`, `name@client`, `name@client/organization` or `name@*`."""
    owners = {"*"}
    for organization in organizations:
        owners |= {organization.client.key, f"{organization.client.key}/{organization.key}"}
    for entry in getattr(settings, setting):
        listed, _, owner = entry.strip().partition("@")
        if listed == name and (owner or f"{DEFAULT}/{DEFAULT}") in owners:
            return
    raise Refused(f'"{name}" is not open to this organization. The operator can list it in {setting}.')
