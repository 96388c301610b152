"""An EDIFACT file as a stream of segments, in the character set and with the separators that it states."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from pydifact.control.characters import Characters
from pydifact.exceptions import EDISyntaxError
from pydifact.parser import Parser
from pydifact.tokenizer import Tokenizer

from edl.data.text import TextFault, marked_charset, utf8_chunks
from edl.data.types import Input, Reading
from edl.errors import BadInput

MOST_SEGMENT_BYTES = 1 << 16
# Levels A and B are ASCII, and so leave the reading of any other byte to detection. Windows-1252 has all
# the characters of level C's ISO 8859-1.
_CHARSETS = {
    "UNOC": "windows-1252",
    "UNOW": "utf-8",
    "UNOY": "utf-8",
    **{f"UNO{level}": f"iso8859-{part}" for level, part in zip("DEFGHIJK", "25734689", strict=True)},
}
_SYNTAX = re.compile(rb"UNB[^\w\s](UNO[A-Z])")
_TAG = re.compile("[A-Z][A-Z0-9]{2}")


class Segment(NamedTuple):
    #: Its place in the file, from 1.
    number: int
    tag: str
    #: Each is a text, or a list of the texts of its components.
    elements: list[Any]

    def get(self, element: int, component: int = 1) -> str:
        """A value by its place, counted from 1 as message guides do. One that is left out is empty."""
        return "".join(self.components(element)[component - 1 : component]).strip()

    def components(self, element: int) -> list[str]:
        found = self.elements[element - 1] if element <= len(self.elements) else []
        return [found] if isinstance(found, str) else found

    def error(self, cause: str) -> BadInput:
        return BadInput(f"Segment {self.number} ({self.tag}): {cause}")


def read_segments(source: Input, reading: Reading, charset: str) -> Iterator[Segment]:
    with source.path.open("rb") as file:
        head = file.read(200)
    syntax = match[1].decode() if (match := _SYNTAX.search(head)) else ""
    stated = "" if charset or marked_charset(head) else _CHARSETS.get(syntax, "")
    texts = (chunk.decode() for chunk in utf8_chunks(source, reading, charset or stated, 4096))
    number = unfinished = 0

    def guarded(text: str) -> str:
        nonlocal unfinished
        if unfinished > MOST_SEGMENT_BYTES:
            raise BadInput(
                f"Segment {number + 1} is longer than 64 KB. Check the separators that UNA states."
            )
        unfinished += len(text)
        if stated and stated != "utf-8" and _is_misread_utf8(text, stated):
            raise BadInput(
                f"The file states {syntax} ({stated}), but its text is UTF-8. Set charset to utf-8."
            )
        return text.translate(ignored)

    try:
        characters, first = _characters(next(texts, ""))
        # Senders break lines after each segment, or after every 80 characters wherever that falls.
        ignored = dict.fromkeys(ord(each) for each in "\r\n\x1a" if each != characters.segment_terminator)
        stream = chain.from_iterable(map(guarded, chain([first], texts)))
        tokens = Tokenizer().get_tokens(stream, characters)  # type: ignore[arg-type]
        for tag, *elements in Parser().convert_tokens_to_raw_segments(tokens):
            number, unfinished = number + 1, 0
            if not isinstance(tag, str) or not _TAG.fullmatch(tag):
                raise BadInput(
                    f'Segment {number} starts with "{"".join(tag)[:40]}", which is no EDIFACT tag. Inside a'
                    " value, a separator needs the release character before it, as in ?'."
                )
            segment = Segment(number, tag, elements)
            if (
                tag == "UNB"
                and not charset
                and _CHARSETS.get(segment.get(1), stated) != _CHARSETS.get(syntax, "")
            ):
                raise segment.error("The interchanges state different character sets. Send each by itself.")
            yield segment
    except TextFault as fault:
        raise fault.at(f"Segment {number + 1}") from None
    except EDISyntaxError:
        raise BadInput(
            f"The file ends inside segment {number + 1}, so it is cut off. Send it again."
        ) from None


def _characters(text: str) -> tuple[Characters, str]:
    """The separators, and the text that follows the UNA segment, if there is one."""
    text = text.lstrip()
    if not text.startswith("UNA"):
        return Characters(), text
    advice = text[3:9]
    if len(advice) < 6 or len({advice[0], advice[1], advice[3], advice[5]}) < 4:
        raise BadInput(f'"UNA{advice}" does not state six different separators, as UNA:+.? \' does.')
    characters = Characters.from_str(text[:9])
    if characters.escape_character == " ":  # A space says that no release character is used.
        characters.escape_character = "\uffff"
    return characters, text[9:].lstrip()


def _is_misread_utf8(text: str, charset: str) -> bool:
    """Text in a legacy character set is all but never valid UTF-8 as well."""
    try:
        return not text.isascii() and bool(text.encode(charset).decode())
    except UnicodeError:
        return False
