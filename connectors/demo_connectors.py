"""The demo's connectors: one cleans and loads a supplier's offers, and a second takes the premium ones."""

from typing import Any

from connectors.lifecycle import create_connector, run_connector, upgrade_connector
from connectors.models import Connector
from connectors.saved_pipes import save_pipe
from datasources.datasets.schema import define_dataset
from datasources.models import Source
from datasources.sources.importing import finish_import
from edl.engine.inline import work_on
from edl.models import Organization

_WHO = "loadbay demo"
_GOODS = ("Kettle", "Lantern", "Desk lamp", "Planter", "Wall clock", "Stool", "Bread bin")


def populate(organization: Organization) -> None:
    if Connector.objects.filter(client=organization.client, key__in=["demo.offers", "demo.premium"]):
        return
    for key in ("demo-offers", "demo-premium"):
        define_dataset(organization, key, ["sku"], {"sku": "text", "net": "decimal", "gross": "decimal"})
    checks = [_pipe("Validate", required=["sku", "name"], minimum={"net": "0.01"})]
    save_pipe(organization, "DemoOfferChecks", checks, "An offer needs a name and a price.", by=_WHO)
    offers = create_connector(organization, _offers("1.16"), by=_WHO)
    upgrade_connector(offers, _offers("1.19"), by=_WHO)
    pipes = [_pipe("Map", expressions={"name": "upper(name)"}), _pipe("LoadDataset", dataset="demo-premium")]
    premium = create_connector(
        organization, {"id": "demo.premium", "name": "Premium range", "pipes": pipes}, by=_WHO
    )
    source = Source.objects.create(
        organization=organization,
        key="demo-premium-offers",
        name="Premium offers",
        type="operation",
        options={"connector": offers.key, "result": "premium", "automatic": True},
        process=premium.process,
    )
    work_on(run_connector(offers, _file(), name="offers.csv", submitted_by=_WHO), timeout=60)
    finish_import(request for run in source.imports.all() for request in run.requests.all())


def _pipe(name: str, **properties: Any) -> dict[str, Any]:
    return {"name": name, "properties": properties}


def _offers(tax: str) -> dict[str, Any]:
    names = {"Artikel": "sku", "Bezeichnung": "name", "Preis": "net", "Bestand": "stock"}
    return {
        "id": "demo.offers",
        "name": "Supplier offers",
        "description": "Reads a German price list, adds the tax, and loads what is in stock.",
        "fields": {"Preis": "decimal", "Bestand": "integer"},
        "pipes": [
            _pipe("NRTLink"),
            _pipe("Map", rename=names, expressions={"gross": f"round(Preis * {tax}, 2)"}),
            _pipe("DemoOfferChecks"),
            _pipe("Filter", condition="stock > 0"),
            _pipe("LoadDataset", dataset="demo-offers"),
            _pipe("Split", branches={"premium": "gross >= 100"}),
            _pipe("Terminal") | {"branch": "premium"},
        ],
    }


def _file() -> str:
    rows = (
        f"S-{n:04};{'' if n % 97 == 3 else _GOODS[n % 7]};{5 + n * 37 % 140},{n * 5 % 100:02};{n * 7 % 12}\n"
        for n in range(1, 241)
    )
    return f"Artikel;Bezeichnung;Preis;Bestand\n{''.join(rows)}"
