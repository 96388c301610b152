"""Standard output and error that outlast their reader, so that a command still ends with its own status."""

import io
import os
import sys
from typing import Any


class _Output(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            discard_output(self.fileno())
            return super().write(data)


def discard_output(descriptor: int) -> None:
    """Send whatever is still written to this file descriptor nowhere."""
    os.dup2(nowhere := os.open(os.devnull, os.O_WRONLY), descriptor)
    os.close(nowhere)


def outlast_reader(name: str) -> None:
    """Replace `sys.stdout` or `sys.stderr` by a stream that drops its text once the pipe has been closed."""
    stream = getattr(sys, name)
    if not isinstance(stream, io.TextIOWrapper) or stream.isatty():
        return
    output = _Output(stream.fileno(), "w", closefd=False)
    replacement = io.TextIOWrapper(
        io.BufferedWriter(output),
        stream.encoding,
        stream.errors,
        # `write_through` is set by PYTHONUNBUFFERED, with which a server's log must not wait in a buffer.
        line_buffering=stream.line_buffering or stream.write_through,
    )
    setattr(sys, name, replacement)
