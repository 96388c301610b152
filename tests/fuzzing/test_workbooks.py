"""Damaged .xls, .xlsb and .ods workbooks. Those of .xlsx are among the other readers' cases."""

import itertools
import struct

import pytest

from datasources.datasets.loading import process_of
from edl.engine.submission import submit
from tests.datasources.formats.workbook_files import SAVED, parts_of, xlsb, xlsb_cells, zipped
from tests.fuzzing.mutations import damaged
from tests.inputs import read
from tests.loading import errors, finish, make_dataset, records

NUMBERS = [b"\0", b"\xff", b"\xff\xff", *(struct.pack("<i", n) for n in (0, 1, 2, -1, -2, 2**20, 2**31 - 1))]
NUMBERS += [struct.pack("<d", n) for n in (1e300, -1, float("nan"), float("inf"))]


def overwritten(chance, data):
    """Binary records stay in their places, so that the damage reaches further in."""
    if chance.random() < 0.1:
        return damaged(chance, data)
    for _ in range(chance.choice([1, 1, 2, 5])):
        piece = chance.choice([*NUMBERS, chance.randbytes(1)])
        start = chance.randrange(len(data))
        data = data[:start] + piece + data[start + len(piece) :]
    return data


def packages(content, favourite):
    def make(chance):
        parts = parts_of(content)
        if chance.random() < 0.1:
            return damaged(chance, content)
        name = chance.choice([*parts, *[favourite] * len(parts)])
        harm = overwritten if name.endswith(".bin") else damaged
        return zipped(parts | {name: harm(chance, parts[name])})

    return make


ROWS = [
    ["id", "zip", "day", "on", "name"],
    ["A1", (5, struct.pack("<d", 1067), 1), (5, struct.pack("<d", 46085), 2), (4, b"\1"), (7, bytes(4))],
    [7, (3, b"\x2a"), (9, struct.pack("<dHI3sI", 1.5, 0, 3, b"\x1e\1\0", 0))],
]
XLSB = xlsb(xlsb_cells(ROWS), xlsb_cells([ROWS[0], ["B2", 1]]), texts=["Säge"], merges=[(1, 2, 4, 4)])
FILES = {
    "feed.xls": lambda chance: overwritten(chance, (SAVED / "prices.xls").read_bytes()),
    "feed.xlsb": packages(XLSB, "xl/worksheets/sheet1.bin"),
    "feed.ods": packages((SAVED / "prices.ods").read_bytes(), "content.xml"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_workbook_is_read_or_refused_in_plain_words(fuzz, name):
    def attempt(content):
        result = read(content, name, keys=["id"])
        assert result.positions == sorted(set(result.positions)) and len(result.items) == len(
            result.positions
        )
        return list(result.problems.values())

    fuzz(40, FILES[name], attempt)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_workbook_reaches_a_dataset_or_is_refused_in_plain_words(fuzz, name):
    keys = (f"set-{number}" for number in itertools.count())

    def attempt(content):
        dataset = make_dataset(next(keys), ["id"], id="text", on="boolean", day="date")
        request = finish(submit(process_of(dataset), content, name=name))
        assert request.counts["pending"] == 0
        assert len(records(dataset)) == request.counts["created"]
        return [request.response, *errors(request)]

    fuzz(3, FILES[name], attempt)
