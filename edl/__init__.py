"""External Data Loading: the engine, and the API for extending it.

The names load on first use, since Django imports this package before any model can be imported.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "edl.data.batches": ("Batch", "Item"),
    "edl.data.outcomes": ("Fate", "Outcome"),
    "edl.data.types": ("DataType", "Input", "Reading"),
    "edl.engine.inline": ("add_request",),
    "edl.engine.steering": ("cancel_request", "discard_request", "process_line", "reprocess_request"),
    "edl.errors": ("BadInput", "Refused", "Reject", "Unavailable"),
    "edl.inputs.locations": ("StorageLocation",),
    "edl.options": ("OptionsForm",),
    "edl.outputs.types": ("Delivery", "OutputType"),
    "edl.processor": ("Processor",),
    "edl.registry": ("register",),
    "edl.secrets": ("SecretField", "SecretProvider"),
    "edl.validations": ("Validation",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(home), name)
    raise AttributeError(f"module 'edl' has no attribute {name!r}")
