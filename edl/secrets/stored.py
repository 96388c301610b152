"""A secret as it stands in the database: `{"$encrypted": token}`, or a reference such as `{"env": name}`.

The placeholder itself is stored for a secret that a dump mentioned and that nobody has entered here yet.
"""

from contextlib import suppress
from typing import Any

from edl.errors import Refused, Unavailable
from edl.secrets import keys
from edl.secrets.scrubbing import MASK, remember

ENCRYPTED = "$encrypted"
#: Stands for an encrypted value on the way out, and means "keep what is stored" on the way in.
KEPT = MASK


class SecretUnavailable(Unavailable):
    """A secret cannot be had in this process. Work that needs it waits until it can."""


def is_encrypted(stored: Any) -> bool:
    return isinstance(stored, dict) and len(stored) == 1 and isinstance(stored.get(ENCRYPTED), str)


def is_reference(stored: Any) -> bool:
    return isinstance(stored, dict) and ENCRYPTED not in stored


def seal(value: str, previous: Any = None) -> dict[str, str]:
    """Encrypt a value. If it is the one already stored, that is returned, so that nothing looks changed."""
    if is_encrypted(previous):
        with suppress(Refused):
            if keys.decrypt(previous[ENCRYPTED]) == value:
                return previous
    return {ENCRYPTED: keys.encrypt(value)}


def conceal(stored: Any) -> Any:
    """Return what may be shown of a stored secret: its reference, or the placeholder."""
    return stored if not stored or is_reference(stored) else KEPT


def reveal(stored: Any) -> str:
    """Return a stored secret's value, which is hidden in logs and scrubbed messages from now on."""
    if not stored:
        return ""
    try:
        return remember(_value_of(stored))
    except Refused as error:
        raise SecretUnavailable(str(error)) from None


def _value_of(stored: Any) -> str:
    from edl.secrets.providers import secret_providers  # Providers are extensions, whose forms hold secrets.

    if stored == KEPT:
        raise Refused("The secret has not been entered in this installation. Enter it, or set a reference.")
    if isinstance(stored, str):
        return stored
    if is_encrypted(stored):
        return keys.decrypt(stored[ENCRYPTED])
    [(provider, name)] = stored.items()
    return secret_providers[provider]().fetch(name)
