"""UN/EDIFACT price catalogues (PRICAT) and orders (ORDERS). pydifact is imported only when a file is read."""

from collections.abc import Iterator

from edl.data.batches import Batch
from edl.data.options import TextOptions
from edl.data.sizes import resized
from edl.data.types import DataType, Input, Reading
from edl.options import NamesField
from edl.registry import register


class EdifactOptions(TextOptions):
    price_types = NamesField(
        required=False,
        help_text="The qualifiers of an EDIFACT line's PRI segments that may give the field price, the best"
        " first, such as AAB, AAA. Unless set: AAA (net), then AAB (gross), then any other.",
    )


@register("edifact")
class Edifact(DataType):
    label = "EDIFACT"
    content_types = ("application/edifact",)
    Options = EdifactOptions

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        from datasources.formats.edifact.envelopes import checked
        from datasources.formats.edifact.messages import message_batches
        from datasources.formats.edifact.segments import read_segments

        segments = checked(read_segments(source, reading, self.options["charset"]))
        price_types = [type.upper() for type in self.options["price_types"]]
        return resized(
            message_batches(segments, reading, price_types, source.path.stat().st_size), reading.size
        )
