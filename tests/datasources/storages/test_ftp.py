import io
from datetime import UTC, datetime

import pytest

from datasources.storages import MissingFile
from edl.errors import Refused, Unavailable
from tests.servers.ftp import Ftp


@pytest.mark.parametrize("kind", ["ftp", "ftp-old"])
def test_times_are_the_servers_own_to_the_second(new_remote, kind):
    remote, time = new_remote(kind), datetime(2020, 1, 1, 10, 45, 7, tzinfo=UTC)
    remote.put("/a.csv", b"a", modified=time)

    with remote.storage() as storage:
        assert [file.modified for file in storage.list("/")] == [time]
        with pytest.raises(MissingFile):
            list(storage.list("/nowhere"))


def test_ftps_sends_no_password_to_a_server_without_tls(new_remote):
    plain = new_remote("ftp").server
    logins = plain.log.count("logged in")

    with pytest.raises(Refused, match="offers no TLS"), new_remote("ftps").storage(port=plain.port):
        pass

    assert plain.log.count("logged in") == logins


def test_an_upload_does_not_take_the_place_of_a_folder(new_remote):
    remote = new_remote("ftp-old")
    remote.put("/in/a.csv", b"a")

    with remote.storage() as storage, pytest.raises(Refused, match="File exists"):
        storage.upload("/in", io.BytesIO(b"b"))

    assert remote.files() == {"/in/a.csv": b"a"}


def test_a_connection_that_drops_during_a_transfer_delivers_nothing(new_remote):
    with Ftp() as server:
        remote = new_remote("ftp", server)

        class Dropping(io.RawIOBase):
            def read(self, size):
                server.stop()
                return b"x" * size

        with remote.storage() as storage, pytest.raises(Unavailable, match="connection"):
            storage.upload("/a.csv", Dropping())

        assert "/a.csv" not in remote.files()


def test_an_upload_ends_though_the_server_never_answers_the_end_of_tls(new_remote, monkeypatch):
    monkeypatch.setattr("datasources.storages.ftps.FAREWELL_SECONDS", 0.1)
    with Ftp("curt") as server:
        remote = new_remote("ftps", server)
        with remote.storage(timeout=3) as storage:
            storage.upload("/a.csv", io.BytesIO(b"a" * 100_000))

        assert remote.files() == {"/a.csv": b"a" * 100_000}


def test_a_listing_that_the_server_cut_short_is_refused(new_remote):
    refused = pytest.raises(Refused, match="lists only part of the folder")
    with Ftp("capped") as server, new_remote("ftp", server).storage() as storage, refused:
        list(storage.list("/"))
