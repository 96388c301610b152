from connectors.models.changes import Capture, Delivery, InFlight, Undelivered, Waiting
from connectors.models.connectors import Connector, Revision, SavedPipe, SavedPipeVersion
from connectors.models.drafts import Draft, Layout
from connectors.models.operations import ImportedResult
from connectors.models.runs import KeptBatch, SeenFields, WindowLog
from connectors.models.streams import Stream, StreamChild, StreamState

__all__ = [
    "Capture",
    "Connector",
    "Delivery",
    "Draft",
    "ImportedResult",
    "InFlight",
    "KeptBatch",
    "Layout",
    "Revision",
    "SavedPipe",
    "SavedPipeVersion",
    "SeenFields",
    "Stream",
    "StreamChild",
    "StreamState",
    "Undelivered",
    "Waiting",
    "WindowLog",
]
