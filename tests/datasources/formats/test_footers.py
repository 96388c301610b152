import io

import openpyxl
import pytest

from tests.inputs import read


def test_a_row_of_totals_is_rejected_in_a_workbook_as_in_csv():
    book = openpyxl.Workbook()
    for row in (["sku", "price"], ["A", 1.5], ["Summe", 1.5]):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    problems = read(saved.getvalue(), "a.xlsx").problems
    assert list(problems) == [3]
    assert problems == read("sku,price\nA,1.5\nSumme,1.5\n").problems


@pytest.mark.parametrize("last", ["```", "-----,-----", "(1 row)", "(2 rows affected)", "2 rows selected."])
def test_a_closing_line_does_not_become_a_record(last):
    problems = read(f"sku,price\nA,1.5\n{last}\n").problems
    assert list(problems) == [3]
    assert "a closing line" in problems[3]


@pytest.mark.parametrize("last", ["B", "-", "---,2", "2 rows of seats"])
def test_a_short_last_record_is_no_closing_line(last):
    assert not read(f"sku,price\nA,1.5\n{last}\n").problems
