import errno
import os
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from edl.errors import Refused, Unavailable
from edl.http import CallRefused
from edl.outputs.types import Delivery, output_types
from tests.servers.receiver import Answer

DELIVERY = Delivery(
    content='[{"name": "Größe"}]\n',
    content_type="application/json",
    idempotency_key="key-1",
    client="acme",
    organization="north",
    process="prices",
    request=1,
    line=23,
    requested_at=datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC),
)


def output(key, **options):
    return output_types[key](output_types[key].Options.check(options))


@pytest.fixture
def root(settings, tmp_path):
    settings.LOADBAY_OUTPUT_ROOT = tmp_path
    return tmp_path / "acme"


def files_in(folder):
    return {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}


def test_the_requires_flags_follow_the_options():
    required = {
        kind.search_key: {name for name, flag in kind.requires().items() if flag} for kind in output_types
    }
    assert required["debug"] == set()
    assert required["wsrest"] == {"path", "user", "password", "method"}
    assert required["file"] == {"path", "filename"}


def test_debug_logs_the_content_on_one_line(caplog):
    output("debug").send(DELIVERY)
    assert caplog.messages == ["""prices, Request 1, Line 23: '[{"name": "Größe"}]\\n'"""]


def test_wsrest_sends_the_content_and_returns_the_reply_as_it_came(receiver):
    receiver.script(503, Answer(body="Thanks, shop:tulip-7431"))
    rest = output("wsrest", path=f"{receiver.url}/in", method="put", user="shop", password="tulip-7431")
    assert rest.send(DELIVERY) == "Thanks, shop:tulip-7431"
    assert [call.headers["Idempotency-Key"] for call in receiver.calls] == ["key-1", "key-1"]
    call = receiver.calls[1]
    assert (call.method, call.path, call.body.decode()) == ("PUT", "/in", DELIVERY.content)
    assert (call.headers["Content-Type"], call.headers["Authorization"][:6]) == ("application/json", "Basic ")


def test_wsrest_fails_with_what_the_service_said(receiver):
    receiver.default = Answer(422, "Unknown SKU")
    with pytest.raises(CallRefused, match="422: Unknown SKU"):
        output("wsrest", path=receiver.url).send(DELIVERY)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "prices-1-23.json"),
        ({"filename": "out.csv"}, "out-1-23.csv"),
        ({"path": "{organization}/{date}/{request}", "filename": "{time}"}, "north/2026-03-04/1/050607-23"),
    ],
)
def test_a_file_is_named_for_its_line_and_a_retry_adds_none(root, options, name):
    assert [output("file", **options).send(DELIVERY) for _ in range(2)] == [name, name]
    assert files_in(root) == {name: DELIVERY.content}


def test_a_file_is_not_overwritten_even_where_two_names_run_together(root):
    file = output("file", filename="{request}{line}.txt")
    file.send(DELIVERY)
    file.send(replace(DELIVERY, request=12, line=3, content="other", idempotency_key="key-2"))
    assert files_in(root) == {"123.txt": DELIVERY.content, "123-key-2.txt": "other"}


@pytest.mark.parametrize(
    "options",
    [
        {"path": "/srv"},
        {"path": "a/../.."},
        {"path": "..\\a"},
        {"filename": "a/b"},
        {"filename": "{line.real}"},
    ],
)
def test_a_name_that_could_leave_the_folder_is_refused(options):
    with pytest.raises(Refused, match=f"^{next(iter(options))}: "):
        output("file", **options)


def test_a_link_does_not_lead_out_of_the_folder(root, tmp_path):
    root.mkdir()
    (root / "link").symlink_to(tmp_path)
    with pytest.raises(Refused, match="leads out"):
        output("file", path="link").send(DELIVERY)


def test_a_full_disk_leaves_no_file_and_is_waited_for(root, monkeypatch):
    def full(descriptor):
        assert [name[0] + name[-5:] for name in files_in(root)] == ["..part"]
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Unavailable, match="No space left"):
        output("file").send(DELIVERY)
    assert files_in(root) == {}
