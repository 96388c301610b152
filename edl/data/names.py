"""Matching an input's field names to the names that a Process knows."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from types import MappingProxyType

from edl.errors import BadInput

_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[ _-]+(?=[^\W_])")


def caseless(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def folded(name: str) -> str:
    """What all spellings of a name share. `Valid From`, `valid-from` and `valid_from` are one name."""
    return _BETWEEN_WORDS.sub("_", caseless(name))


def match_names(
    found: Iterable[str], known: Collection[str], former: Mapping[str, str] = MappingProxyType({})
) -> dict[str, str]:
    """Map each found name that is another spelling of a known one. Two names never become one.

    The closest spelling wins. `former` gives the known name for each name that a renamed field has had.
    """
    found = dict.fromkeys(found)
    matched: dict[str, str] = {}
    current = {name: name for name in known}
    for fold, names in ((caseless, current), (folded, current), (folded, former)):
        taken = {*found, *matched.values()}
        free = [(name, field) for name, field in names.items() if field in known and field not in taken]
        matched |= _pairs([name for name in found if name not in known and name not in matched], free, fold)
    return matched


def _pairs(found: list[str], known: list[tuple[str, str]], fold: Callable[[str], str]) -> dict[str, str]:
    """`known` has each name that may be matched, with the field that it stands for."""
    fields: dict[str, list[str]] = defaultdict(list)
    for name, field in known if found else ():
        fields[fold(name)].append(field)
    spellings: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in found if fields else ():
        if meant := fields.get(fold(name)):
            spellings[tuple(dict.fromkeys(meant))].append(name)
    for candidates, names in spellings.items():
        if len(names) > 1 or len(candidates) > 1:
            raise BadInput(
                f"It is not clear which of {quoted(names)} in the input stands for which of the fields "
                f"{quoted(candidates)}. Spell the names exactly as the fields are spelt."
            )
    return {names[0]: candidates[0] for candidates, names in spellings.items()}


def quoted(names: Iterable[str], most: int = 12) -> str:
    """Names for a message: the first few, each in quotes and cut to a readable length."""
    names = list(names)
    shown = ", ".join(f'"{name[:80]}…"' if len(name) > 80 else f'"{name}"' for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
