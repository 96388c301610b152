"""The survey of an .xls workbook, from the binary records that [MS-XLS] describes.

calamine reads all sheets when it opens such a workbook, so all are surveyed first.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from struct import unpack_from
from typing import BinaryIO

import olefile

from datasources.formats.xlsx.limits import BINARY_MB, ENTRIES, SHEETS
from datasources.formats.xlsx.survey import (
    NO_RESULT,
    Survey,
    not_a_workbook,
    padded_styles,
    protected,
    refuse_excess_together,
)
from edl.data.limits import MB

_EOF, _FILE_PASS, _CONTINUE, _UNCALCED, _BOUND_SHEET, _XF, _SST = 0x0A, 0x2F, 0x3C, 0x5E, 0x85, 0xE0, 0xFC
_FORMAT = 0x41E
_FORMULA, _MUL_RK, _RSTRING, _LABEL_SST = 0x06, 0xBD, 0xD6, 0xFD
_NUMBER, _LABEL, _BOOL_ERR, _RK = 0x203, 0x204, 0x205, 0x27E
_CELLS = {_FORMULA, _MUL_RK, _RSTRING, _LABEL_SST, _NUMBER, _LABEL, _BOOL_ERR, _RK}
_BIFF8 = b"\x00\x06"
_EMPTY_TEXT = b"\x03\0\0\0\0\0\xff\xff"
#: A formula's last token is its outermost operation. These are + - * / and ^.
_ARITHMETIC = range(0x03, 0x08)


class XlsSurveyor:
    def __init__(self, file: BinaryIO, size: int) -> None:
        BINARY_MB.check(size / MB, "The workbook")
        self._stream, self._records_left = _workbook_stream(file, size), ENTRIES.value
        is_biff8 = self._stream[4:6] == _BIFF8
        formats, styles, sheets, previous = {}, [], [], 0
        texts: list[bytes] = []
        for kind, data in self._records(0):
            kind = previous = previous if kind == _CONTINUE and previous == _SST else kind
            if kind == _FILE_PASS:
                raise protected()
            if kind == _FORMAT:
                formats[data[:2]] = _text(data[4:]) if is_biff8 else data[3:].decode("latin-1")
            elif kind == _XF:
                styles.append(data[2:4])
            elif kind == _SST:
                texts.append(data)
            elif kind == _BOUND_SHEET:
                name = _text(data[7:]) if is_biff8 else data[7:].decode("latin-1")
                sheets.append((name, *unpack_from("<I", data)))
        SHEETS.check(len(sheets), "The workbook")
        self._widths, self._text_lengths = padded_styles(formats, styles), _text_lengths(texts)
        self._surveys = [self._survey(name, start) for name, start in sheets]
        refuse_excess_together(self._surveys)

    def survey(self, sheet: str, place: int) -> Survey:
        return self._surveys[place]

    def _records(self, start: int) -> Iterator[tuple[int, bytes]]:
        """The kind and data of each record of the workbook's own part, or of one sheet."""
        while start + 4 <= len(self._stream):
            kind, size = unpack_from("<HH", self._stream, start)
            if kind == _EOF:
                return
            self._records_left -= 1
            if self._records_left < 0:
                raise ENTRIES.error("The workbook")
            yield kind, self._stream[start + 4 : (start := start + 4 + size)]
        raise EOFError("its records end too early")

    def _survey(self, name: str, start: int) -> Survey:
        survey, asks_to_recalculate = Survey(name), False
        for kind, data in self._records(start):
            if kind not in _CELLS:
                asks_to_recalculate |= kind == _UNCALCED
                continue
            row, column = unpack_from("<HH", data)
            row, column = row + 1, column + 1
            count = (len(data) - 6) // 6 if kind == _MUL_RK else 1
            survey.filled += count
            survey.reach(row, column + count - 1)
            if kind == _LABEL_SST:
                survey.copied += self._text_lengths[unpack_from("<I", data, 6)[0]]
            elif self._widths and (kind in (_MUL_RK, _NUMBER, _RK) or _has_number(kind, data)):
                for offset in range(count):
                    if width := self._widths.get(unpack_from("<H", data, 4 + 6 * offset)[0]):
                        survey.padded[row].append((column + offset, width))
            if kind == _FORMULA:
                if asks_to_recalculate and not any(data[6:14]):
                    survey.zero_formulas.setdefault(row, (column, ""))
                elif data[6:14] == _EMPTY_TEXT and (asks_to_recalculate or data[-1] in _ARITHMETIC):
                    survey.faults.setdefault(row, (column, NO_RESULT))
        survey.refuse_excess()
        return survey


def _workbook_stream(file: BinaryIO, size: int) -> bytes:
    file.seek(0)
    # olefile believes the stated size of the table of sectors.
    if unpack_from("<I", file.read(48), 44)[0] * 512 > size:
        raise EOFError("it is shorter than it says")
    with olefile.OleFileIO(file) as container:
        if container.exists("EncryptedPackage"):
            raise protected()
        if not (name := next(filter(container.exists, ("Workbook", "Book")), None)):
            raise not_a_workbook()
        return container.openstream(name).read()


def _has_number(kind: int, data: bytes) -> bool:
    return kind == _FORMULA and data[12:14] != b"\xff\xff"


def _text(data: bytes) -> str:
    """A text that starts with the flag that says whether its characters take two bytes."""
    return data[1:].decode("utf-16-le" if data[0] & 1 else "latin-1", "replace")


def _text_lengths(records: list[bytes]) -> list[int]:
    """The characters of each shared text. One that goes on in the next record repeats its flag there."""
    data, ends = b"".join(records), list(accumulate(map(len, records)))
    lengths: list[int] = []
    at = 8
    while at + 3 <= len(data):
        left, flags = unpack_from("<HB", data, at)
        lengths.append(left)
        at, trailer = at + 3, 0
        if flags & 8:  # Runs of formatting follow the characters.
            at, trailer = at + 2, 4 * unpack_from("<H", data, at)[0]
        if flags & 4:  # So does phonetic text.
            at, trailer = at + 4, trailer + unpack_from("<I", data, at)[0]
        end = ends[bisect_right(ends, at - 1)]
        while at + (left << (flags & 1)) > end:
            left -= (end - at) >> (flags & 1)
            at, flags, end = end + 1, data[end], ends[bisect_right(ends, end)]
        at += (left << (flags & 1)) + trailer
        if not len(lengths) % 100_000:
            ENTRIES.check(len(lengths), "The workbook")
    return lengths
