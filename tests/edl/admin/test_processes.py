from edl.models import Process
from edl.roles import VIEWER
from tests.loading import make_dataset
from tests.members import make_member, make_superuser, signed_in

NEW = {
    "key": "prices",
    "processor": "load-dataset",
    "options-load-dataset-dataset": "products",
    "format": "csv",
    "format_options-csv-decimal_mark": ",",
    "format_options-json-decimal_mark": ".",
    "storage_location": "attachment",
    "has_input": "on",
    "record_size": 10,
    "commit_items": 10,
}


def test_a_process_made_here_has_the_chosen_extensions_options_and_its_configuration(db):
    make_dataset()
    root = signed_in(make_superuser())
    assert root.get("/admin/edl/process/add/").status_code == 200
    assert root.post("/admin/edl/process/add/", NEW).status_code == 302
    process = Process.objects.get()
    assert process.options["dataset"] == "products"
    assert process.format_options["decimal_mark"] == ","
    assert process.configurations.get().client.key == "default"
    for url in ("/admin/", "/admin/edl/process/", f"/admin/edl/process/{process.pk}/delete/"):
        assert root.get(url).status_code == 200
    for browser in (root, signed_in(make_member(role=VIEWER))):
        assert "products" in browser.get(f"/admin/edl/process/{process.pk}/change/").text
