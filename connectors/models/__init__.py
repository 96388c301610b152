from connectors.models.connectors import Connector, Revision, SavedPipe, SavedPipeVersion
from connectors.models.runs import KeptBatch, WindowLog

__all__ = ["Connector", "KeptBatch", "Revision", "SavedPipe", "SavedPipeVersion", "WindowLog"]
