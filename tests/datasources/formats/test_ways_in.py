"""Each of these formats gives the same records through the command, the API, the wizard and a source."""

import pyarrow as pa
import pytest

from edl.models import Request
from tests.datasources.formats.samples import (
    FIXED,
    HTML,
    PRICAT_LINES,
    PRODUCTS,
    interchange,
    message,
    parquet,
    zipped,
)
from tests.loading import make_dataset, records
from tests.sources import put
from tests.ways_in import WAYS_IN

CSV = 'id,name,price\n00123,"Säge, fein",1249.90\nB2,Öl,7.05\n'
UNSPACED = "00123Säge, fein1249.90\nB2   Öl           7.05\n"
#: By name: the content, the format that reads it, and the options that it needs.
FILES = {
    "prices.parquet": (parquet(pa.Table.from_pylist(PRODUCTS)), "parquet", {}),
    "prices.txt": (FIXED.encode("windows-1252"), "fixed-columns", {}),
    "prices.dat": (UNSPACED.encode(), "fixed-columns", {"positions": "id:1-5, name:6-15, price:16-22"}),
    "prices.edi": (interchange(message(*PRICAT_LINES)).encode("latin-1"), "edifact", {}),
    "prices.xls": (HTML.encode(), "html", {}),
    "prices.zip": (zipped({"stock.csv": "id,n\nC,1\n", "prices-7.csv": CSV}), "csv", {"member": "prices-*"}),
}


@pytest.mark.parametrize("load", WAYS_IN)
@pytest.mark.parametrize("name", FILES)
def test_every_way_in_gives_the_same_records(sqlite, tmp_path, name, load):
    dataset = make_dataset("products", ["id"], id="text", name="text", price="decimal")
    (folder := tmp_path / "inbox").mkdir()
    put(folder, name, FILES[name][0])
    load(dataset, folder / name, *FILES[name][1:])
    assert [{field: record[field] for field in PRODUCTS[0]} for record in records(dataset)] == PRODUCTS
    assert Request.objects.latest("pk").reading["used"]["format"] == FILES[name][1]
    assert Request.objects.latest("pk").status == "SUCCESS"
