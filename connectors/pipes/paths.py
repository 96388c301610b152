"""Names such as `suppliers.0.price`, which lead into a field's nested values."""

from edl.data.columns import same
from edl.data.names import folded


def may_be_path(name: str) -> bool:
    """The dots of "Art.-Nr." and "Price excl. VAT" end abbreviations."""
    parts = name.split(".")
    return len(parts) > 1 and all(part and part[0] not in " -" for part in parts)


def roots(name: str) -> list[str]:
    """The fields that a name may lead into, the longest first."""
    parts = name.split(".")
    return [".".join(parts[:cut]) for cut in range(len(parts) - 1, 0, -1)]


def rest_after(name: str, field: str) -> str | None:
    """What follows `field` in a name that is that field or leads into it, such as "" or ".amount"."""
    return next((name[len(root) :] for root in (name, *roots(name)) if same(root, field)), None)


def path_key(name: str) -> str:
    """The same text for a path in any letter case, and for every member of a list."""
    first, *rest = name.split(".")
    return folded(".".join([first, *(part for part in rest if not part.isdecimal())]))
