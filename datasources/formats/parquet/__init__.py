"""Parquet. pyarrow is imported only when a file is read."""

from collections.abc import Iterator

from edl.data.batches import Batch
from edl.data.options import ReadingOptions
from edl.data.sizes import resized
from edl.data.types import DataType, Input, Reading
from edl.options import NamesField
from edl.registry import register


class ParquetOptions(ReadingOptions):
    skip_columns = NamesField(
        required=False, help_text="The columns of a Parquet file that are not read, such as one with images."
    )


@register("parquet")
class Parquet(DataType):
    label = "Parquet"
    suffixes = (".parquet",)
    content_types = ("application/vnd.apache.parquet", "application/x-parquet")
    Options = ParquetOptions

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        from datasources.formats.parquet.rows import parquet_batches

        return resized(parquet_batches(source.path, reading, self.options["skip_columns"]), reading.size)
