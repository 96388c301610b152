from datasources.models.datasets import Dataset, Field
from datasources.models.history import Change, TagChange
from datasources.models.imports import Import, ImportedFile, Upload
from datasources.models.outside_changes import OutsideChange, OwnDeletion
from datasources.models.pushes import PushBuffer, PushChunk, PushReceipt
from datasources.models.sources import Source, Storage

__all__ = [
    "Change",
    "Dataset",
    "Field",
    "Import",
    "ImportedFile",
    "OutsideChange",
    "OwnDeletion",
    "PushBuffer",
    "PushChunk",
    "PushReceipt",
    "Source",
    "Storage",
    "TagChange",
    "Upload",
]
