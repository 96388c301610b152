import io
import json

import openpyxl
import pytest

from edl.engine.submission import submit
from edl.errors import Refused
from edl.inbox.remedies import retry_line
from tests.commands import command
from tests.connecting import make_connector, pipe
from tests.loading import column, counts, errors, finish, make_dataset, make_process, priced, records, run


@pytest.fixture
def dataset(sqlite):
    run(dataset := make_dataset(sku="text", price="decimal"), priced(K1=1, K2=2))
    return dataset


def workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


FILES = {
    "a.json": '[{"sku":"K1","price":5,"_delete":false},{"sku":"K2","_delete":true}]',
    "a.jsonl": '{"sku":"K1","price":5}\n{"sku":"K2","_delete":true}\n',
    "a.csv": "sku;price;_Delete\nK1;5;\nK2;;yes\n",
    "a.xml": "<a><p><sku>K1</sku><price>5</price></p><p><sku>K2</sku><_delete>true</_delete></p></a>",
    "a.xlsx": workbook(["sku", "price", "_delete"], ["K1", 5, False], ["K2", None, True]),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("piped", [False, True])
def test_an_item_with_delete_deletes_its_record_in_every_format(dataset, name, piped):
    process = make_connector(pipe("LoadDataset", dataset="products")).process if piped else dataset
    assert counts(run(process, FILES[name], name=name)) == {"read": 2, "updated": 1, "deleted": 1}
    assert records(dataset) == [{"sku": "K1", "price": 5}]


def test_a_mark_that_is_neither_yes_nor_no_rejects_its_item(dataset):
    assert errors(run(dataset, "sku,_delete\nK1,maybe\nK2,1\n")) == [
        'Row 2: _delete: "maybe" is not true or false.'
    ]
    assert column(dataset) == {"K1": 1}


def test_a_preview_shows_a_deletion_and_no_field_can_take_the_name(dataset, tmp_path):
    (tmp_path / "a.csv").write_text(FILES["a.csv"])
    shown = [json.loads(line) for line in command("preview", tmp_path / "a.csv")[1].splitlines()]
    assert [item.get("_delete") for item in shown] == [None, True]
    with pytest.raises(Refused, match="cannot name a field"):
        make_dataset(_delete="boolean")


def deleting_when(condition):
    return make_process("load-dataset", options={"dataset": "products", "delete_when": condition})


def test_a_suppliers_own_flag_deletes(dataset):
    process = deleting_when("upper(status) = 'D' or price = 0")
    text = "sku;price;Status\nK1;1;d\nK2;0,00;A\nK3;3;A\nK4;x;A\n"
    assert counts(run(process, text, dry_run=True))["deleted"] == 2 and len(records(dataset)) == 2
    assert counts(run(process, text)) == {"read": 4, "created": 1, "deleted": 2, "rejected": 1}
    assert run(process, "sku;price\nK3;4\n").updated == 1
    assert records(dataset) == [{"sku": "K3", "price": 4, "Status": "A"}]


def test_a_flag_is_read_as_the_whole_file_spells_it(database):
    run(dataset := make_dataset(sku="text", price="decimal"), priced(K1=1, K2=2))
    process = deleting_when("price > 500")
    process.record_size = 1
    process.save()
    assert counts(run(process, 'sku,price\nK1,1.000\nK2,"2,5"\n')) == {"read": 2, "updated": 1, "deleted": 1}
    assert column(dataset) == {"K2": 2.5}


def test_a_flag_that_is_mended_in_the_inbox_deletes(dataset):
    request = run(deleting_when("gone"), "sku,gone\nK1,maybe\n")
    retry_line(request.lines.get(status="ERROR"), "admin", {"gone": "yes"})
    assert (finish(request).deleted, column(dataset)) == (1, {"K2": 2})


def test_a_flag_that_the_supplier_has_never_sent_fails_the_request(dataset):
    request = run(deleting_when("staus = 'D'"), "sku,status\nK1,D\n")
    assert request.status == "ERROR" and '"staus"' in request.error and '"status"' in request.error
    assert records(dataset) == [{"sku": "K1", "price": 1}, {"sku": "K2", "price": 2}]


def test_a_flag_that_only_deletions_have_is_asked_for_with_has(dataset):
    process = deleting_when("has(gone) and gone")
    assert run(process, [{"sku": "K1", "price": 3}]).status == "SUCCESS"
    assert run(process, [{"sku": "K1"}, {"sku": "K2", "gone": True}]).deleted == 1


@pytest.mark.parametrize(
    "text",
    [
        "UNA:+.? 'UNB+UNOC:3+A+B+260101:1200+1'UNH+1+PRICAT:D:96A:UN'",
        "UNB+UNOA:2+A+B'\nUNH+1+ORDERS:D:96A:UN'\n",
    ],
)
def test_an_edifact_file_that_is_cut_off_is_not_taken_for_a_table(dataset, text):
    connector = make_connector(pipe("LoadDataset", dataset="products"))
    request = finish(submit(connector.process, text, name="prices.edi"))
    assert request.status == "ERROR" and "UNT, so it is cut off" in request.error
