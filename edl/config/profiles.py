"""A profile's file laid over the main one."""

import re
from pathlib import Path
from typing import Any

from edl.config.entries import Entry
from edl.config.sections import Section
from edl.errors import Refused
from edl.secrets.providers import secret_providers


def profile_path(path: Path, profile: str) -> Path:
    """NAME-dev.yml for NAME.yml, under either spelling of the suffix."""
    if not re.fullmatch(r"[\w.-]+", profile):
        raise Refused("A profile's name has only letters, digits, dots, hyphens and underscores.")
    paths = [path.with_name(f"{path.stem}-{profile}{suffix}") for suffix in (path.suffix, ".yml", ".yaml")]
    return next((candidate for candidate in paths if candidate.exists()), paths[0])


def layered_entries(section: Section, documents: list[Entry]) -> list[Entry]:
    """Return a section's entries from all documents, later ones laid over their earlier namesakes."""
    layered: dict[tuple[str, ...], Entry] = {}
    for document in documents:
        own: dict[tuple[str, ...], Entry] = {}
        for entry in section.entries_in(document):
            if (identity := section.identity(entry)) in own:
                raise entry.fault(f'"{identity[-1]}" is already defined at {own[identity].place}.')
            own[identity] = entry
            layered[identity] = _laid_over(layered.get(identity), entry)
    return list(layered.values())


def _laid_over(below: Any, above: Any) -> Any:
    """Mappings merge, and null takes a key out. Anything else, a list or a secret's reference, replaces."""
    if not (isinstance(below, Entry) and isinstance(above, Entry)):
        return above
    if len(below) == len(above) == 1 and {*below, *above} <= {kind.search_key for kind in secret_providers}:
        return above
    merged = Entry(below.place)
    merged.places = below.places | above.places
    for key in below | above:
        if key not in above:
            merged[key] = below[key]
        elif above[key] is not None:
            merged[key] = _laid_over(below.get(key), above[key])
    return merged
