import re
from collections.abc import Iterator
from itertools import islice

import edl


@edl.register("fixed-width")
class FixedWidth(edl.DataType):
    """UTF-8 text in which each column starts where its name does in the first line."""

    label = "Fixed width"
    suffixes = (".prn",)

    def read(self, source: edl.Input, reading: edl.Reading) -> Iterator[edl.Batch]:
        try:
            with source.path.open(encoding="utf-8-sig") as lines:
                names = re.finditer(r"(\S+)\s*", next(lines, ""))
                columns = {
                    name[1]: slice(name.start(), None if name[0].endswith("\n") else name.end())
                    for name in names
                }
                reading.noun, reading.header = "Row", tuple(columns)
                rows = ((number, line) for number, line in enumerate(lines, 2) if line.strip())
                while some := dict(islice(rows, reading.size)):
                    items = [
                        {name: line[at].strip() or None for name, at in columns.items()}
                        for line in some.values()
                    ]
                    yield edl.Batch.of_items(items, positions=list(some))
        except UnicodeDecodeError:
            raise edl.BadInput("The file is not UTF-8 text. Save it as that.") from None
