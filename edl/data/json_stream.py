"""Walks through a JSON text of any size, and hands over its values as they are written."""

import json
import re
from collections.abc import Callable, Iterator
from copy import copy
from typing import NoReturn, TypeVar

import msgspec

from edl.data import limits
from edl.data.text import TextFault, utf8_chunks
from edl.data.types import Input, Reading
from edl.errors import BadInput

T = TypeVar("T")

CHUNK_BYTES = 4 * limits.MB

_SPACE = re.compile(rb"[ \t\r\n\x1a]*")
# What stands between two objects, up to the second one's first key.
_JOINT = re.compile(rb'\}[\s,]{0,200}\{\s{0,200}(?:"[^"\\]{0,200}")?')
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]++|\\.)*+"|(-?Infinity|NaN)')
_UNFINISHED = re.compile(rb"(t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][+-]?|u[0-9a-fA-F]{0,4}\\?)?\s*")
_RAW = msgspec.json.Decoder(msgspec.Raw)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


_scan = json.JSONDecoder(parse_int=len, parse_float=len, parse_constant=_refuse).raw_decode


class JsonStream:
    """A cursor in the text. A fault raises BadInput, with its line and column."""

    def __init__(self, source: Input, reading: Reading, charset: str = "") -> None:
        self._source, self._reading = source, reading
        self._chunks: Iterator[bytes] = utf8_chunks(source, reading, charset, CHUNK_BYTES)
        self._buffer = b""
        # The buffer with a character for each byte, for the scanner, which tells where a value ends.
        self._view: str | None = None
        self._at = 0
        self._dropped = 0

    @property
    def offset(self) -> int:
        return self._dropped + self._at

    def peek(self) -> bytes:
        """The next byte that is not white space, or none at the end."""
        while True:
            self._at = _SPACE.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def value(self) -> bytes:
        """Take the next value, which must be within the size limit of an item."""
        self.peek()
        while True:
            self._view = self._view or self._buffer.decode("latin-1")
            try:
                _, end = _scan(self._view, self._at)
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated") or len(self._view) - error.pos < 10
                if unfinished and self._grow():
                    continue
                raise self._syntax_error(error) from None
            except RecursionError:
                raise limits.DEPTH.error(f"{self._place()}: the value") from None
            except ValueError as error:
                found = _STRING_OR_CONSTANT.finditer(self._view, self._at)
                self._at = next(match.start() for match in found if match[1])
                raise self.error(f"{error} is not a value; write null instead") from None
            # A number at the buffer's end may go on in the next chunk.
            if len(self._buffer) - end > 2 or not self._grow():
                start, self._at = self._at, end
                return self._buffer[start:end]

    def decoded_value(self, decode: Callable[[bytes], T]) -> T:
        start = self.offset
        return self.decode_scanned(decode, [self.value()], start, in_list=False)

    def members(self) -> Iterator[str]:
        """Yield an object's keys. The caller takes or skips each one's value."""
        self._take(b"{")
        more = self.peek() != b"}"
        while more:
            if self.peek() != b'"':
                raise self.error("expected a key in double quotes")
            key = json.loads(self.value())
            self._take(b":")
            yield key
            more = self._goes_on(b"}")
        self._take(b"}")

    def runs(self, decode: Callable[[bytes], T], *, in_list: bool = True) -> Iterator[T]:
        """Decode a list's elements, or else all values up to the end, many at a time.

        `decode` gets each run as its values were written: as a list, or else one after another. It must
        raise msgspec.DecodeError for malformed JSON. That lets us guess where a run ends, by the text
        that was seen between two items: a run cut anywhere else is malformed, and is then scanned.
        """
        if in_list:
            self._take(b"[")
        joint, reach = b"", CHUNK_BYTES // 1024
        more = self.peek() != (b"]" if in_list else b"")
        while more:
            if joint and len(self._buffer) - self._at < CHUNK_BYTES // 4:
                self._fill()
            start, stop = self.offset, self.offset + reach
            end = self._buffer.rfind(joint, self._at, self._at + reach) + 1 if joint else 0
            reach = min(16 * reach + 1, 2 * CHUNK_BYTES)
            if end:
                run = memoryview(self._buffer)[self._at : end]
                try:
                    decoded = decode(b"".join([b"[", run, b"]"]) if in_list else bytes(run))
                except (msgspec.DecodeError, RecursionError):
                    stop = self._dropped + end
                else:
                    self._at = end
                    yield decoded
                    more = self._goes_on(b"]") if in_list else bool(self.peek())
                    continue
            # The first few values show the joint. After a wrong guess, all that it covered are scanned.
            values: list[bytes] = []
            while more and (not values or self.offset < stop):
                values.append(self.value())
                if len(values) < 100 and (seen := _JOINT.match(self._buffer, self._at - 1)):
                    joint = seen[0] if not joint or seen[0] == joint else seen[0].partition(b'"')[0]
                more = self._goes_on(b"]") if in_list else bool(self.peek())
            yield self.decode_scanned(decode, values, start, in_list)
        if in_list:
            self._take(b"]")

    def skip(self, depth: int = 0) -> None:
        """Pass over the next value, however large."""
        limits.DEPTH.check(depth)
        if self.peek() == b"[":
            for _ in self.runs(_RAW.decode):
                pass
        elif self.peek() == b"{":
            for _ in self.members():
                self.skip(depth + 1)
        else:
            self.value()

    def starts_list_of_objects(self) -> bool:
        if self.peek() == b"[" and len(self._buffer) - self._at < 1000:
            self._fill()
        return bool(re.compile(rb"\[\s*(?:null\s*,\s*)*\{").match(self._buffer, self._at))

    def ahead(self) -> "JsonStream":
        """A second cursor, to look at what follows without taking it. It sees at least the next megabyte."""
        if len(self._buffer) - self._at < CHUNK_BYTES // 4:
            self._fill()
        cursor = copy(self)
        cursor._chunks = iter(())
        return cursor

    def error(self, cause: str) -> BadInput:
        if _UNFINISHED.fullmatch(self._buffer, self._at) and not self._fill():
            return self._cut_off()
        near = self._buffer[self._at : self._at + 30].decode(errors="ignore").splitlines()[:1]
        return BadInput(f"{self._place()}: the JSON is malformed at {''.join(near)!r}: {cause}.")

    def _cut_off(self) -> BadInput:
        self._at = len(self._buffer)
        return BadInput(f"{self._place()}: the JSON ends before it is complete. The file may be cut off.")

    def _syntax_error(self, error: json.JSONDecodeError) -> BadInput:
        if error.msg.startswith("Unterminated") or _UNFINISHED.fullmatch(self._buffer, error.pos):
            return self._cut_off()
        self._at = error.pos
        return self.error(error.msg[0].lower() + error.msg[1:].removesuffix(" at"))

    def decode_scanned(
        self, decode: Callable[[bytes], T], values: list[bytes], start: int, in_list: bool
    ) -> T:
        """Decode values that were taken one by one, from the offset `start` on."""
        try:
            return decode(b"[" + b",".join(values) + b"]" if in_list else b"\n".join(values))
        except RecursionError:
            raise limits.DEPTH.error(f"{self._place(start)}: a value from here on") from None
        except msgspec.DecodeError:
            # The one fault that the scanner lets pass.
            raise BadInput(
                f"{self._place(start)}: a text from here on has a \\u escape for only half of a character."
            ) from None

    def _take(self, mark: bytes) -> None:
        if self.peek() != mark:
            raise self.error(f"expected {mark.decode()}")
        self._at += 1

    def _goes_on(self, closer: bytes) -> bool:
        mark = self.peek()
        if mark not in (b",", closer):
            raise self.error(f"expected a comma or {closer.decode()}")
        self._at += mark == b","
        return mark == b","

    def _grow(self) -> bool:
        """Double what is held of an unfinished value, so that scanning it again stays linear."""
        held = len(self._buffer) - self._at
        most = limits.ITEM_MB.value * limits.MB
        if held > most:
            raise limits.ITEM_MB.error(f"{self._place()}: the item")
        grown = False
        while len(self._buffer) - self._at <= min(2 * held, most) and self._fill():
            grown = True
        return grown

    def _fill(self) -> bool:
        try:
            chunk = next(filter(None, self._chunks), b"")
        except TextFault as fault:
            raise fault.at(self._place(self._dropped + len(self._buffer))) from None
        if chunk:
            self._buffer = self._buffer[self._at :] + chunk
            self._dropped, self._at, self._view = self.offset, 0, None
        return bool(chunk)

    def _place(self, offset: int | None = None) -> str:
        """Lines are counted only now, by reading again, so that a sound file does not pay for it."""
        left, line, column = self.offset if offset is None else offset, 1, 1
        chunks = utf8_chunks(self._source, Reading(), self._reading.used["charset"])
        while left > 0:
            text = next(chunks)[:left]
            left, line = left - len(text), line + text.count(b"\n")
            _, newline, last = text.rpartition(b"\n")
            column = (1 if newline else column) + len(last.decode(errors="ignore"))
        return f"Line {line}, column {column}"
