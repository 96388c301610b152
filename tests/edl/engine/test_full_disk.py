"""A disk with no room is an outage, wherever it is met. A limit on file sizes gives the real write errors."""

import gzip
import resource
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.core.files.storage import default_storage

import edl
from datasources.storages.folder import Folder
from edl.engine.failures import is_outage
from edl.engine.submission import submit
from edl.engine.worker import perform
from edl.inputs import disk
from edl.inputs.locations import Attachment
from edl.models import Line, Request
from tests.api import Api
from tests.loading import counts, finish, make_process, registered

FEED = b"number\n" + b"1234567\n" * 1000


@pytest.fixture(autouse=True)
def _quick(postgresql, settings):
    """SQLite's own writes would meet the limit too."""
    settings.LOADBAY_FIRST_PAUSE_SECONDS = 0.01


@contextmanager
def no_room():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_half_an_attachment_does_not_stay_on_the_full_disk(tmp_path):
    (file := tmp_path / "feed.csv").write_bytes(FEED)
    with no_room(), pytest.raises(edl.Unavailable):
        Attachment().save(file)
    assert list(Path(default_storage.path(disk.FOLDER)).iterdir()) == []


def test_the_api_asks_its_caller_to_come_again():
    api, _ = Api(), make_process("receipts")
    with no_room():
        reply = api.post("processes/receipts/requests", FEED, "text/csv")
    assert (reply.status_code, reply["Retry-After"], Request.objects.count()) == (503, "5", 0)
    assert "no room" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("location", "data"),
    [("database", FEED), ("attachment", gzip.compress(FEED))],
    ids=["copied", "unpacked"],
)
def test_an_input_is_read_once_there_is_room(location, data):
    request = submit(make_process("receipts", storage_location=location), data, name="feed.csv")
    with no_room():
        perform("request", request.pk)
    request.refresh_from_db()
    assert (request.status, request.pauses) == ("PROCESSING", 1)
    assert counts(finish(request)) == {"read": 1000, "created": 1000}


def test_no_item_is_blamed():
    class Writing(edl.Processor):
        def process_item(self, item):
            with tempfile.TemporaryFile() as file:
                file.write(FEED)

    with registered("writing", Writing):
        request = submit(make_process("writing"), [{"n": 1}])
        with no_room():
            perform("request", request.pk, through=True)
        assert Line.objects.get().pauses == 1
        assert counts(finish(request)) == {"read": 1, "processed": 1}


def test_a_download_is_not_taken_for_a_lack_of_rights(tmp_path):
    (tmp_path / "feed.csv").write_bytes(FEED)
    with Folder({"root": str(tmp_path)}) as folder, no_room(), pytest.raises(edl.Unavailable):
        folder.download(folder.stat("/feed.csv"), tmp_path / "copy")


def test_a_stream_that_cannot_be_spooled_is_not_called_unreadable():
    process = make_process("receipts")
    with no_room(), pytest.raises(OSError, match="too large") as raised:
        submit(process, Path("/dev/zero"))
    assert is_outage(raised.value)
