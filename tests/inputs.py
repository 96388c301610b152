"""Reads bytes or text as an input, the way every caller of the readers does."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from edl.data.batches import Batch
from edl.data.formats import check_options, read_input
from edl.data.types import Input, Reading


@dataclass
class Result:
    batches: list[Batch]
    reading: Reading

    @property
    def items(self):
        return [item for batch in self.batches for item in batch.items()]

    @property
    def positions(self):
        return [position for batch in self.batches for position in batch.positions]

    @property
    def problems(self):
        found = [problem for batch in self.batches for problem in batch.problems]
        return {position: problem for position, problem in zip(self.positions, found, strict=True) if problem}


def read(content, name="input", *, format="", content_type="", keys=(), known=(), size=10_000, **options):
    reading = Reading(size=size, key_fields=tuple(keys), known_fields=tuple(known))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stored")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        source = Input(path, name, content_type)
        return Result(list(read_input(source, reading, format, check_options(format, options))), reading)
