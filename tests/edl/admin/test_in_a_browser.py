import pytest
from playwright.sync_api import expect

from datasources.datasets import searching
from edl.engine.inline import work_on
from edl.models import Request
from scheduler.models import AccountSettings
from tests.loading import make_dataset, make_process
from tests.members import PASSWORD, make_member

DROP = """(zone, text) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "prices.csv"));
  zone.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture
def desk(db, live_server, page):
    expect.set_options(timeout=20_000)
    make_member(name="maria", whole_client=True)
    page.goto(live_server.url)
    page.fill("[name=username]", "maria")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{live_server.url}/admin/")
    return page


def test_a_dropped_file_is_loaded_followed_discarded_and_searched(desk, monkeypatch):
    monkeypatch.setattr(searching, "CELLS_IN_A_STRETCH", 8)
    desk.locator("#nav-sidebar-apps").get_by_role("link", name="Submit a file").click()
    desk.locator(".lb-drop").evaluate(DROP, "sku,price\na,1.5\nb,dear\nc,2\nd,1.5\n")
    desk.fill("[name=key]", "prices")
    desk.fill("[name=types]", "price: decimal")
    desk.get_by_role("button", name="Submit").click()
    expect(desk.get_by_text("This field is required.")).to_be_visible()
    expect(desk.locator(".lb-drop")).to_contain_text("prices.csv")
    expect(desk.locator("[name=process]")).to_be_hidden()
    desk.fill("[name=key_fields]", "sku")
    desk.get_by_role("button", name="Submit").click()

    expect(desk.locator("#progress")).to_contain_text("Waiting for a worker.")
    work_on(Request.objects.get())
    expect(desk.locator("#count-created")).to_have_text("3")
    expect(desk.locator("#lines")).to_contain_text('Row 3, price: "dear"')
    desk.once("dialog", lambda question: question.accept())
    desk.get_by_role("button", name="Discard").click()
    expect(desk.locator("#progress")).to_contain_text("Voided")

    desk.locator("#nav-sidebar-apps").get_by_role("link", name="Datasets").click()
    desk.get_by_role("link", name="Browse").click()
    desk.fill("[name=q]", "1.5")
    desk.keyboard.press("Enter")
    expect(desk.locator("#records td:first-child")).to_have_text(["a", "d"])


def test_a_new_outputs_fields_follow_its_type(desk, live_server):
    make_dataset()
    configuration = make_process("load-dataset", options={"dataset": "products"}).configurations.get()
    desk.goto(f"{live_server.url}/admin/edl/configuration/{configuration.pk}/change/")
    desk.get_by_text("Add another output").click()
    password = desk.locator("[name=outputs-0-options-wsrest-password]")
    expect(password).to_be_hidden()
    desk.select_option("[name=outputs-0-type]", "wsrest")
    expect(password).to_be_visible()
    desk.select_option("[name=outputs-0-type]", "file")
    expect(password).to_be_hidden()
    desk.fill("[name=outputs-0-options-file-path]", "prices")
    desk.get_by_role("button", name="Save", exact=True).click()
    expect(desk.get_by_text("was changed successfully")).to_be_visible()
    assert configuration.outputs.get().options["path"] == "prices"


def test_nested_settings_are_entered_with_the_keyboard(desk, live_server):
    desk.goto(f"{live_server.url}/admin/scheduler/accountsettings/add/")
    desk.locator(".lb-tree:has([name=general])").get_by_role("button", name="Add a list").focus()
    for keys in ("\n", "depots", "\t\t\n", "north", "\t\t\n", "wrong", "\t\n\n", "12"):
        for key in keys:
            desk.keyboard.press({"\n": "Enter", "\t": "Tab"}.get(key, key))
    desk.get_by_role("button", name="Save", exact=True).press("Enter")
    expect(desk.get_by_text("was added successfully")).to_be_visible()
    assert AccountSettings.objects.get().general == {"depots": ["north", 12]}


def test_the_keyboard_reaches_the_filters_and_the_users_menu(desk, live_server):
    desk.goto(f"{live_server.url}/admin/edl/request/")
    desk.get_by_role("button", name="Filters").press("Enter")
    expect(desk.locator("#changelist-filter :focus")).to_be_visible()
    desk.keyboard.press("Escape")
    desk.get_by_role("button", name="maria").press("Space")
    desk.get_by_role("button", name="Dark").press("Enter")
    expect(desk.locator("html.dark")).to_be_attached()
