"""The scheduler's keys may stand at the top of a file, or under `fluent-connect`."""

from edl.config import Entry

PARENT = "fluent-connect"
NESTED = ("connector-name", "configuration", "job-scheduler", "jobs", "listeners", "routes")


def holder_of(key: str, document: Entry) -> Entry:
    """Return the mapping in which to look for the key."""
    parent = document.get(PARENT)
    if not isinstance(parent, Entry) or key not in parent:
        return document
    if key in document:
        raise parent.fault(f"This is already given at {document.places[key]}.", key)
    return parent
