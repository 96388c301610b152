import os

import pytest

from datasources.storages import MissingFile
from edl.errors import Refused


def test_a_named_pipe_is_not_a_file(new_remote, tmp_path):
    remote = new_remote("folder")
    remote.put("/a.csv", b"")

    with remote.storage() as storage:
        listed = storage.stat("/a.csv")
        (remote.folder / "a.csv").unlink()
        os.mkfifo(remote.folder / "a.csv")
        assert list(storage.list("/")) == []
        with pytest.raises(MissingFile):
            storage.download(listed, tmp_path / "copy")


def test_a_link_that_is_moved_keeps_its_content(new_remote):
    remote = new_remote("folder")
    remote.put("/a.csv", b"a")
    (remote.folder / "latest.csv").symlink_to("a.csv")

    with remote.storage() as storage:
        storage.move("/latest.csv", "/archive/latest.csv")

    assert remote.files() == {"/a.csv": b"a", "/archive/latest.csv": b"a"}


def test_a_relative_root_is_refused(new_remote):
    with pytest.raises(Refused, match="full path"):
        new_remote("folder").storage(root="inbox")
