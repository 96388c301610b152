import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest
from django.core.management import CommandError, call_command

from datasources.models import Dataset
from edl.models import Request
from tests.commands import command
from tests.loading import make_dataset, make_process, records
from tests.shop.gates import Gate

PRICES = "sku,name,price\nA,Kettle,19.90\nB,Ladle,4\n"


@pytest.fixture
def load(db, tmp_path):
    """Runs the command in this process, and returns its exit status and both outputs."""

    def run(text, *args):
        (tmp_path / "feed.csv").write_text(text)
        return command("load", tmp_path / "feed.csv", *args)

    return run


def test_standard_input_loads_into_a_new_installation_and_comes_back(new_installation):
    arguments = ["--into", "products", "--key", "sku", "--type", "price=decimal", "--json"]
    loaded = new_installation.run("load", "-", *arguments, input=PRICES)
    assert (loaded.returncode, loaded.stderr) == (0, "")
    document = json.loads(loaded.stdout)
    assert (document["status"], document["process"]) == ("SUCCESS", "load-products")
    assert (document["counts"]["created"], document["reading"]["separator"]) == (2, ",")
    assert new_installation.run("export", "products", "--format", "csv").stdout == PRICES


def test_rejected_items_fail_the_command_and_the_first_few_are_named(load):
    bad = "".join(f"{number},x,\x1b[2J\n" for number in range(8))
    status, out, err = load(PRICES + bad, "--into", "products", "--key", "sku", "--type", "price=decimal")
    assert (status, out) == (1, "8 items were rejected.\n")
    assert [line.split(",")[0] for line in err.splitlines()[:5]] == [f"Row {row}" for row in range(4, 9)]
    assert "the other 3" in err
    assert "\x1b" not in err


@pytest.mark.parametrize(
    "slip",
    [
        ["--key", "skuu"],
        ["--key", "skuu", "--type", "skuu=text", "--type", "prize=decimal"],
        ["--key", "sku", "--type", "sku=integer"],
    ],
)
def test_a_failed_first_load_leaves_nothing_in_the_way_of_the_corrected_one(database, load, slip):
    assert load(PRICES, "--into", "products", *slip)[0] == 1
    assert load(PRICES, "--into", "products", "--key", "sku")[0] == 0
    assert records(Dataset.objects.get())[0] == {"sku": "A", "name": "Kettle", "price": "19.90"}


def test_a_failed_load_never_costs_a_declared_dataset_its_types(load):
    dataset = make_dataset(sku="text", price="decimal")
    assert load("other\n1\n", "--into", "products", "--key", "sku")[0] == 1
    assert load(PRICES, "--into", "products", "--key", "sku")[0] == 0
    assert dataset.fields.get(name="price").type == "decimal"


@pytest.mark.parametrize("key", [["--key", 'sku, "size, EU"'], ["--key", "sku", "--key", '"size, EU"']])
def test_a_key_of_several_fields_is_named_once_and_then_remembered(load, key):
    text = 'sku,"size, EU"\nA,40\nA,41\n'
    assert load(text, "--into", "shoes", *key)[1] == "2 items were read: 2 created.\n"
    assert load(text, "--into", "shoes")[1] == "2 items were read: 2 unchanged.\n"


def test_a_type_for_a_field_that_the_file_lacks_is_pointed_out(load):
    assert '"prize"' in load(PRICES, "--into", "products", "--key", "sku", "--type", "prize=decimal")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--into", "products"], "name its key field"),
        (["--into", "products", "--key", "sku", "--type", "price"], "such as price=decimal"),
        (["--into", "products", "--key", "sku", "--type", "price=money"], 'no type "money"'),
        (["--into", "products", "--key", "sku", "--charset", "klingon"], "not a character set"),
        (["--into", "products", "--key", "sku", "--client", "acme"], "no organization"),
        (["--process", "nothing"], 'no Process "nothing"'),
        (["--process", "nothing", "--key", "sku"], "go with --into"),
        (["--resume", "1"], "takes no file"),
    ],
)
def test_wrong_arguments_are_explained_and_store_nothing(load, arguments, message):
    with pytest.raises(CommandError, match=message):
        load(PRICES, *arguments)
    assert not Dataset.objects.exists()
    assert not Request.objects.exists()


@pytest.mark.parametrize("file", [["absent.csv"], ["."], []])
def test_a_file_that_is_not_there_makes_no_dataset(db, file):
    with pytest.raises(CommandError, match=r"cannot be read|Name the file"):
        call_command("load", *file, "--into", "products", "--key", "sku")
    assert not Dataset.objects.exists()


def test_a_bug_in_a_processor_shows_as_a_message_without_a_traceback(installation):
    make_process("receipts")
    failed = installation.run("load", "-", "--process", "receipts", input=PRICES)
    assert failed.returncode == 1
    assert "Row 2: KeyError: 'number'" in failed.stderr
    assert "Traceback" not in failed.stderr


def test_a_terminal_gets_a_progress_bar(installation, tmp_path):
    gate, (screen, terminal) = Gate(tmp_path / "gate"), pty.openpty()
    make_process("receipts", commit_items=1)
    (tmp_path / "feed.csv").write_text(f"number,gate\n1,\n2,{gate.path}\n")
    installation.env["TERM"] = "xterm"
    load = installation.start("load", "feed.csv", "--process", "receipts", stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # The terminal closes when the command ends.
        while chunk := os.read(screen, 4096):
            if b"1 of 2" in (shown := shown + chunk):
                gate.open()
    os.close(screen)
    assert b"1 of 2" in shown
    assert (load.wait(), installation.output(load)) == (0, "2 items were read: 2 created.\n")


def test_a_small_load_imports_no_heavy_library(installation):
    installation.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = installation.run("load", "-", "--into", "products", "--key", "sku", input=PRICES)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in loaded.stderr.splitlines()}
    assert loaded.returncode == 0
    assert "polars" in imported
    heavy = {"celery", "httpx", "openpyxl", "boto3", "cryptography", "waitress", "rich", "sqlglot"}
    assert imported & heavy == set()


def test_a_reader_that_leaves_early_gets_no_complaint(load, installation):
    load("sku\n" + "".join(f"{number}\n" for number in range(30_000)), "--into", "products", "--key", "sku")
    export = installation.start("export", "products", stdout=subprocess.PIPE)
    assert export.stdout.readline() == '{"sku":"0"}\n'
    export.stdout.close()
    assert (export.wait(), installation.output(export)) == (0, "")


def test_a_large_file_is_stored_once_and_not_at_all_if_the_load_is_refused(new_installation, tmp_path):
    (path := tmp_path / "long.csv").write_text(
        "sku,text\n" + "".join(f"{n},{'x' * 9000}\n" for n in range(1000))
    )
    inputs = new_installation.home / "attachments" / "inputs"
    assert "--key" in new_installation.run("load", path, "--into", "long").stderr
    assert list(inputs.iterdir()) == []
    new_installation.run("load", path, "--into", "long", "--key", "sku", check=True)
    assert [stored.read_bytes() for stored in inputs.iterdir()] == [path.read_bytes()]
