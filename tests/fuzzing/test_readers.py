import datetime as dt
import gzip
import io
import itertools
import json
import re
import zipfile
from decimal import Decimal
from functools import cache

import openpyxl
import pyarrow as pa
import pytest

from datasources.datasets.loading import process_of
from edl.engine.submission import submit
from tests.datasources.formats.samples import FIXED, HTML, PRICAT_LINES, interchange, message, parquet, zipped
from tests.datasources.formats.test_bmecat import GROUPS, HEADER, SAW, mapping, product
from tests.datasources.formats.test_commercetools import PRODUCT
from tests.fuzzing.mutations import altered, damaged, overwritten
from tests.inputs import read
from tests.loading import errors, finish, make_dataset, records

TYPES = {"price": "decimal", "stock": "integer", "on": "boolean", "day": "date", "at": "datetime"}
CSV = """id,name,price,stock,on,day,at
A1,"Säge, ""fein""\n2",10.50,3,true,2026-01-31,2026-01-31T08:00:00Z
B2,Öl,"1,234.5",,no,2026-02-01,2026-02-01 09:30
""".encode()
ITEMS = [
    {"id": "A1", "price": 10.5, "stock": 3, "on": True, "day": "2026-01-31", "tags": ["a", {"b": 1.5}]},
    {"id": "B2", "price": "7", "name": "Öl", "at": "2026-01-31T08:00:00Z", "size": {"w": 1}, "more": 2},
]
XML = """<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE all [<!ENTITY e "Acme">]><all xmlns:x="urn:x">
<item id="A1"><name>Säge &e;</name><price>10.50</price><x:tag>a</x:tag><x:tag k="1">b</x:tag></item>
<item id="B2"><name><![CDATA[Öl]]></name><day>2026-01-31</day><size><w>1</w></size></item></all>""".encode()
CATALOGUE = f"{GROUPS}{product('A', SAW)}{mapping('A', 3)}"
BMECAT = f"<BMECAT>{HEADER}<T_NEW_CATALOG>{CATALOGUE}</T_NEW_CATALOG></BMECAT>".encode()


@cache
def workbook_parts():
    book = openpyxl.Workbook()
    book.active.append(["id", "name", "price", "on", "day", "at", "took"])
    times = [dt.date(2026, 1, 31), dt.datetime(2026, 1, 31, 8), dt.timedelta(hours=30)]
    book.active.append(["A1", "Säge", 10.5, True, *times])
    book.active.append([7, None, "=1+1", "#N/A"])
    book.active["A3"].number_format = "0000"
    book.active.merge_cells("B2:B3")
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "docProps" not in name}


def workbook(chance):
    parts = workbook_parts()
    if chance.random() < 0.2:
        return damaged(chance, zipped(parts))
    name = chance.choice([*parts, *["xl/worksheets/sheet1.xml"] * 10])
    return zipped(parts | {name: damaged(chance, parts[name])})


def documents(value, write=json.dumps):
    def make(chance):
        if chance.random() < 0.4:
            return damaged(chance, write(value).encode())
        return write(altered(chance, value)).encode()

    return make


def parquet_file(chance):
    columns = {
        "id": ["A1", "B2"],
        "price": [Decimal("10.50"), None],
        "stock": [3.0, float("nan")],
        "day": [dt.date(2026, 1, 31), None],
        "at": [dt.datetime(2026, 1, 31, 8, tzinfo=dt.UTC), None],
        "tags": [[{"b": 1.5}], []],
        "names": pa.array([[("de", "Öl")], None], pa.map_(pa.string(), pa.string())),
    }
    content = parquet(
        columns, compression=chance.choice(["none", "snappy"]), store_schema=chance.random() < 0.2
    )
    return chance.choice([overwritten, overwritten, damaged])(chance, content)


def edifact(type):
    heading = ["DTM+137:20260131:102", "NAD+BY+1::9", "CUX+2:EUR:8", "PGI+3+A"]
    details = [
        "RNG+4+PCE:1:9",
        "DTM+194:202602010800:203",
        "QTY+21:5",
        "TAX+7+VAT+++:::19",
        "LIN+3+2+1:EN+1:2",
    ]
    content = interchange(message(*heading, *PRICAT_LINES, *details, type=type)).encode("latin-1")
    return lambda chance: chance.choice([overwritten, damaged])(chance, content)


MERGED = HTML.replace("<td>00123", '<td rowspan="2" colspan="1">00123<br><table><tr><td>1</table>').encode()
FILES = {
    "feed.parquet": parquet_file,
    "feed.prn": lambda chance: damaged(chance, FIXED.encode()),
    "positions.txt": lambda chance: damaged(chance, FIXED.encode()),
    "pricat.edi": edifact("PRICAT"),
    "orders.edi": edifact("ORDERS"),
    "table.xls": lambda chance: damaged(chance, MERGED),
    "several.zip": lambda chance: damaged(chance, zipped({"stock.csv": CSV, "in/feed.csv": CSV})),
    "feed.csv": lambda chance: damaged(chance, CSV),
    "feed.json": documents({"data": ITEMS}),
    "feed.jsonl": documents(ITEMS, lambda items: "\n".join(map(json.dumps, items))),
    "feed.csv.gz": lambda chance: damaged(chance, gzip.compress(CSV, mtime=0)),
    "feed.zip": lambda chance: damaged(chance, zipped({"feed.csv": CSV})),
    "feed.xlsx": workbook,
    "feed.xml": lambda chance: damaged(chance, XML),
    "bmecat.xml": lambda chance: damaged(chance, BMECAT),
    "commercetools.json": documents({"results": [PRODUCT]}),
}
OPTIONS = {"positions.txt": {"positions": "id:1-7, name:8-19, price:20-"}, "several.zip": {"member": "feed*"}}


def problems(content, name):
    result = read(content, name, keys=["id"], **OPTIONS.get(name, {}))
    assert len(result.items) == len(result.positions)
    return list(result.problems.values())


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_refused_in_plain_words(fuzz, name):
    fuzz(40, FILES[name], lambda content: problems(content, name))


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_reaches_a_dataset_or_is_refused_in_plain_words(fuzz, name):
    keys = (f"set-{number}" for number in itertools.count())

    def attempt(content):
        dataset = make_dataset(next(keys), ["id"], id="text", **TYPES)
        request = finish(submit(process_of(dataset), content, name=name, format_options=OPTIONS.get(name)))
        assert request.counts["pending"] == 0
        assert len(records(dataset)) == request.counts["created"]
        return [request.response, *errors(request)]

    fuzz(3, FILES[name], attempt)


def test_a_workbook_with_impossible_dates_or_places_is_read_or_refused_in_plain_words(fuzz):
    parts, sheet = workbook_parts(), "xl/worksheets/sheet1.xml"
    numbers = [b"1e300", b"-1e300", b"1e11", b"-1", b"2958466", b"NaN", b"inf"]
    changes = [(rb"(?<=<v>)(46053[.\d]*|1\.25)(?=<)", number) for number in numbers]
    changes += [(b"B2:B3", place) for place in (b"B3:A1", b"B0:B3", b"A1:XFD1048576", b"B2:B99999999999")]
    changes += [(b'(?<=r=")C2', place) for place in (b"C0", b"A1", b"ZZZZZZZZ2", b"C4294967296")]
    sheets = [re.sub(old, new, parts[sheet]) for old, new in changes]
    assert parts[sheet] not in sheets
    cases = itertools.cycle(sheets)
    fuzz(len(sheets), lambda _: next(cases), lambda xml: problems(zipped(parts | {sheet: xml}), "feed.xlsx"))
