import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import openpyxl
import polars as pl
import pytest
from django.db import connections
from hypothesis import given
from hypothesis import strategies as st

from datasources.datasets import records as reading
from datasources.datasets import workbooks
from datasources.datasets.export import export
from datasources.formats.csv_formulas import MARK, defused, restored
from edl.errors import Refused
from tests.loading import make_dataset, records, run

TYPES = {"sku": "text", "=name": "text", "price": "decimal", "stock": "integer", "weight": "float"}
TYPES |= {"active": "boolean", "since": "date", "seen": "datetime", "tags": "json"}
USUAL = ["007", 'Pan, "big"', "-19.90", -3, 0.25, True, "2026-03-04", "2026-03-04T10:00:00+00:00", {"a": [1]}]
EXTREME = ["008", "=1+1", "0.12345678901234567", 2**63 - 1, 0.1 + 0.2, False, "1815-06-18"]
EXTREME += ["2026-03-04T10:00:00.000001+00:00", ["=x"]]
TEXTS = ["+49 30 1", "-", "@home", "\t=1", " =1", "'=1", f"{MARK}=1", "#N/A", "a\r\nb\x01", "_x0041_", "é😀"]
ITEMS = [dict(zip(TYPES, row, strict=True)) for row in (USUAL, EXTREME)]
ITEMS += [dict.fromkeys(TYPES) | {"sku": f"t{n:02}", "=name": text} for n, text in enumerate(TEXTS)]
CELLS = st.lists(st.sampled_from([*'=+-@ \t\r\n;,|"1.ea', MARK, *MARK]), max_size=6).map("".join)


def exported(dataset, format):
    file = io.BytesIO()
    export(dataset, format, file)
    return file.getvalue()


@pytest.fixture
def products(db):
    dataset = make_dataset(**TYPES)
    assert run(dataset, ITEMS[::-1]).status == "SUCCESS"
    return dataset


def test_json_lines_come_in_key_order_with_decimals_as_strings(database, products):
    assert list(map(json.loads, exported(products, "jsonl").splitlines())) == ITEMS


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
def test_loading_an_export_gives_the_same_records(database, products, format):
    copy = make_dataset("copy", **TYPES)
    request = run(copy, exported(products, format), name=f"products.{format}")
    assert request.status == "SUCCESS", list(request.lines.values_list("error", flat=True))
    assert records(copy) == records(products)


def test_no_csv_cell_is_a_formula_and_numbers_are_untouched(products):
    rows = list(csv.reader(io.StringIO(exported(products, "csv").decode(), newline="")))
    risky = [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    assert risky == ["-19.90", "-3"]


@given(st.lists(st.none() | CELLS))
def test_defusing_can_always_be_undone(texts):
    assert restored(defused(pl.Series(texts, dtype=pl.String))).to_list() == texts


@given(CELLS)
def test_no_part_of_a_defused_cell_starts_a_formula(text):
    cell = defused(pl.Series([text]), starts_row=True).item()
    for separator in ";,|\t\r\n":
        assert not any(part.lstrip(' \t\r\n"').startswith(tuple("=+-@")) for part in cell.split(separator))


@pytest.mark.parametrize("separator", ";,\t|")
def test_no_separator_makes_a_formula_of_a_download_and_it_is_read_back(db, separator):
    texts = [
        "x;=3+3",
        "x\t@SUM(1)",
        "x,+3+3",
        "x\n=3+3",
        "x\r-3+3",
        'x;"=3+3"',
        "x| =3",
        f"x;{MARK}=3",
        "5+A1",
    ]
    dataset, copy = (make_dataset(key, sku="integer", note="text") for key in ("notes", "copy"))
    run(dataset, [{"sku": -number, "note": text} for number, text in enumerate(texts, 1)])
    download = exported(dataset, "csv")
    rows = csv.reader(io.StringIO(download.decode(), newline=""), delimiter=separator)
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    assert run(copy, download, name="notes.csv").created == len(texts)
    assert records(copy) == records(dataset)


def test_a_workbook_has_no_formula_and_holds_as_text_what_a_spreadsheet_would_round(products):
    rows = list(openpyxl.load_workbook(io.BytesIO(exported(products, "xlsx"))).active.rows)
    assert {cell.data_type for row in rows for cell in row} == set("snbd")
    assert [cell.value for cell in rows[1][2:7]] == [-19.9, -3, 0.25, True, datetime(2026, 3, 4)]
    assert [cell.value for cell in rows[2][1:5]] == list(map(str, EXTREME[1:5]))


def test_a_value_too_long_for_a_cell_is_refused_by_name(products):
    run(products, [{"sku": "long", "=name": "😀" * 16_384}])
    with pytest.raises(Refused, match='Record "long", =name: the value is longer'):
        export(products, "xlsx", file := io.BytesIO())
    assert file.getvalue() == b""


def test_more_records_than_fit_a_sheet_are_refused(products, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_ROWS", len(ITEMS) + 1)
    assert exported(products, "xlsx")
    monkeypatch.setattr(workbooks, "MAX_ROWS", len(ITEMS))
    with pytest.raises(Refused, match="fit a sheet"):
        exported(products, "xlsx")


def test_a_dataset_without_records_gives_only_a_header(db):
    dataset = make_dataset()
    assert (exported(dataset, "jsonl"), exported(dataset, "csv")) == (b"", b"sku\n")
    assert list(openpyxl.load_workbook(io.BytesIO(exported(dataset, "xlsx"))).active.values) == [("sku",)]


def test_a_load_during_an_export_does_not_show_in_it(database, products, monkeypatch):
    monkeypatch.setattr(reading, "_CELLS_IN_A_PAGE", 5 * len(TYPES))

    def load():
        try:
            return run(products, [{"sku": "zzz"}]).status
        finally:
            connections.close_all()

    class Slow(io.BytesIO):
        def write(self, data):
            with ThreadPoolExecutor() as pool:
                assert pool.submit(load).result() == "SUCCESS"
            return super().write(data)

    export(products, "jsonl", file := Slow())
    assert list(map(json.loads, file.getvalue().splitlines())) == ITEMS
