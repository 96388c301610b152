"""The administrator's first hour, on an empty installation."""

import datetime as dt
import os
from decimal import Decimal
from pathlib import Path

import pytest
from openpyxl import Workbook, load_workbook
from playwright.sync_api import expect

from datasources.models import Dataset
from edl.engine.inline import work_on
from edl.inbox.closing import close_superseded
from edl.models import Request
from tests.loading import records
from tests.members import PASSWORD, make_superuser

HEADER = ["Art.-Nr.", "Bezeichnung ", "EAN", "Preis (EUR)", "Bestand", "Lieferbar ab", "Aktiv"]
TOOLS = ["Schraubendreher", "Kombizange", "Wasserwaage", "Maßband", "Stechbeitel"]


def messy_workbook(path, rows, prices):
    """A cover sheet, title rows, a gap, numbers as text, and a row of totals."""
    workbook = Workbook()
    workbook.active.append(["Bitte nicht weitergeben"])
    sheet = workbook.create_sheet("Preise")
    for row in (["Preisliste Werkzeug"], ["Stand:", "Januar"], [], HEADER):
        sheet.append(row)
    for n in range(1, rows + 1):
        price = prices.get(n, f"{n},50" if n % 2 else n + 0.25)
        day, name = dt.date(2026, 1, 1) + dt.timedelta(n), f"{TOOLS[n % 5]} {n * 5} mm"
        sheet.append([f"{n:05}", name, 4000000000000 + n, price, n * 7, day, "ja" if n % 3 else "nein"])
        if n == 10:
            sheet.append([])
    sheet.append(["Summe", None, None, None, 5740])
    workbook.save(path)
    return path


class Desk:
    def __init__(self, page):
        self.page, self.clicks = page, 0

    def click(self, name, role="button", within="#main"):
        self.clicks += 1
        with self.page.expect_navigation():
            self.page.locator(within).get_by_role(role, name=name).first.click()

    def open(self, name):
        self.click(name, "link", "#nav-sidebar-apps")

    def choose(self, path):
        self.look("file")
        self.clicks += 2  # One opens the dialog, and one picks the file.
        with self.page.expect_file_chooser() as dialog:
            self.page.locator(".lb-drop").click()
        dialog.value.set_files(path)
        expect(self.page.locator("#rows")).to_be_visible()

    def work(self):
        """Stand in for the workers and the sweep."""
        for request in Request.objects.exclude(stage="DONE"):
            work_on(request)
        close_superseded()
        expect(self.page.locator("#progress[hx-get]")).to_have_count(0)
        self.page.wait_for_load_state()

    def sees(self, text, within="#main"):
        expect(self.page.locator(within)).to_contain_text(text)

    def look(self, name):
        """With SCREENSHOTS set to a folder, keep a picture in each theme."""
        for theme in ("dark", "light") if (folder := os.environ.get("SCREENSHOTS")) else ():
            self.page.evaluate("theme => document.documentElement.className = theme", theme)
            self.page.screenshot(
                path=Path(folder) / f"{name}-{theme}.png", full_page=True, animations="disabled"
            )


@pytest.fixture
def desk(db, live_server, page):
    expect.set_options(timeout=20_000)
    make_superuser()
    page.on("dialog", lambda question: question.accept())
    page.goto(live_server.url)
    page.fill("[name=username]", "root")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{live_server.url}/admin/")
    return Desk(page)


def prices():
    return {int(record["Art.-Nr."]): record["Preis (EUR)"] for record in records(Dataset.objects.get())}


def test_a_messy_workbook_is_imported_its_rejects_fixed_and_a_held_one_released_and_undone(desk, tmp_path):
    page, bad = desk.page, {3: "auf Anfrage", 7: "auf Anfrage", 12: "12,3,4", 20: "k. A."}
    desk.open("Import wizard")
    desk.choose(messy_workbook(tmp_path / "Preisliste 2026-01.xlsx", 40, bad))
    desk.sees("Header row: 4", "#how-read")
    desk.look("columns")
    desk.click("Dry run")
    desk.work()
    desk.sees("36 of 41 are fine")
    assert prices() == {}
    desk.look("dry-run")
    desk.click("Import")
    desk.work()
    desk.sees("Preis (EUR) is not a number", "#errors")
    desk.look("import")
    assert desk.clicks <= 6
    assert records(Dataset.objects.get())[0] == {
        "Art.-Nr.": "00001",
        "Bezeichnung": "Kombizange 5 mm",
        "EAN": "4000000000001",
        "Preis (EUR)": Decimal("1.5"),
        "Bestand": 7,
        "Lieferbar ab": dt.date(2026, 1, 2),
        "Aktiv": True,
    }

    desk.open("Error inbox")
    desk.sees("4 items, 1 Request")
    desk.look("inbox")
    desk.click("is not a number", "link")
    desk.look("cause")
    page.get_by_label("With", exact=True).fill("0")
    desk.click("Replace and retry")
    desk.click("Fix", "link")
    desk.look("item")
    page.get_by_label("Preis (EUR)").fill("12,34")
    desk.click("Save and retry")
    desk.work()
    desk.click("All with this cause", "link")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as xlsx").click()
    download.value.save_as(rejects := tmp_path / "rejects.xlsx")
    workbook = load_workbook(rejects)
    workbook.active["D2"] = "20,20"
    workbook.save(rejects)
    desk.open("Import wizard")
    desk.choose(rejects)
    desk.look("known")
    import_as_before(desk)
    assert [prices()[n] for n in bad] == [0, 0, Decimal("12.34"), Decimal("20.2")]
    desk.open("Error inbox")
    desk.click("row of totals", "link")
    desk.click("Discard all")
    desk.sees("No open errors")
    desk.look("empty")

    before = prices()
    desk.open("Import wizard")
    desk.choose(
        messy_workbook(
            tmp_path / "Preisliste 2026-02.xlsx", 120, {1: 99} | dict.fromkeys(range(50, 121), "-x")
        )
    )
    import_as_before(desk)
    desk.sees("Held, with nothing applied")
    assert prices() == before
    desk.open("Error inbox")
    desk.click("would be rejected", "link")
    desk.look("held")
    desk.click("Request", "link", "#main .lb-table")
    desk.click("Process anyway")
    desk.work()
    expect(page.locator("#count-created")).to_have_text("9")
    assert prices()[1] == 99
    desk.click("Undo")
    desk.work()
    desk.click("Apply")
    desk.work()
    desk.sees("Success", "#progress")
    assert prices() == before


def import_as_before(desk):
    desk.click("Dry run with this mapping")
    desk.work()
    desk.click("Import")
    desk.work()
