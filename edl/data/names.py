"""Matching an input's field names to the names that a Process knows."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

from edl.errors import BadInput


def folded(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def match_names(found: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Map each found name that is another spelling of a known one. Two names never become one."""
    found = dict.fromkeys(found)
    unmatched: dict[str, list[str]] = defaultdict(list)
    for name in known:
        if name not in found:
            unmatched[folded(name)].append(name)
    spellings: dict[str, list[str]] = defaultdict(list)
    for name in found:
        if name not in known and folded(name) in unmatched:
            spellings[folded(name)].append(name)
    for fold, names in spellings.items():
        if len(names) > 1 or len(unmatched[fold]) > 1:
            raise BadInput(
                f"It is not clear which of {quoted(names)} in the input stands for which of the fields "
                f"{quoted(unmatched[fold])}. Spell the names exactly as the fields are spelt."
            )
    return {names[0]: unmatched[fold][0] for fold, names in spellings.items()}


def quoted(names: Iterable[str], most: int = 12) -> str:
    """Names for a message: the first few, each in quotes and cut to a readable length."""
    names = list(names)
    shown = ", ".join(f'"{name[:80]}…"' if len(name) > 80 else f'"{name}"' for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
