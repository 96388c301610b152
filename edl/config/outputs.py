"""The outputs of a Configuration, as the list under an entry's `outputs`."""

from typing import Any

from edl.config import Context, Entry, ModelSection
from edl.models import Configuration, ConfigurationOutput, OutputContent
from edl.outputs.types import output_types
from edl.secrets import KEPT
from edl.states import Status


class _Outputs(ModelSection):
    model = ConfigurationOutput
    fields = ("sequence", "type", "options")
    forms = {"options": ("type", output_types)}


def apply_outputs(configuration: Configuration, owner: Entry, context: Context) -> None:
    """The list is complete: an output that it lacks is removed."""
    stored = {output.sequence: output for output in configuration.outputs.all()}
    entries, taken = owner.entries("outputs"), set()
    suffix = f'of process "{configuration.process.key}" for {configuration.client.key}'
    for place, entry in enumerate(entries, 1):
        entry.allow(_Outputs.fields)
        sequence = _sequence_of(entry, place, alone=len(entries) == 1 and len(stored) <= 1)
        if sequence in taken:
            raise entry.fault(f"Another output has the sequence number {sequence}.", "sequence")
        taken.add(sequence)
        entry = entry.but("sequence", sequence)
        entry.title = f"output {sequence} {suffix}"
        output = stored.pop(sequence, None) or ConfigurationOutput(configuration=configuration)
        with entry.blame():
            _Outputs().apply_to(output, entry, context)
    for output in stored.values():
        with owner.blame("outputs"):
            context.dropping_secrets(output.options)
            unsent = OutputContent.objects.filter(output=output).exclude(
                status__in=[Status.SUCCESS, Status.VOIDED]
            )
            if unsent.exists():
                context.dropping(f"the output {output.sequence}, which has content still to send")
        output.delete()
        context.report("Removed", f"output {output.sequence} {suffix}")


def dump_outputs(configuration: Configuration) -> list[dict[str, Any]]:
    return [{"sequence": row.sequence} | _Outputs().values_of(row) for row in configuration.outputs.all()]


def _sequence_of(entry: Entry, place: int, *, alone: bool) -> int:
    if entry.get("sequence") is None:
        # Numbered by place, an output that moves in the list would get its neighbour's secret.
        if not alone and isinstance(options := entry.get("options"), dict) and KEPT in options.values():
            raise entry.fault("An output that keeps a stored secret needs its sequence number.", "sequence")
        return 10 * place
    if not (text := entry.text("sequence")).isdecimal() or len(text) > 9:
        raise entry.fault("Give a whole number of at most nine digits.", "sequence")
    return int(text)
