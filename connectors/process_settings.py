"""The settings and outputs of a connector's Process, as the `process` of its entry in the configuration."""

from typing import Any

from datasources.datasets.loading import SIZES
from edl.config import Context, Entry
from edl.config.outputs import apply_outputs, dump_outputs
from edl.config.processes import Processes
from edl.models import Process


class _Settings(Processes):
    fields = tuple(name for name in Processes.fields if name not in ("processor", "options"))
    forms = {"format_options": Processes.forms["format_options"]}

    def prepare(self, row: Process, entry: Entry, context: Context) -> None:
        self.check_storage(row, entry)
        if entry.get("has_output") is None:
            row.has_output = bool(entry.entries("outputs"))

    def save(self, row: Process, entry: Entry, context: Context, changed: list[str]) -> None:
        row.save(update_fields=changed)
        apply_outputs(row.configurations.get(), entry, context)


def apply_process(process: Process, connector: Entry, context: Context) -> None:
    """A key that is left out gets its default."""
    if not isinstance(entry := connector["process"], Entry):
        raise connector.fault("Give its settings, such as {record_size: 500}.", "process")
    for name in SIZES.keys() - entry.keys():
        entry = entry.but(name, SIZES[name])
    entry.title = f"process of {connector.title}"
    entry.allow([*_Settings.fields, "outputs"])
    with entry.blame():
        _Settings().apply_to(process, entry, context)


def dump_process(process: Process) -> dict[str, Any]:
    """What differs from a new connector's."""
    values = {name: value for name, value in _Settings().values_of(process).items() if name not in SIZES}
    values |= {name: own for name, size in SIZES.items() if (own := getattr(process, name)) != size}
    outputs = dump_outputs(process.configurations.get())
    return values | ({"has_output": process.has_output, "outputs": outputs} if outputs else {})
