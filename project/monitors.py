"""The health check of the encryption keys. It is here because every app stores secrets."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db.models import Model, QuerySet

from connectors.models import Connector, Revision, SavedPipeVersion
from edl.errors import Refused
from edl.models import Request
from edl.monitoring import Fault, Probe, Scope, health_check
from edl.secrets import keys
from edl.secrets.rotation import holding_secrets, json_columns, secrets_in
from edl.wording import counted

_ADVICE = (
    "Put back the file encryption-key in LOADBAY_HOME, or add the key to LOADBAY_ENCRYPTION_KEYS."
    " If it is lost, enter each of these secrets again."
)
_PLACES_NAMED = 5


@health_check()
def encryption(scope: Scope) -> Iterator[Probe]:
    if scope.system:
        yield Probe("Encryption key", _readable_secrets, _ADVICE)


def _readable_secrets() -> str:
    if settings.LOADBAY_ENCRYPTION_KEYS:
        keys.encrypt("")  # Refuses a key that is too short.
    stored = list(_stored_secrets())
    if lost := [(place, sealed) for place, sealed in stored if not _can_decrypt(sealed)]:
        needed = ", ".join(sorted({keys.fingerprint_of(sealed) for _, sealed in lost}))
        places = "; ".join(place for place, _ in lost[:_PLACES_NAMED])
        more = f"; and {len(lost) - _PLACES_NAMED} more" if len(lost) > _PLACES_NAMED else ""
        raise Fault(
            f"{counted(len(lost), 'stored secret')} cannot be read without the key {needed}: {places}{more}."
        )
    return f"{counted(len(stored), 'stored secret')} can be read." if stored else "No secret is stored."


def _can_decrypt(sealed: str) -> bool:
    try:
        keys.decrypt(sealed)
    except Refused:
        return False
    return True


def _stored_secrets() -> Iterator[tuple[str, str]]:
    for model, column in json_columns():
        for row in holding_secrets(_in_use(model), column):
            yield from secrets_in(getattr(row, column), f'{model._meta.verbose_name} "{row}", {column}')


def _in_use(model: type[Model]) -> QuerySet[Any]:
    """Leave out history, which is large, and old versions, whose secrets nobody can enter again."""
    rows = model._base_manager.all()
    if model is Revision:
        return rows.filter(pk__in=Connector.objects.values("revision"))
    if model is SavedPipeVersion:
        return rows.filter(pk__in=list(dict(rows.order_by("pk").values_list("pipe", "pk")).values()))
    of_a_request = any(field.related_model is Request for field in model._meta.local_fields)
    return rows.none() if model is Request or of_a_request else rows
