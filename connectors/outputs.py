"""A connector's outputs send the end of its main line, which describes the last dataset loaded there."""

from connectors.pipes.base import Passing
from connectors.running.processor import ConnectorProcessor
from datasources.outputs.records import DatasetRecords
from edl.outputs.records import records_of


@records_of.register
def _of_a_connector(processor: ConnectorProcessor) -> DatasetRecords | None:
    feeds, as_loaded = {feed.load.place: feed for feed in processor.feeds}, True
    place = processor.plan.ends[""]
    while place and place not in feeds:
        as_loaded = as_loaded and isinstance(place.pipe, Passing)
        place = place.before
    if place is None:
        return None
    feed = feeds[place]
    skips_empty = feed.options["empty_keeps_value"]
    return DatasetRecords(processor, feed.table, as_loaded=as_loaded, skips_empty=skips_empty)
