"""Finds the gaps between the columns of fixed-width text: by a rule under the header, or from the rows."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

from datasources.formats.fixed_width.positions import Column, spelt
from edl.errors import BadInput

#: A line such as `------ ----------`, which database tools and reports print under the header.
RULE = r"^ *[-=_]+(?: +[-=_]+)* *$"
#: Two spaces between values. A title or a closing remark has none.
PADDED = r"\S {2,}\S"
_HEADER_LINES = 100


class Span(NamedTuple):
    start: int
    stop: int

    def is_filled(self, *lines: str) -> bool:
        return any(line[self.start : self.stop].strip() for line in lines)


def is_fixed_width(head: str, *, by_name: bool) -> bool:
    """Whether text that could be CSV is padded into columns. If its name says so, it need only not be CSV."""
    if not by_name and "  " not in head:
        return False
    lines = [line for line in head.splitlines() if line.strip() and not re.match(RULE, line)]
    padded = [line for line in lines if re.search(PADDED, line)]
    is_padded = len(padded) > 1 and 2 * len(padded) >= len(lines)
    rows = padded if is_padded else lines
    # Values may have commas too, but not in the header, and not beside the padding.
    separator = re.compile(r"[;|\t]|  ,|,  " if is_padded else r"[;|\t,]")
    if (
        not rows
        or re.search(r"[,;|\t]", rows[0])
        or 2 * sum(bool(separator.search(row)) for row in rows) >= len(rows)
    ):
        return False
    if by_name or not is_padded:
        return by_name
    if lines[:2] == padded[:2] and len(_runs(padded)) > 1:
        return True
    # The first line is a title, or else the header of a single column whose values have spaces in them.
    return any(map(_is_wide_header, padded[:2])) and len(_runs(padded[1:])) > 2


def _is_wide_header(line: str) -> bool:
    """Whether the line has three or more names with padding between them, and no number."""
    names = re.split(" {2,}", line.strip())
    return len(names) > 2 and not any(name[0].isdigit() for name in names)


def header_number(lines: Sequence[str], names: Collection[str]) -> int:
    """The line above a rule with gaps, or else the first with expected names, or else the table's first."""
    head = [(number, line) for number, line in enumerate(lines[:_HEADER_LINES], 1) if line.strip()]
    if not head:
        raise BadInput("The file is empty.")
    ruled = [n for (n, _), (_, below) in pairwise(head[:10]) if re.match(RULE, below) and below.split()[1:]]
    named = [n for n, line in head if len(set(line.casefold().split()).intersection(names)) > 1]
    # A title has fewer words than the rows have values, or has no padding and runs across their gaps.
    values = sorted(len(re.split(" {2,}", line.strip())) for _, line in head)[len(head) // 2]
    rows = [line for _, line in head[len(head) // 2 :] if re.search(PADDED, line)]
    fitting = [
        number
        for number, line in head
        if len(line.split()) >= values
        and not re.match(RULE, line)
        and (re.search(PADDED, line) or _fits(line, rows))
    ]
    # An empty line follows a title, and seldom a header.
    followed = [number for number in fitting[:2] if "".join(lines[number : number + 1]).strip()]
    return [*ruled, *named, *followed, *fitting, head[0][0]][0]


def _fits(line: str, rows: Sequence[str]) -> bool:
    runs = _runs([line, *rows])
    return len(runs) >= len(_runs(rows)) and runs[-1].is_filled(line)


def find_gaps(header: str, lines: Sequence[str]) -> list[Span]:
    """The gaps between the columns of the lines below this header, which is empty if there is none."""
    rows = [line for line in lines if line.strip()]
    if rows and re.match(RULE, rows[0]) and len(ruled := _runs(rows[:1])) > 1:
        return [Span(left.stop, right.start) for left, right in pairwise(ruled)]
    rows = [line for line in rows if not re.match(RULE, line)]
    padded = [line for line in rows if re.search(PADDED, line)]
    rows = padded if 2 * len(padded) >= len(rows) else rows
    runs, unclear = _runs([header, *rows]), []
    gaps: list[Span] = []
    for left, run, right in zip(runs, runs[1:], [*runs[2:], Span(0, 0)], strict=False):
        gap = Span(left.stop, run.start)
        is_narrow = gap.stop - gap.start == 1
        starts_column = left.start == (gaps[-1].stop if gaps else runs[0].start)
        lacks_header = starts_column and not left.is_filled(header)
        if header and not run.is_filled(header):
            # Further words of the column before, unless they stand to the left of their own header.
            if not is_narrow and right.is_filled(header) and not right.is_filled(*rows):
                gaps.append(gap)
        elif rows and not run.is_filled(*rows) and (is_narrow or lacks_header):
            continue  # A further word of a header, or the header of the values before it.
        elif is_narrow and rows and starts_column and not left.is_filled(*rows):
            continue  # The last word of a header that is wider than its numbers.
        else:
            gaps.append(gap)
            if is_narrow and not any(_is_padded_at(line, gap.start) for line in (header, *rows)):
                unclear.append(gap)
    if unclear:
        raise BadInput(
            f"It is not clear whether a column starts at character {unclear[0].stop + 1}, after a single"
            f' space. If so, set the option positions to "{spelt(columns_between(gaps))}".'
        )
    if not gaps:
        raise BadInput(
            "No gap between columns runs through all the lines. Set the option positions, such as"
            " sku:1-8, name:9-40."
        )
    return gaps


def narrowed(gap: Span, texts: Mapping[str, int]) -> Span:
    """The longest part of a gap that the fewest lines fill. `texts` counts what the lines have in it."""
    filling = [
        sum(count for text, count in texts.items() if text[at : at + 1].strip())
        for at in range(gap.stop - gap.start)
    ]
    parts = [list(part) for _, part in groupby(range(len(filling)), filling.__getitem__)]
    best = min(parts, key=lambda part: (filling[part[0]], -len(part)))
    return Span(gap.start + best[0], gap.start + best[-1] + 1)


def columns_between(gaps: Sequence[Span]) -> list[Column]:
    """They leave out no character."""
    cuts = [gap.stop for gap in gaps]
    return [Column(start, stop) for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]


def _runs(lines: Sequence[str]) -> list[Span]:
    """The stretches of characters that some line fills."""
    filled = ("x" if "".join(column).strip(" ") else " " for column in zip_longest(*lines, fillvalue=""))
    return [Span(*run.span()) for run in re.finditer("x+", "".join(filled))]


def _is_padded_at(line: str, at: int) -> bool:
    """Whether the space at this place is one of several that lie between two values."""
    return "  " in line[max(at - 1, 0) : at + 2] and bool(line[:at].strip() and line[at:].strip())
