"""JSON and JSON Lines."""

from collections.abc import Iterator
from contextlib import closing
from typing import ClassVar

from django import forms

from edl.data.batches import Batch
from edl.data.json_columns import RunReader
from edl.data.json_items import item_runs, note_shortfall
from edl.data.lookahead import made_ahead
from edl.data.options import TextOptions
from edl.data.sizes import resized
from edl.data.types import DataType, Input, Reading
from edl.options import OptionsForm
from edl.registry import register


class JsonOptions(TextOptions):
    path = forms.CharField(
        required=False,
        initial="",
        help_text="The keys that lead to the items, such as response.articles. Unless set, items under"
        " data, items, results, records, resources or products are found.",
    )


@register("json")
class Json(DataType):
    label = "JSON"
    suffixes: ClassVar[tuple[str, ...]] = (".json",)
    content_types: ClassVar[tuple[str, ...]] = ("application/json", "text/json")
    Options: ClassVar[type[OptionsForm]] = JsonOptions
    lines = False

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        charset, path = self.options["charset"], self.options.get("path", "")
        runs = item_runs(source, reading, RunReader().read, charset=charset, path=path, lines=self.lines)
        count = 0
        with closing(made_ahead(runs, source.path.stat().st_size)) as decoded:
            for batch in resized((make() for run in decoded for make in run), reading.size):
                count += len(batch)
                yield batch
        note_shortfall(reading, count)


@register("jsonl")
class JsonLines(Json):
    label = "JSON Lines"
    suffixes = (".jsonl", ".ndjson")
    content_types = ("application/jsonl", "application/x-ndjson", "application/x-jsonlines")
    Options = TextOptions
    lines = True
