"""Checks that every interchange, group and message ends, with the count and the reference that it should."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from datasources.formats.edifact.segments import Segment
from edl.errors import BadInput


class _Kind(NamedTuple):
    noun: str
    trailer: str
    #: The element of the header that the trailer repeats.
    reference: int
    #: The headers that it may stand inside, with "" for none.
    inside: tuple[str, ...]


_KINDS = {
    "UNB": _Kind("interchange", "UNZ", 5, ("",)),
    "UNG": _Kind("group", "UNE", 5, ("UNB",)),
    "UNH": _Kind("message", "UNT", 1, ("", "UNB", "UNG")),
}
_TRAILERS = {kind.trailer: header for header, kind in _KINDS.items()}


@dataclass
class _Envelope:
    header: Segment
    #: How many envelopes it holds.
    count: int = 0


def checked(segments: Iterable[Segment]) -> Iterator[Segment]:
    """Yield the segments of the messages, each from its UNH to its UNT."""
    opened: list[_Envelope] = []
    segment = None
    for segment in segments:
        around = opened[-1].header.tag if opened else ""
        if segment.tag in _KINDS and around in _KINDS[segment.tag].inside:
            if opened:
                opened[-1].count += 1
            opened.append(_Envelope(segment))
        elif _TRAILERS.get(segment.tag) == around:
            _check_trailer(opened.pop(), segment)
        elif around == "UNH" and (segment.tag in _KINDS or segment.tag in _TRAILERS):
            raise segment.error("The message before it has no UNT, so part of it may be missing.")
        elif around != "UNH" and (opened or segment.tag != "UNA"):
            raise segment.error("It stands outside a message. A message starts with UNH and ends with UNT.")
        if "UNH" in (around, segment.tag):
            yield segment
    if segment is None:
        raise BadInput("The file is empty.")
    if opened:
        kind = _KINDS[opened[-1].header.tag]
        raise BadInput(
            f"The file ends before its {kind.noun}'s {kind.trailer}, so it is cut off. Send it again."
        )


def _check_trailer(envelope: _Envelope, trailer: Segment) -> None:
    header, stated = envelope.header, trailer.get(1)
    kind = _KINDS[header.tag]
    count, unit = envelope.count, "messages or groups"
    if header.tag == "UNH":
        count, unit = trailer.number - header.number + 1, "segments"
    if stated.lstrip("0") != str(count).lstrip("0"):
        raise trailer.error(
            f'It counts "{stated[:20]}" {unit}, but the {kind.noun} has {count}. Ask for a new file.'
        )
    if trailer.get(2) != (reference := header.get(kind.reference)):
        raise trailer.error(
            f'It ends the {kind.noun} "{trailer.get(2)[:40]}", but {header.tag} started "{reference[:40]}".'
            " Ask for a new file."
        )
