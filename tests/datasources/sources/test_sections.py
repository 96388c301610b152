import json

import pytest
import yaml
from django.core.management import CommandError, call_command

from datasources.models import Source
from tests.sources import products, put

SET_UP = """
datasets:
  - {key: products, key_fields: [sku], fields: {sku: text, price: decimal}}
processes:
  - {key: load-products, processor: load-dataset, options: {dataset: products}}
storages:
  - {key: inbox, type: folder, options: {root: ROOT}}
sources:
  - {key: shop-push, type: push, process: load-products}
  - {key: acme, type: remote, storage: inbox, path: /, filename: "*.csv", process: load-products}
"""


@pytest.fixture
def text(tmp_path):
    return SET_UP.replace("ROOT", str(tmp_path))


def test_sources_are_dumped_as_they_were_written(apply, dump, text):
    apply(text)
    for section in ("storages", "sources"):
        written = sorted(yaml.safe_load(text)[section], key=lambda entry: entry["key"])
        assert yaml.safe_load(dump())[section] == written
    assert not [line for line in apply(dump()) if line.startswith(("Created", "Updated"))]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("filename", "file_name", 'no key "file_name"'),
        ("storage: inbox, ", "", "needs a storage"),
        ("storage: inbox", "storage: outbox", 'no storage "outbox"'),
        ("path: /", "path: /../etc", r"path: .*\.\."),
        ("path: /", "path: /in, archive: in/", "another folder"),
        ("type: push", "type: push, format: csv", "delivers json"),
        ("type: push, process: load-products", "type: push", "process: This key is required"),
    ],
)
def test_a_source_that_cannot_work_is_refused(apply, text, old, new, message):
    with pytest.raises(CommandError, match=message):
        apply(text.replace(old, new))
    assert not Source.objects.exists()


def test_the_command_imports_and_reports(apply, text, tmp_path, capsys):
    apply(text)
    with pytest.raises(CommandError, match="is in Error"):
        call_command("import", "acme")
    assert "No file in" in capsys.readouterr().out
    put(tmp_path, "a.csv", "sku,price\nA,1\n")
    call_command("import", "acme", "--json", "--since", "2026-01-01")
    assert json.loads(capsys.readouterr().out)["requests"][1]["counts"]["created"] == 1
    call_command("import", "acme")
    assert "no new file" in capsys.readouterr().out and products() == {"A": "1"}
