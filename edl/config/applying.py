"""Applying a file to the database, and writing the database out as one."""

from pathlib import Path

from django.db import transaction

from edl.config.documents import read_document, write_document
from edl.config.profiles import layered_entries, profile_path
from edl.config.sections import Context, sections_in_order


def apply_file(path: Path, *, profile: str = "", force: bool = False, dry_run: bool = False) -> Context:
    """Create and update what the file describes, all or nothing. What it does not mention is left alone."""
    sections, context = sections_in_order(), Context(force=force)
    documents = [read_document(path), *([read_document(profile_path(path, profile))] if profile else [])]
    for document in documents:
        # A key that starts with "x-" is a place for anchors.
        document.allow([*sections, *(key for key in document if key.startswith("x-"))])
    entries = {name: layered_entries(section, documents) for name, section in sections.items()}
    with transaction.atomic():
        for name, section in sections.items():
            section.apply(entries[name], context)
        for section in sections.values():
            section.verify(context)
        transaction.set_rollback(dry_run)
    return context


def dump_configuration() -> str:
    context = Context()
    dumped = {name: section.dump(context) for name, section in sections_in_order().items()}
    return write_document({name: entries for name, entries in dumped.items() if entries})
