"""Two ways in which writing an attachment really fails."""

import os
import resource
import subprocess
from contextlib import contextmanager, suppress


class SmallDisk:
    """A tmpfs of its own, which a file fills up."""

    name = "tmpfs"

    def __init__(self, folder):
        self.folder = folder
        command = ["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", folder]
        subprocess.run(command, check=True, capture_output=True)

    @contextmanager
    def full(self):
        filler, space = self.folder / "filler", os.statvfs(self.folder)
        try:
            with filler.open("wb", buffering=0) as file, suppress(OSError):
                os.posix_fallocate(file.fileno(), 0, max(space.f_bavail * space.f_frsize - (1 << 20), 1))
                file.seek(0, os.SEEK_END)
                while True:
                    file.write(bytes(space.f_frsize))
            yield
        finally:
            filler.unlink()

    def close(self):
        subprocess.run(["umount", self.folder], check=True)


class SizeLimit:
    """No process of Loadbay may write past a file's first bytes. That hits its temporary files too."""

    name = "limit"

    def __init__(self, pids):
        self.pids = pids

    @contextmanager
    def full(self):
        self._limit(pids := self.pids(), 64)
        try:
            yield
        finally:
            self._limit(pids, resource.getrlimit(resource.RLIMIT_FSIZE)[0])

    def close(self):
        pass

    def _limit(self, pids, size):
        hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        for pid in pids:
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, hard))


def attachment_disk(folder, pids, may_mount):
    folder.mkdir()
    if may_mount:
        with suppress(OSError, subprocess.CalledProcessError):
            return SmallDisk(folder)
    return SizeLimit(pids)
