"""Saves the workbooks in this folder with LibreOffice: `python -m tests.datasources.formats.workbooks.make`."""

import datetime as dt
import subprocess
import tempfile
from pathlib import Path

import openpyxl


def prices():
    book = openpyxl.Workbook()
    old, sheet = book.active, book.create_sheet("Prices")
    old.title, old.sheet_state, book.active = "Old", "hidden", 1
    old.append(["id", "name"])
    old.append(["Z9", "Gone"])
    day, moment = dt.date(2026, 3, 4), dt.datetime(2026, 3, 4, 5, 6, 7)
    rows = [
        ["Price list"],
        ["id", "name", "brand", "Price", None, "zip", "ean", "on", "day", "at", "opens", "took"],
        [None, None, None, "net", "gross"],
        ["A1", "Säge  fein\nŁódź", "Acme", 10.5, "=D4*1.2", 1067, 4006381333931, True, day, moment],
        [
            "007",
            "Axe",
            None,
            0,
            "=D5*1.2",
            1067,
            7,
            False,
            *[None] * 2,
            dt.time(8, 30),
            dt.timedelta(hours=36),
        ],
        ["C3", "Awl", "Bolt", 1, "=D6/0"],
        ["D4", "=NA()", "Bolt", 2, 3],
    ]
    for row in rows:
        sheet.append(row)
    for merge in ("A1:L1", "D2:E2", "C4:C5", *(f"{letter}2:{letter}3" for letter in "ABCFGHIJKL")):
        sheet.merge_cells(merge)
    sheet["F4"].number_format = sheet["F5"].number_format = sheet["G5"].number_format = "00000"
    book.create_sheet("Notes").append(["Prices are in euros."])
    book.create_sheet("Empty")
    return book


def main():
    here = Path(__file__).parent
    with tempfile.TemporaryDirectory() as folder:
        prices().save(source := Path(folder, "prices.xlsx"))
        for kind in ("xls", "ods", "xlsx"):
            profile = f"-env:UserInstallation={Path(folder, 'profile').as_uri()}"
            subprocess.run(["soffice", profile, "--convert-to", kind, "--outdir", here, source], check=True)


if __name__ == "__main__":
    main()
