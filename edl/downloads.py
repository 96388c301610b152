"""Answering with a file that is written whole first, so that a slow client holds no transaction open."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from typing import IO

from django.http import FileResponse


def download_of(write: Callable[[IO[bytes]], None], name: str, content_type: str) -> FileResponse:
    with ExitStack() as stack:
        write(file := stack.enter_context(tempfile.TemporaryFile()))
        file.seek(0)
        stack.pop_all()  # The response closes it.
    return FileResponse(file, as_attachment=True, filename=name, content_type=content_type)
