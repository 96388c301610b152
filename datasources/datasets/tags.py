"""A row's tags: who supplies it, whose full feed has marked it as missing, and which fields are locked.

They stand in the column `_tags`, each between spaces: ` source:3 -process:8 lock:41 `.
"""

from collections.abc import Iterable
from functools import lru_cache

import polars as pl

from edl.models import Request
from edl.models.suppliers import supplier_key

TAGS = "_tags"
_MISSED, _LOCK = "-", "lock:"


def supplier_of(request: Request) -> str:
    """The Request's source or, without one, its Process."""
    return supplier_key(request.process_id, request.origin)


def missed_by(supplier: str) -> str:
    return _MISSED + supplier


def lock_on(field: int) -> str:
    return f"{_LOCK}{field}"


def is_mark(tag: str) -> bool:
    return tag.startswith(_MISSED)


def is_lock(tag: str) -> bool:
    return tag.startswith(_LOCK)


def is_claim(tag: str) -> bool:
    """Whether it says that someone supplies the record."""
    return not is_mark(tag) and not is_lock(tag)


def named_in(tag: str) -> str:
    """The supplier of a claim or a mark."""
    return tag.removeprefix(_MISSED)


@lru_cache(maxsize=1024)
def split(tags: str | None) -> frozenset[str]:
    return frozenset((tags or "").split())


def spelt(tags: Iterable[str]) -> str:
    return "".join(f" {tag}" for tag in sorted(set(tags))) + " "


def has(tags: pl.Series, tag: str) -> pl.Series:
    return tags.str.contains(f" {tag} ", literal=True).fill_null(False)


def any_lock(tags: pl.Series) -> bool:
    return bool(tags.str.contains(f" {_LOCK}", literal=True).any())


def any_supplier(tags: pl.Series) -> pl.Series:
    return tags.str.contains(" (source|process):").fill_null(False)


def unlocked(tags: pl.Series) -> pl.Series:
    """Without the locks, and in a form that is equal for the same tags in any order."""
    listed = tags.fill_null("").str.replace_all(rf"{_LOCK}\d+", "").str.extract_all(r"\S+")
    return listed.list.sort().list.join(" ")


def adding(tags: pl.Series, tag: str) -> pl.Series:
    return tags.zip_with(has(tags, tag), tags.fill_null(" ") + f"{tag} ")


def dropping(tags: pl.Series, tag: str) -> pl.Series:
    return tags.str.replace(f" {tag} ", " ", literal=True)
