from dataclasses import replace
from datetime import UTC, datetime

import pytest

from edl.errors import NotFound
from edl.outputs.types import Delivery, output_types
from tests.sources import make_storage

DELIVERY = Delivery("[1]", "application/json", "key", "default", "default", "prices", 7, 8, datetime.now(UTC))


def output():
    return output_types["file"]({"storage": "inbox", "path": "out"})


def test_the_file_output_writes_to_a_storage_and_overwrites_nothing_else(db, writable_remote):
    make_storage(writable_remote.type, writable_remote.options)
    for delivery in (DELIVERY, DELIVERY, replace(DELIVERY, content="[2]")):
        output().send(delivery)
    assert writable_remote.files() == {"/out/prices-7-8.json": b"[1]", "/out/prices-7-8-key.json": b"[2]"}


def test_another_clients_storage_is_out_of_reach(db, tmp_path):
    make_storage("folder", {"root": str(tmp_path)})
    with pytest.raises(NotFound, match='has no storage "inbox"'):
        output().send(replace(DELIVERY, client="acme"))
