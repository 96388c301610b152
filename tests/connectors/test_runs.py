from decimal import Decimal

from connectors.lifecycle import upgrade_connector
from connectors.runs import run_document, runs_of
from edl.engine.inline import work_on
from edl.engine.steering import reprocess_request
from tests.connecting import make_connector, pipe
from tests.datasources.targets.test_load_table import ask, erp  # noqa: F401
from tests.loading import counts, errors, make_dataset, records, run

LOAD = pipe("LoadDataset", dataset="products")


def retry(request):
    return work_on(reprocess_request(request), timeout=60)


def test_a_german_price_list_is_mapped_filtered_and_loaded(database):
    products = make_dataset(sku="text", price="decimal", gross="decimal")
    connector = make_connector(
        pipe("NRTLink"),
        pipe(
            "Map",
            rename={"Artikel": "sku", "Preis": "price"},
            expressions={"gross": "round(preis * 1.19, 2)"},
        ),
        pipe("Filter", condition="brand = 'Acme'"),
        LOAD,
        pipe("Terminal"),
        sizes=(3, 2),
    )
    feed = "Artikel;Preis;Brand\n001;59,99;Acme\n002;1.234;Acme\n003;5;Other\n004;x;Acme\n;7;Total\n;8;Acme\n"
    request = run(connector.process, feed)
    assert counts(request) == {"read": 6, "created": 2, "skipped": 2, "rejected": 2}
    assert records(products) == [
        {"sku": "001", "price": Decimal("59.99"), "gross": Decimal("71.39"), "Brand": "Acme"},
        {"sku": "002", "price": Decimal("1234"), "gross": Decimal("1468.46"), "Brand": "Acme"},
    ]
    assert errors(request) == [
        'Row 5, preis: "x" is not a number. (pipe "Map")',
        'Row 7, sku: The key is missing. (pipe "LoadDataset")',
    ]
    assert request.lines.get(single=True, position=5).batch().items() == [
        {"Artikel": "004", "Preis": "x", "Brand": "Acme"}
    ]
    pipes = run_document(request)["pipes"]
    assert [(p["in"], p["out"], p["rejected"]) for p in pipes[:4]] == [
        (6, 6, 0),
        (6, 5, 1),
        (5, 3, 0),
        (3, 2, 1),
    ]


def test_mending_the_mapping_mends_the_errors(database):
    products = make_dataset(sku="text", stock="integer")
    connector = make_connector(LOAD)
    request = run(connector.process, "sku,stock\na,1\nb,many\n")
    upgrade_connector(connector, {"pipes": [pipe("Map", values={"stock": {"many": 100}}), LOAD]})
    assert counts(retry(request)) == {"read": 2, "created": 2}
    assert [record["stock"] for record in records(products)] == [1, 100]
    assert run_document(runs_of(connector).get())["revision"] == 2


def test_new_columns_get_the_type_that_fits_every_window(sqlite):
    products = make_dataset()
    connector = make_connector(pipe("Map", rename={"size.cm": "cm"}, drop=["size"]), LOAD, sizes=(1, 1))
    run(
        connector.process,
        [{"sku": "a", "size": {"cm": 1}}, {"sku": "b", "size": {"cm": Decimal("1.5")}, "new": True}],
    )
    assert dict(products.fields.values_list("name", "type")) == {
        "sku": "text",
        "cm": "decimal",
        "new": "boolean",
    }


def test_text_that_a_pipe_passes_on_is_read_as_its_column_is_and_made_text_must_be_clear(sqlite):
    products = make_dataset(sku="text", price="decimal", part="decimal")
    mapping = pipe(
        "Map",
        expressions={"price": "coalesce(sale, list)", "part": "split_part(pair, '/', 1)"},
        only=["sku", "price", "part"],
    )
    request = run(
        make_connector(mapping, LOAD).process, "sku;sale;list;pair\na;;1.234;2,5/x\nb;2,50;3,00;1.234/x\n"
    )
    assert records(products) == [{"sku": "a", "price": Decimal(1234), "part": Decimal("2.5")}]
    assert "could have a decimal mark or a thousands separator" in errors(request)[0]


def test_a_partial_item_changes_only_what_rests_on_its_fields(sqlite):
    products = make_dataset(sku="text", gross="decimal")
    connector = make_connector(pipe("Map", expressions={"gross": "net * 2"}, drop=["net"]), LOAD)
    run(connector.process, [{"sku": "a", "net": 1}, {"sku": "b", "net": 1}])
    run(connector.process, [{"sku": "a"}, {"sku": "b", "net": None}])
    assert [record["gross"] for record in records(products)] == [2, None]


def test_a_table_s_constraint_rejects_one_item_with_all_its_children(erp):  # noqa: F811
    load = pipe("LoadTable", database="erp", table="prices")
    connector = make_connector(pipe("Explode", field="rows"), load)
    good, unnamed = {"sku": "A", "name": "a", "amount": "1,5"}, {"sku": "C"}
    items = [
        {"rows": [good]},
        {"rows": [good | {"amount": 9}, unnamed]},
        {"rows": [good | {"sku": "D", "amount": -1}]},
    ]
    request = run(connector.process, items)
    assert counts(request) == {"read": 3, "created": 1, "rejected": 2}
    assert all(error.endswith('(pipe "LoadTable")') for error in errors(request))
    assert ask("SELECT sku, CAST(amount AS text) FROM prices") == [("A", "1.5")]


def test_the_log_warns_of_a_field_that_only_earlier_inputs_had(sqlite):
    process = make_connector(pipe("Filter", condition="brand = 'Acme'")).process
    run(process, "sku,brand\na,Acme\n")
    log = run_document(run(process, "sku,stock\na,1\n"))["log"]
    warnings = [entry["message"] for entry in log if entry["level"] == "WARNING"]
    assert warnings == ['The input has no field "brand", which the pipe "Filter" names.']


def test_a_load_deletes_by_the_supplier_s_own_flag(sqlite):
    products = make_dataset()
    load = pipe("LoadDataset", dataset="products", delete_when="status = 'D'")
    process = make_connector(pipe("Map", rename={"Status-Code": "status"}), load).process
    assert 'delete_when: No field "status"' in run(process, "sku,name\na,saw\n").error
    run(process, "sku,Status-Code\na,N\nb,N\n")
    assert counts(run(process, "sku,Status-Code\na,D\nb,N\n")) == {"read": 2, "deleted": 1, "unchanged": 1}
    assert [record["sku"] for record in records(products)] == ["b"]
