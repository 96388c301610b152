"""The source that other systems push items to."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from datasources.models import Import, PushBuffer
from datasources.push.buffers import hand_buffer_over, locked_buffer, write_items
from datasources.sources.types import SourceType
from edl.data.formats import options_form
from edl.data.types import Input
from edl.engine.transactions import brief_transaction
from edl.errors import Refused
from edl.registry import register


@register("push")
class Push(SourceType):
    label = "API push"
    formats = ("json", "commercetools")

    def start(self, run: Import) -> None:
        with brief_transaction():
            buffer = locked_buffer(self.source)
            if buffer.items and not run.force:
                run.note = "The pushed items wait for READY_TO_PROCESS. Only a forced import takes them now."
                run.save()
            else:
                hand_buffer_over(buffer, run, complete=False)
                buffer.save()

    @contextmanager
    def sample(self) -> Iterator[Input]:
        buffer = PushBuffer.objects.filter(source=self.source).first()
        with tempfile.NamedTemporaryFile(prefix="loadbay-") as file:
            if buffer is None or not write_items(buffer.reference, file, most_chunks=20):
                raise Refused("Nothing has been pushed since the last import or CLEAR.")
            file.flush()
            yield Input(Path(file.name), f"{self.source.key}.json")

    def reading(self) -> tuple[str, dict[str, Any]]:
        """The buffer is an array in UTF-8, whatever the Process expects of files."""
        format, options = super().reading()
        known, fixed = options_form(format).base_fields, {"charset": "utf-8", "path": ""}
        return format, options | {name: value for name, value in fixed.items() if name in known}
