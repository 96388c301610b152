"""The character set of a file that states none. chardet judges, and a doubtful file is refused."""

import codecs
import re
from io import BufferedReader
from pathlib import Path

from edl.data.limits import MB
from edl.errors import BadInput

_SAMPLE_BYTES = 64_000
# The sets that spreadsheets and business systems still write. Rarer ones only draw wrong guesses.
_CANDIDATES = (
    *(f"cp{page}" for page in (*range(1250, 1258), 850, 866, 874, 932, 949)),
    *("mac-roman", "iso8859-2", "koi8-r", "gb18030", "big5hkscs", "euc_jis_2004"),
    *(f"utf-{bits}-{order}" for bits in (16, 32) for order in ("le", "be")),
)
# chardet's models are of prose. Codes, numbers and lone signs, as in "£5", only mislead them.
_WORDS = re.compile(rb"[@-\xff][ @-\xff]+[@-\xff]|[\x80-\xff]{2}")
# The share of the best confidence at which the usual set still fits, and the least confidence that decides
# for another set. tests/edl/data/test_charsets.py counts what they get right and wrong.
_FITS, _SURE = 0.5, 0.07


def detect_charset(path: Path, remembered: str = "") -> str:
    """The usual set stands if it fits: the remembered one, or Windows-1252."""
    usual = remembered or "windows-1252"
    with path.open("rb") as file:
        if b"\0" in file.peek(4)[:4]:  # UTF-16 with no mark has no lines to cut at.
            sample = words = file.read(1024)
        elif sample := _legacy_lines(file):
            found = dict.fromkeys(each for each in _WORDS.findall(sample) if not each.isascii())
            if not found:
                return usual
            words = b"\n%s\n" % b"\n".join(found)
        else:
            return "utf-8"
    import chardet

    # Sets that read the sample alike are one answer.
    answers: dict[str, tuple[str, float]] = {}
    for guess in chardet.detect_all(words, ignore_threshold=True, include_encodings=_CANDIDATES):
        charset = (guess["encoding"] or "utf-8").lower()
        answers.setdefault(sample.decode(charset, "replace"), (charset, guess["confidence"]))
    (best, confidence), *others = answers.values()
    _, of_usual = answers.get(sample.decode(usual, "replace"), (usual, 0.0))
    if of_usual >= _FITS * confidence:
        return usual
    if confidence >= _SURE:
        return best
    raise _unclear(words, [best, *(charset for charset, _ in others[:1]), usual])


def _unclear(words: bytes, charsets: list[str]) -> BadInput:
    readings = (
        f'"{" ".join(words.decode(charset, "replace").split())[:40]}" in {charset}'
        for charset in dict.fromkeys(charsets)
    )
    return BadInput(
        f"The file is not UTF-8, and its character set is not clear: it reads {', or '.join(readings)}. "
        "Set the option charset to the one that it was saved in, or save it again as UTF-8."
    )


def _legacy_lines(file: BufferedReader) -> bytes:
    """The lines with more than ASCII, however late they come. None at all if they are UTF-8."""
    sample = b""
    while len(sample) < _SAMPLE_BYTES and (chunk := file.read(MB // 4) + file.readline(MB)):
        if not chunk.isascii():
            lines = [line for line in chunk.splitlines(keepends=True) if not line.isascii()]
            # A file that mixes UTF-8 with another set is taken for UTF-8, so that its odd row is named.
            if not sample and (_is_utf8(lines[0]) or 2 * sum(map(_is_utf8, lines)) >= len(lines)):
                break
            sample += b"".join(lines)
    return sample


def _is_utf8(line: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(line)
    except UnicodeDecodeError:
        return False
    return True
