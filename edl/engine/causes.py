"""Counting open errors by cause as they come and go, so that the inbox never has to count Lines.

Each function runs in a transaction that has locked the Request.
"""

import hashlib

import polars as pl
from django.db.models import F, QuerySet

from edl.models import Cause, Request

#: A message that holds an unquoted value makes a cause of every item. Further ones are counted together.
MOST_IN_A_REQUEST = 100
OTHERS = "Other causes, each of few items."
_LONGEST = 300
_VARYING = (
    (r'\s*\(\w+ "[^"]*"\)$', ""),  # where it happened, such as a connector's pipe
    (r'"[^"]*"', '"…"'),
    (r"(^|\W)'[^']*'", "${1}'…'"),
    (r"=\([^)]*\)", "=(…)"),
    (r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:\B-)?\d+(?:[.,:/-]\d+)*", "…"),
)


def without_values(message: pl.Expr) -> pl.Expr:
    for pattern, stand_in in _VARYING:
        message = message.str.replace_all(pattern, stand_in)
    return message.str.slice(0, _LONGEST)


def note_all(request: Request, kind: Cause.Kind, errors: pl.DataFrame, size: int = 1) -> pl.Series:
    """Count errors, each with its `field`, `cause` and whole `error`, and return their digests."""
    errors = errors.with_columns(text=without_values(pl.col("cause")))
    groups = errors.group_by("field", "text", maintain_order=True).agg(pl.len(), pl.col("error").first())
    known = set(request.causes.values_list("digest", flat=True))
    counted: dict[int, Cause] = {}
    digests = []
    for field, text, number, example in groups.iter_rows():
        digest = _digest(kind, field, text)
        if digest not in known and digest not in counted and len(known | set(counted)) >= MOST_IN_A_REQUEST:
            field, text, digest = "", OTHERS, _digest(kind, "", OTHERS)
        if digest not in counted:
            counted[digest] = Cause(kind=kind, field=field, text=text, example=example[:1000], size=0)
        counted[digest].size += number * size
        digests.append(digest)
    for digest, cause in counted.items():
        if digest in known:
            request.causes.filter(digest=digest).update(size=F("size") + cause.size)
        else:
            cause.request, cause.organization_id, cause.digest = request, request.organization_id, digest
            cause.save()
    found = groups.select("field", "text", digest=pl.Series(digests, dtype=pl.Int64))
    return errors.join(found, on=["field", "text"], how="left", maintain_order="left").get_column("digest")


def note(request: Request, kind: Cause.Kind, message: str, size: int = 1) -> int | None:
    """Count one failure, and return its digest. What fails in a dry run is no error."""
    if request.dry_run or not size:
        return None
    return note_all(request, kind, pl.DataFrame({"field": [""], "cause": message, "error": message}), size)[0]


def take_off(request: Request, errors: QuerySet, size: object) -> int:
    """Stop counting these Lines or outputs, which are about to leave Error. `size` measures them."""
    sizes = dict(errors.order_by().values_list("digest").annotate(total=size))
    for digest, number in sizes.items():
        request.causes.filter(digest=digest).update(size=F("size") - number)
    request.causes.filter(size__lte=0).delete()
    return sum(sizes.values())


def _digest(*parts: str) -> int:
    """Short enough to be exact as a number in JavaScript."""
    return int.from_bytes(hashlib.sha256("\x1f".join(parts).encode()).digest()[:7]) >> 3
