"""Cuts CSV text into blocks of whole rows in which every quote is where RFC 4180 wants it.

Any parser reads such a block alike, so a stray quote costs one repair and not the fast parser.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from edl.data import limits
from edl.data.text import TextFault

#: Starts a cell whose end cannot be told. Unicode keeps this code point for a program's own use.
DOUBT = "\ufdd0"

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
#: A quoted cell as MySQL and many scripts write it, with a backslash before each quote inside.
_BACKSLASHED = rb'"(?:[^"\\]++|\\[\s\S]|"")*+"'
_WITHOUT_BACKSLASH = rb'"(?:[^"\\]++|"")*+"'
_CLOSED = re.compile(_BACKSLASHED)
_ESCAPE = re.compile(rb'\\([\\"])')
_LONE_CR = re.compile(rb"\r(?!\n)")


@dataclass(frozen=True)
class Block:
    #: Whole rows, each ended by LF or CRLF.
    data: bytes
    has_doubts: bool = False
    #: False for the file's last row, which then is a block of its own, if no line break ended it.
    terminated: bool = True


def blocks(chunks: Iterable[bytes], separator: str) -> Iterator[Block]:
    repairer = _Repairer(separator.encode())
    rest = b""
    for chunk in chunks:
        block, rest = repairer.split(rest + chunk)
        if block.data:
            yield block
        repairer.check()
        if len(rest) > limits.ITEM_MB.value * limits.MB:
            raise TextFault(f"a quote is never closed, or {limits.ITEM_MB.error('the row')}")
    if rest := rest.rstrip(b"\x1a"):
        block, unclosed = repairer.split(rest + b"\n")
        repairer.check()
        if unclosed:
            raise TextFault("a quote is opened and never closed. The file may be cut off.")
        yield Block(block.data, block.has_doubts, terminated=rest.endswith(b"\r"))


class _Repairer:
    def __init__(self, separator: bytes) -> None:
        self.separator = separator
        self.runaway = False
        inner = rb"[^%b\r\n]" % re.escape(separator)
        self.sound, self.sound_with_backslashes, self.sound_without_backslashes = (
            re.compile(rb'(?:[^"]*+(?<!%b)%b(?!%b))*+[^"]*+' % (inner, quoted, inner))
            for quoted in (_QUOTED, _BACKSLASHED, _WITHOUT_BACKSLASH)
        )
        #: Whether the file has shown that it escapes quotes with a backslash.
        self.backslashes = False
        self.backslashed = re.compile(rb"%b(?!%b)" % (_BACKSLASHED, inner))
        self.quoted = re.compile(_QUOTED)
        self.tail = re.compile(inner + b"*+")

    def check(self) -> None:
        if self.runaway:
            raise TextFault(
                "a quote opens a cell that runs over several lines and ends in the middle of another."
                ' Close the quote, or write a quote inside a cell as "".'
            )

    def split(self, data: bytes) -> tuple[Block, bytes]:
        """Return the whole rows at the start of `data`, repaired, and the rest as it is."""
        # A CR at the very end may be half of a CRLF.
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        repairs: list[tuple[int, int, bytes]] = []
        at = 0
        sound = self.sound_without_backslashes if self.backslashes else self.sound
        while (quote := _end(sound, data, at, end)) < end:
            # `"C:\"` is a whole cell, unless the backslash explains quotes that are otherwise out of place.
            if not self.backslashes and self._shows_backslashes(data, at, quote, end):
                self.backslashes = True
                return self.split(data)
            start = _cell_start(data, at, quote, self.separator)
            repair = self._repair(data, start, quote, end)
            if repair is None:
                end = _row_start(data, start, repairs)
                break
            at, cell = repair
            repairs.append((start, at, cell))
        parts, at = [], 0
        for start, stop, cell in repairs:
            parts += [data[at:start], cell]
            at = stop
        rows = b"".join([*parts, data[at:end]])
        has_doubts = any(cell.startswith(b'"' + DOUBT.encode()) for _, _, cell in repairs)
        return Block(_without_lone_crs(rows), has_doubts), data[end:]

    def _shows_backslashes(self, data: bytes, at: int, quote: int, end: int) -> bool:
        """Whether escapes explain this quote. A backslash in an earlier row may just end a path."""
        reach = _end(self.sound_with_backslashes, data, at, end)
        if reach <= quote:  # Only an escape in a cell that is not quoted stops it there.
            return reach == quote and data[quote - 1 : quote] == b"\\"
        opens_cell = _cell_start(data, at, quote, self.separator) == quote
        return opens_cell or data.find(b'\\"', _cell_start(data, at, quote, b"\n"), quote + 1) >= 0

    def _repair(self, data: bytes, start: int, quote: int, end: int) -> tuple[int, bytes] | None:
        """Where the cell with this quote ends, and how it should be written. None if it stays open."""
        stop = _end(self.tail, data, quote, end)
        if self.backslashes and start == quote and not _CLOSED.match(data, quote, end):
            return None
        # In a file that also has `"C:\"`, each cell with escapes is read on its own, within its line.
        repair = self._unescaped(data, start, quote, end)
        if repair and (self.backslashes or (start == quote and b"\n" not in repair[1])):
            return repair
        if data[start:quote] == b"=" and (text := self.quoted.match(data, quote, end)):
            whole = _end(self.tail, data, text.end(), end) == text.end()
            if whole and b"\n" not in text[0] and b"\r" not in text[0]:
                return text.end(), _quote(data[start : text.end()])
        quoted = None if data[start:quote].strip(b" ") else self.quoted.match(data, quote, end)
        if quoted is None:
            return None if start == quote else (stop, _quote(data[start:stop]))
        after = _end(self.tail, data, quoted.end(), end)
        has_lines = b"\n" in quoted[0] or b"\r" in quoted[0]
        if has_lines and start < quote:
            return stop, _quote(data[start:stop])
        if not data[quoted.end() : after].strip(b" "):
            return after, quoted[0]
        if has_lines:
            self.runaway = True
            return None
        return after, _quote((b"" if after == stop else DOUBT.encode()) + data[start:after])

    def _unescaped(self, data: bytes, start: int, quote: int, end: int) -> tuple[int, bytes] | None:
        if not data[start:quote].strip(b" ") and (cell := self.backslashed.match(data, quote, end)):
            return cell.end(), _ESCAPE.sub(lambda escape: escape[1].replace(b'"', b'""'), cell[0])
        if data[start:quote].endswith(b"\\"):
            stop = _end(self.tail, data, quote, end)
            return stop, _quote(_ESCAPE.sub(rb"\1", data[start:stop]))
        return None


def _end(pattern: re.Pattern[bytes], data: bytes, start: int, end: int) -> int:
    match = pattern.match(data, start, end)
    return match.end() if match else start


def _quote(text: bytes) -> bytes:
    return b'"' + text.replace(b'"', b'""') + b'"'


def _cell_start(data: bytes, start: int, stop: int, separator: bytes) -> int:
    for mark in (separator, b"\n", b"\r"):
        start = max(start, data.rfind(mark, start, stop) + 1)
    return start


def _row_start(data: bytes, at: int, repairs: list[tuple[int, int, bytes]]) -> int:
    """Go back from a cell's start to that of its row, and drop the repairs made on the way there."""
    while True:
        floor = repairs[-1][1] if repairs else 0
        quote = data.rfind(b'"', floor, at)
        line = _cell_start(data, max(floor, quote), at, b"\n")
        if line > max(floor, quote):
            return line
        if quote >= 0:
            at = data.rfind(b'"', floor, quote)
        elif repairs:
            at = repairs.pop()[0]
        else:
            return 0


def _without_lone_crs(rows: bytes) -> bytes:
    if b"\r" not in rows or not _LONE_CR.search(rows):
        return rows
    parts = rows.split(b'"')
    parts[::2] = [part.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for part in parts[::2]]
    return b'"'.join(parts)
