from decimal import Decimal

from connectors.lifecycle import upgrade_connector
from connectors.runs import run_document
from edl.engine.inline import work_on
from edl.engine.steering import reprocess_request
from tests.connecting import make_connector, pipe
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
    assert run_document(request := type(request).objects.get(pk=request.pk))["revision"] == 2
