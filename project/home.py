"""The folder in which an embedded installation keeps its data."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def secret_of(home: Path, name: str) -> str:
    """Return the random secret kept in the named file, making it on first use."""
    path = home / name
    if not path.exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            # A link appears whole and never replaces, so processes that start together agree.
            with suppress(FileExistsError):
                path.hardlink_to(draft.name)
    return path.read_text().strip()
