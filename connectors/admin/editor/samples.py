"""The sample items that the editor tries its pipes on. They are read once, and the page holds them."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from django.core import signing
from django.template.loader import render_to_string
from django.utils.html import format_html

from connectors.admin.editor.evidence import Evidence
from connectors.feeding import sources_of
from connectors.models import Connector
from connectors.operations.results import Result
from connectors.previews import Preview
from connectors.runs import runs_of
from edl.admin import table
from edl.data.batches import Batch
from edl.data.findings import Findings
from edl.data.formats import read_input
from edl.data.types import WHOLE_INPUT, Input, Reading
from edl.errors import Refused
from edl.inputs.files import as_input
from edl.models import Request
from edl.processor import processor_for
from edl.suppliers import remembered_for

ITEMS, LARGEST_FILE_MB = 20, 100
_MOST_BYTES, _FIELDS, _CHARACTERS = 500_000, 60, 80
_SALT = "connectors.sample-with-evidence"


@dataclass
class Sample:
    name: str
    items: Batch
    #: Cells from all of the input, which decide its decimal marks and date orders.
    evidence: Batch
    findings: Findings
    format_options: Mapping[str, Any]
    remembered: Mapping[str, Any]

    @classmethod
    def of_file(cls, file: Any, connector: Connector | None) -> "Sample":
        if file.size > LARGEST_FILE_MB << 20:
            raise Refused(f"A sample file is at most {LARGEST_FILE_MB} MB.")
        with as_input(file) as data:
            if connector is None:
                return cls._read(file.name, data, Reading(), "", {}, {})
            process = connector.process
            return cls._read_for(connector, "", file.name, data, process.format, process.format_options)

    @classmethod
    def of_source(cls, connector: Connector, key: str) -> "Sample":
        if (source := sources_of(connector).filter(key=key).first()) is None:
            raise Refused(f'No source "{key}" feeds this connector.')
        format, options = source.kind.reading()
        with source.kind.sample() as data:
            options = source.process.format_options | options
            return cls._read_for(connector, source.origin, data.name, data, format, options)

    @classmethod
    def of_last_run(cls, connector: Connector) -> "Sample":
        for run in runs_of(connector).filter(read__gt=0)[:10]:
            items, evidence = _looked_through(Result(run, "").batches())
            if len(items):
                findings = Findings(**run.reading)
                return cls(str(run), items, evidence, findings, run.format_options, run.remembered)
        raise Refused("No run's items are stored. Choose a file to see what each pipe makes of it.")

    @classmethod
    def _read_for(
        cls,
        connector: Connector,
        origin: str,
        name: str,
        data: Input,
        format: str,
        options: Mapping[str, Any],
    ) -> "Sample":
        """Read an input as a run would."""
        remembered = remembered_for(connector.organization, connector.process, origin)
        reading = Reading(remembered=remembered.get(WHOLE_INPUT, {}))
        with suppress(Refused):  # The stored pipes may be what needs mending.
            processor = processor_for(Request(organization=connector.organization, process=connector.process))
            reading.key_fields, reading.known_fields = tuple(processor.key), tuple(processor.fields)
        return cls._read(name, data, reading, format, options, remembered)

    @classmethod
    def _read(
        cls,
        name: str,
        data: Input,
        reading: Reading,
        format: str,
        options: Mapping[str, Any],
        remembered: Mapping[str, Any],
    ) -> "Sample":
        with closing(read_input(data, reading, format, options)) as batches:
            items, evidence = _looked_through(batches)
        findings = Findings(reading.used, reading.noun, decimal_hint=reading.decimal_hint)
        return cls(name, items, evidence, findings, options, remembered)

    def sealed(self) -> str:
        """Signed, because a stored batch is trusted when it is read."""
        if not len(self.items):
            raise Refused(f'"{self.name}" has no items.')
        for size in (ITEMS, 5, 1):
            if len(data := self.items.slice(0, size).to_bytes()) <= _MOST_BYTES:
                batches = [b64encode(stored).decode() for stored in (data, self.evidence.to_bytes())]
                parts = [self.name, *batches, self.findings.as_dict(), self.format_options, self.remembered]
                return signing.dumps(parts, salt=_SALT, compress=True)
        raise Refused(f'The first item of "{self.name}" is too large for a sample.')

    @classmethod
    def opened(cls, sealed: str) -> "Sample":
        try:
            name, *batches, findings, options, remembered = signing.loads(sealed, salt=_SALT)
        except signing.BadSignature:
            raise Refused("The sample is out of date. Choose it again.") from None
        items, evidence = (Batch.from_bytes(b64decode(data)) for data in batches)
        return cls(name, items, evidence, Findings(**findings), options, remembered)

    def shown_steps(self, preview: Preview) -> dict[int, str]:
        """What leaves each of the descriptor's pipes, by its index."""
        shown, lines = {}, {"": self.items}
        for index, step in {step.index: step for step in preview.steps}.items():
            rejects = [r["message"] for part in preview.steps if part.index == index for r in part.rejects]
            parts = [("after this step", step.batch)]
            parts += [(f"into the branch {name}", batch) for name, batch in step.branches.items()]
            shown[index] = _step(parts, lines.get(step.branch, self.items), rejects, self.findings.noun)
            lines |= {step.branch: step.batch} | step.branches
        of_pipes = {reject["position"] for step in preview.steps for reject in step.rejects}
        unread = [reject["message"] for reject in preview.rejects if reject["position"] not in of_pipes]
        shown[-1] = _step([(f"from {self.name}", self.items)], self.items, unread, self.findings.noun)
        return shown


def _looked_through(batches: Iterable[Batch]) -> tuple[Batch, Batch]:
    """An input's first items, and the evidence of all."""
    first, evidence = Batch.of_items([]), Evidence()
    for batch in batches:
        if len(first) < ITEMS:
            more = batch.slice(0, ITEMS - len(first))
            first = Batch.concat([first, more]) if len(first) else more
        evidence.add(batch)
    return first, evidence.batch()


def _step(parts: list[tuple[str, Batch]], before: Batch, rejects: list[str], noun: str) -> str:
    tables = [
        (title, len(batch), _table(batch, before, noun) if len(batch) else "") for title, batch in parts
    ]
    return render_to_string("connectors/sample.html", {"tables": tables, "rejects": rejects})


def _table(batch: Batch, before: Batch, noun: str) -> str:
    """The fields that the step has made or changed come first."""
    batch = batch.slice(0, ITEMS)
    earlier = before.filter(before.positions.is_in(batch.positions.implode()))

    def is_changed(field: str) -> bool:
        comparable = len(earlier) == len(batch)
        return field not in before or (comparable and not earlier.text(field).equals(batch.text(field)))

    changed = dict.fromkeys(filter(is_changed, batch.fields))
    fields = [*changed, *(field for field in batch.fields if field not in changed)]
    headers = [
        format_html('<span class="lb-link">{}</span>', f) if f in changed else f for f in fields[:_FIELDS]
    ]
    columns = [
        [text if len(text or "") <= _CHARACTERS else f"{text[:_CHARACTERS]}…" for text in batch.text(field)]
        for field in fields[:_FIELDS]
    ]
    more = [f"and {len(fields) - _FIELDS:,} more"] if len(fields) > _FIELDS else []
    places = [
        f"{item} (delete)" if gone else item
        for item, gone in zip(batch.positions, batch.deletes, strict=True)
    ]
    return table([noun, *headers, *more], zip(places, *columns, strict=True))
