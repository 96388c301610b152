"""The folder in which an embedded installation keeps its data."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings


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


def secret_key_risk() -> str:
    """Say so if other machines may share the database, while the key is one that this machine made up."""
    if settings.SECRET_KEY_IS_LOCAL and not settings.DATABASES["default"]["ENGINE"].endswith("sqlite3"):
        return (
            "SECRET_KEY is not set, so each machine on this database would sign logins with a key of its own."
            f" Set it on all of them, for example to the text in {settings.LOADBAY_HOME / 'secret-key'}."
        )
    return ""
