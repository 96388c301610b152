import io

import openpyxl

from tests.inputs import read


def test_a_row_of_totals_is_rejected_in_a_workbook_as_in_csv():
    book = openpyxl.Workbook()
    for row in (["sku", "price"], ["A", 1.5], ["Summe", 1.5]):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    problems = read(saved.getvalue(), "a.xlsx").problems
    assert list(problems) == [3]
    assert problems == read("sku,price\nA,1.5\nSumme,1.5\n").problems
