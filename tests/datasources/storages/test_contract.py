"""What every type of storage does, each against its real server."""

import io
import random
import socket
import traceback
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from datasources.storages import AlreadyExists, FileChanged, MissingFile, azure, s3, storage_types
from edl.errors import LoadbayError, Refused, Unavailable
from tests.remotes import WRITABLE
from tests.servers.process import HOST, free_port

AWKWARD_NAMES = ["Preise März 2026.csv", " -la *.csv", "a%2Fb+c&d#e?;f=.csv"]
NETWORKED = ["ftp", "ftps", "sftp", "s3", "azure", "https"]


class Stream(io.RawIOBase):
    """Gives its content in short pieces, as a socket does, and then calls `at_end`."""

    def __init__(self, content, at_end=lambda: None):
        self.content, self.at_end = io.BytesIO(content), at_end

    def read(self, size=-1):
        return self.content.read(min(size, 50_000)) or self.at_end() or b""


@pytest.fixture
def target(tmp_path):
    (tmp_path / "downloads").mkdir()
    return tmp_path / "downloads" / "file"


def at_port(remote, port):
    if "port" in remote.options:
        return {"port": port}
    name = "url" if remote.type == "https" else "endpoint"
    return {name: f"{remote.options[name].rpartition(':')[0]}:{port}/loadbay"}


def test_a_listing_gives_the_folders_own_files_with_sizes_and_times(writable_remote, monkeypatch):
    monkeypatch.setattr(s3, "PAGE_SIZE", 2)
    monkeypatch.setattr(azure, "PAGE_SIZE", 2)
    names = [*AWKWARD_NAMES, "a.csv", "b.csv"]
    for size, name in enumerate(names):
        writable_remote.put(f"/in/{name}", b"x" * size)
    for path in ("/top.csv", "/in/deeper/c.csv", "/inbox/d.csv", f"/in/loadbay-{'0' * 32}.part"):
        writable_remote.put(path, b"other")

    with writable_remote.storage() as storage:
        files = [file for file in storage.list("in/") if storage.stat(file.path) == file]
        assert storage.test().endswith("Its root holds 1 file.")

    expected = {(f"/in/{name}", name, size) for size, name in enumerate(names)}
    assert {(file.path, file.name, file.size) for file in files} == expected
    assert all(abs(datetime.now(UTC) - file.modified) < timedelta(minutes=2) for file in files)


def test_a_download_gives_the_very_bytes(remote, target):
    contents = dict(
        zip(AWKWARD_NAMES, [b"a\r\nb\n\0", b"", random.Random(1).randbytes(700_000)], strict=True)
    )
    for name, content in contents.items():
        remote.put(f"/in/{name}", content)

    with remote.storage() as storage:
        for name, content in contents.items():
            storage.download(storage.stat(f"/in/{name}"), target)
            assert target.read_bytes() == content


def test_a_file_that_changed_or_falls_short_is_not_delivered(remote, target):
    remote.put("/a.csv", b"first")

    with remote.storage() as storage:
        listed = storage.stat("/a.csv")
        with pytest.raises(Unavailable, match="listed with 6 bytes, but 5 arrived"):
            storage.download(replace(listed, size=6), target)
        remote.put("/a.csv", b"the second")
        with pytest.raises(FileChanged):
            storage.download(listed, target)

    assert list(target.parent.iterdir()) == []


def test_a_missing_file_is_named(remote):
    remote.put("/in/a.csv", b"a")

    with remote.storage() as storage:
        for path in ("/in/b.csv", "/nowhere/at/all.csv", "/in"):
            with pytest.raises(MissingFile, match=path):
                storage.stat(path)


def test_an_upload_shows_only_when_complete(writable_remote):
    content, seen = random.Random(2).randbytes(300_000), []
    writable_remote.put("/out/a b.csv", b"old")
    stream = Stream(content, at_end=lambda: seen.append(writable_remote.files()["/out/a b.csv"]))

    with writable_remote.storage() as storage:
        storage.upload("/out/a b.csv", stream)
        storage.upload("/new/folders/empty.csv", io.BytesIO())

    assert set(seen) == {b"old"}
    assert writable_remote.files() == {"/out/a b.csv": content, "/new/folders/empty.csv": b""}
    assert not stream.closed


def test_a_failed_upload_leaves_the_old_file_and_nothing_else(writable_remote):
    writable_remote.put("/a.csv", b"old")

    with writable_remote.storage() as storage:
        with pytest.raises(ZeroDivisionError):
            storage.upload("/a.csv", Stream(b"x" * 300_000, at_end=lambda: 1 / 0))
        assert storage.stat("/a.csv").size == 3

    assert writable_remote.files() == {"/a.csv": b"old"}


@pytest.mark.parametrize("kind", ["sftp", "s3", "azure"])
def test_a_file_of_several_blocks_makes_the_round_trip(new_remote, kind, target):
    content = random.Random(3).randbytes(9 * 1024 * 1024)

    with new_remote(kind).storage() as storage:
        storage.upload("/big.bin", Stream(content))
        storage.move("/big.bin", "/done/big.bin")
        storage.download(next(storage.list("/done")), target)

    assert target.read_bytes() == content


def test_a_move_replaces_a_file_only_when_asked(writable_remote):
    for name in ("a ä+%.csv", "b.csv"):
        writable_remote.put(f"/{name}", name.encode())

    with writable_remote.storage() as storage:
        storage.move("/a ä+%.csv", "/archive/2026/a.csv")
        with pytest.raises(AlreadyExists):
            storage.move("/b.csv", "/archive/2026/a.csv")
        with pytest.raises(MissingFile):
            storage.move("/c.csv", "/archive/2026/a.csv", replace=True)
        storage.move("/b.csv", "/b.csv", replace=True)
        assert writable_remote.files() == {"/archive/2026/a.csv": "a ä+%.csv".encode(), "/b.csv": b"b.csv"}
        storage.move("/b.csv", "/archive/2026/a.csv", replace=True)

    assert writable_remote.files() == {"/archive/2026/a.csv": b"b.csv"}


def test_no_path_leaves_the_root(remote, target):
    remote.put("/a.csv", b"a")

    with remote.storage() as storage:
        file = storage.stat("/a.csv")
        for path in ("../b.csv", "/in/../../b.csv", "..\\b.csv", "/b.csv\r\nDELE a.csv", "/b\0.csv"):
            calls = [
                (lambda path: list(storage.list(path)), path),
                (storage.stat, path),
                (storage.download, replace(file, path=path), target),
                (storage.upload, path, io.BytesIO(b"b")),
                (storage.move, "/a.csv", path),
                (storage.move, path, "/b.csv"),
            ]
            for call, *args in calls:
                with pytest.raises(Refused, match=r"The path .* holds|can only be read"):
                    call(*args)
        assert storage.stat("/a.csv") == file


@pytest.mark.parametrize("kind", [kind for kind in WRITABLE if kind != "azure"])
def test_an_unsafe_name_is_left_out_of_a_listing(new_remote, kind, caplog):
    remote = new_remote(kind)
    remote.put("/..\\..\\b.csv", b"b")
    remote.put("/a.csv", b"a")

    with remote.storage() as storage:
        assert [file.name for file in storage.list("/")] == ["a.csv"]

    assert "The name is not safe" in caplog.text


@pytest.mark.parametrize("kind", ["folder", "sftp"])
def test_a_link_is_followed_only_within_the_root(new_remote, kind, target):
    remote, outside = new_remote(kind), new_remote(kind)
    remote.put("/a.csv", b"a")
    outside.put("/private.csv", b"private")
    links = {"latest.csv": "a.csv", "leak.csv": outside.folder / "private.csv", "door": outside.folder}
    for name, goal in (links | {"loop": "loop", "broken": "gone"}).items():
        (remote.folder / name).symlink_to(goal)

    with remote.storage() as storage:
        assert sorted(file.name for file in storage.list("/")) == ["a.csv", "latest.csv"]
        for call in (
            lambda: list(storage.list("/door")),
            lambda: storage.download(replace(storage.stat("/a.csv"), path="/leak.csv"), target),
            lambda: storage.upload("/door/new/b.csv", io.BytesIO(b"b")),
            lambda: storage.move("/a.csv", "/door/a.csv"),
            lambda: storage.move("/door/private.csv", "/b.csv"),
        ):
            with pytest.raises(Refused, match="leads out of the storage's root"):
                call()
        storage.upload("/leak.csv", io.BytesIO(b"replaces the link"))

    assert [path.name for path in outside.folder.iterdir()] == ["private.csv"]
    assert outside.files() == {"/private.csv": b"private"}


@pytest.mark.parametrize(
    ("kind", "wrong", "message"),
    [
        ("folder", {"root": "/no/such/folder"}, "There is no folder"),
        ("ftp", {"password": "wrong-4711"}, "refused the login"),
        ("ftp", {"password": "wrong-4711\r\nNOOP"}, "cannot hold a line break"),
        ("ftp", {"root": "nowhere"}, 'has no folder "nowhere"'),
        ("ftps", {"password": "wrong-4711"}, "refused the login"),
        ("ftps", {"ca_certificate": ""}, "certificate .* is not trusted"),
        ("ftps", {"host": "localhost"}, "certificate .* is not trusted: Hostname mismatch"),
        ("sftp", {"private_key": "", "password": "wrong-4711"}, "refused the login"),
        ("sftp", {"private_key": "wrong-4711"}, "private key cannot be read"),
        ("sftp", {"root": "/no/such/folder"}, "has no folder"),
        ("s3", {"bucket": "nowhere"}, "s3://nowhere does not exist"),
        ("azure", {"container": "nowhere"}, "nowhere does not exist"),
        ("azure", {"account_key": "wrong4711AAA"}, "403 Auth"),
        ("azure", {"account_key": "wrong-4711"}, "account key is not one"),
        ("azure", {"account_key": "", "sas_token": "sv=2024-11-04&sig=wrong4711"}, "refused"),
        ("https", {"ca_certificate": ""}, "certificate .* is not trusted"),
    ],
)
def test_a_wrong_setting_is_explained_without_the_secret(new_remote, kind, wrong, message):
    with pytest.raises(LoadbayError, match=message) as raised, new_remote(kind).storage(**wrong) as storage:
        storage.test()

    assert not isinstance(raised.value, Unavailable)
    assert "wrong" not in "".join(traceback.format_exception(raised.value, limit=0))


@pytest.mark.parametrize("kind", NETWORKED)
def test_a_server_that_is_down_or_silent_may_come_back(new_remote, kind):
    remote = new_remote(kind)

    with (
        pytest.raises(Unavailable, match="refused"),
        remote.storage(**at_port(remote, free_port())) as storage,
    ):
        storage.test()
    with socket.create_server((HOST, 0)) as silent:
        storage = remote.storage(**at_port(remote, silent.getsockname()[1]), timeout=0.2)
        with pytest.raises(Unavailable, match=r"(did not answer|took no connection) in time"), storage:
            storage.test()


def test_every_option_has_a_help_text():
    own = [kind for kind in storage_types if kind.search_key != "https"]
    bare = [name for kind in own for name, field in kind.Options.base_fields.items() if not field.help_text]

    assert bare == []
