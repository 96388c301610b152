"""The processor: the code behind a Process."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.conf import settings

from edl.data.batches import Batch, Item
from edl.data.cells import to_json
from edl.data.edits import with_plain_values
from edl.data.findings import Findings
from edl.data.outcomes import Outcome
from edl.data.shapes import Shape, convention_of
from edl.data.supplies import Scope, Supply
from edl.data.types import Input
from edl.errors import Refused
from edl.registry import Extension, Registry
from edl.values import Convention

if TYPE_CHECKING:
    import polars as pl

    from edl.models import Client, ConfigurationOutput, Line, Process, Request


class Processor(Extension):
    """Write `process_item`, or `process_batch` for a whole window. Everything else is optional.

    Each step of a Request gets a new instance, perhaps on another machine, and a window that rolls
    back runs again. So keep state in the database and in results, not on `self`.
    """

    #: The fields that identify an item. With a key, a retry never overwrites what newer items supplied.
    key: Sequence[str] = ()
    #: False for a processor that decides itself what becomes of an item without a usable key.
    needs_key = True
    #: Types by field name. These fields reach `process_item` typed; an item with a bad value does not.
    fields: Mapping[str, str] = {}
    #: Whether Lines may run at the same time. Items with the same key still keep their order.
    parallel = False
    #: Whether the other items of a window that rolled back may run again. If not, they become Error lines.
    replay = True
    #: True for one that writes and sends nothing while `request.dry_run` is set. Others have no dry run.
    rehearses = False
    #: False for a processor that only serves generated Processes.
    selectable = True
    #: True if no option can reach beyond the Request's organization. Administrators may then set them.
    confined = False
    content_type = "application/json"
    #: The Line that is being run, if one is.
    line: "Line | None" = None

    def __init__(self, request: "Request", options: Mapping[str, Any] | None = None) -> None:
        super().__init__(options)
        self.request = request
        self.context = request.context

    @classmethod
    def check_configuration(cls, options: Mapping[str, Any], client: "Client") -> None:
        """Raise Refused if the stored options name something that the client does not have."""

    # At submission, while the Request is not yet saved

    def accept(self, data: Any) -> Any:
        """Return the data to store, or raise Refused. What is put in `request.pinned` is saved."""
        return data

    @property
    def target(self) -> str | None:
        """Requests with the same target apply in the order of their arrival. None waits for nothing."""
        return f"process:{self.request.process_id}"

    def require_pinned(self, name: str) -> None:
        """For `accept`, where only Loadbay itself submits. No caller can pin anything."""
        if name not in self.request.pinned:
            raise Refused(f'The Process "{self.request.process.key}" takes no Requests from outside.')

    def in_earnest(self) -> "Process":
        """Called when this dry run is applied. Return the Process that is to take its input."""
        return self.request.process

    @property
    def further_targets(self) -> Sequence[str]:
        """The other targets that it changes. It takes its turn in all of them at once."""
        return ()

    # While reading

    def load_context(self, source: Input) -> Mapping[str, Any]:
        """Return what to add to the Request's Context Data."""
        return {}

    def edits_list(self, field: str) -> bool:
        """Whether it applies a value such as `{"$edit": […]}` to what this field holds."""
        return False

    def unwrap(self, source: Input) -> Any:
        """Return what holds the items: the input, or any data that `add_request` takes.

        A Process without input runs on one empty item, unless this returns others.
        """
        return source if self.request.process.has_input else [{}]

    @property
    def deletion_rule(self) -> Callable[[Shape, Batch], Batch] | None:
        """A function that marks the items which stand for a deletion, once the whole input has been read."""
        return None

    def regroup(self, batches: Iterator[Batch], size: int) -> Iterator[Batch]:
        """Return the batches to store, of about `size` items in rising positions. It may run in a thread."""
        return batches

    def line_created(self, line: "Line") -> None:
        """Called in the transaction that stores a batch, before it can run."""

    # In the Request's turn

    def look_ahead(self) -> None:
        """Called just before `prepare`, outside any transaction, for what takes long."""

    def prepare(self) -> None:
        """Called in a transaction when the turn begins, also that of a retry."""

    def stage(self, batch: Batch) -> Any:
        """Do the part of a window's work that needs no transaction. `process_batch` gets what it returns."""
        return batch

    def process_item(self, item: Item) -> Any:
        """Handle one item. Raise Reject to refuse it. Return a Fate to count it so, or else its result."""
        raise NotImplementedError(f"{type(self).__name__} needs a process_item or a process_batch method.")

    def process_batch(self, batch: Any) -> Outcome | None:
        """Handle a window at once. If this raises, the window is halved until the bad items are found."""
        raise NotImplementedError

    def finish(self) -> None:
        """Called in a transaction when every Line has finished, before the turn ends."""

    # Outputs and the response

    def write_output(self, output: "ConfigurationOutput", results: list[Any]) -> str:
        """Return what an output sends for one Line. Without any results, it gets the accepted items."""
        return to_json(results)

    def handle_reply(self, output: "ConfigurationOutput", reply: str | None) -> None:
        """Called in the transaction that records an output's success."""

    def respond(self, results: Iterator[Any]) -> Any:
        """Return the Request's response, as text or a JSON value, from the results of all its items."""
        return (list(map(with_plain_values, results)) or None) if self.request.process.synchronous else None

    def remark(self, results: Iterator[Any]) -> str:
        """Return a sentence to add to the engine's own response."""
        return ""

    # For the engine, and for processors that work on columns

    def supplied(self, applied: Batch) -> Iterable[tuple[Batch, "pl.Series"]]:
        """What these applied items gave the target, in the target's field names, with each one's key."""
        return [(applied, self.shape.keys(applied))] if self.shape.key else []

    def supplied_to(self, target: str, applied: Batch) -> Iterable[tuple[Batch, "pl.Series"]]:
        """The same for any of its targets. A processor with further ones writes this too."""
        return self.supplied(applied)

    def further_supplies(self, target: str) -> Iterable[Supply]:
        """What the Request has given the target beyond its applied items, such as a full feed's removal."""
        return ()

    def in_scope(self, target: str, newer: "Request", scope: Scope, items: "pl.DataFrame") -> "pl.Series":
        """Which of its open items are about records in the scope of a newer full feed that lacks them.

        Each has its hashed `key`, its `position`, and `moved` if a newer item has supplied the scope's field.
        """
        return items["position"].is_null()

    @property
    def has_history(self) -> bool:
        """Whether its Request can be undone. An undo must know what newer Requests have supplied."""
        return False

    def note_superseded(self, batch: Batch, supplied: Mapping[str, "pl.Series"]) -> Batch | None:
        """For a processor whose fields are not its target's: return the batch to store for a retry.

        `supplied` has, for each of the target's fields, the positions at which newer items supplied it.
        With None, the engine takes those fields out of the items.
        """
        return None

    # For the Error inbox

    @property
    def mendable(self) -> bool:
        """Whether its items are someone's data, which may be edited, or downloaded and submitted again."""
        return self.selectable and self.request.process.has_input

    @property
    def identifying_fields(self) -> Sequence[str] | None:
        """The input's fields that say which records an item is about. By them a reject replaces an older.

        With none, only an item with the same cells is about the same records. With None, no item is.
        """
        return self.key if self.key and self.mendable else None

    def input_field(self, field: str) -> str | None:
        """The input's field that becomes this one of the target or of a message, if just one does."""
        return self.shape.spellings.get(field)

    def as_they_came(self, batch: Batch) -> Batch:
        """Stored items as rows of the input: the reverse of `regroup`."""
        return batch

    def obsolete(self, batch: Batch, supplied: Mapping[str, "pl.Series"]) -> "pl.Series | None":
        """Which rejected items have nothing left to give. With None, the engine goes by their fields."""
        return None

    @cached_property
    def shape(self) -> Shape:
        return self.shape_of(Findings(**self.request.reading))

    def shape_of(self, findings: Findings) -> Shape:
        return Shape(findings, self.fields, self.key, self.convention)

    @property
    def convention(self) -> Convention:
        return convention_of(self.request.format_options, settings.TIME_ZONE)


processors = Registry(Processor, "processor")


def processor_for(request: "Request") -> Processor:
    """The processor of a Request, with the options that its client has configured."""
    process, client = request.process, request.organization.client_id
    if "configuration" not in request.found:
        request.found["configuration"] = process.configurations.filter(client=client).first()
    if (configuration := request.found["configuration"]) is None:
        raise Refused(f'The Process "{process.key}" is not configured for this client.')
    return processors[process.processor](request, process.options | configuration.options)
