"""What `load-model` and `load-table` share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

from django import forms
from django.db import DatabaseError, DataError, IntegrityError

from datasources.loader.loader import Staged
from datasources.loader.processor import LoadOptions, TableProcessor
from datasources.targets.allowed import require_allowed
from datasources.targets.existing import ExistingTable
from edl.data.batches import Batch
from edl.data.names import folded, quoted
from edl.data.outcomes import Outcome
from edl.errors import BadInput, Refused, Reject
from edl.models import Client
from edl.options import NamesField
from edl.values import FieldType

_RAISED_BY_A_TRIGGER = "P0001"
#: A foreign or unique key. Any other violation's detail shows the whole row, which is not the sender's.
_DETAILED = ("23503", "23505")


class TargetOptions(LoadOptions):
    key_fields = NamesField(
        required=False, help_text="Unique fields that find a row. Unless set, the primary key."
    )
    ignore_fields = NamesField(required=False, help_text="Fields of the input that are not to be loaded.")
    unknown_fields = forms.ChoiceField(
        choices=[("refuse", "Refuse them"), ("ignore", "Ignore them")],
        initial="refuse",
        required=False,
        help_text="What becomes of fields that the target lacks.",
    )


class TargetProcessor(TableProcessor):
    #: A constraint can tie one row to another, and then the order of any two items matters.
    parallel = False
    #: The setting that lists what may be loaded.
    setting: ClassVar[str]
    table: ExistingTable

    @classmethod
    def name_of(cls, options: Mapping[str, Any]) -> str:
        """The model or table, as the setting names it."""
        raise NotImplementedError

    @classmethod
    def check_configuration(cls, options: Mapping[str, Any], client: Client) -> None:
        require_allowed(cls.name_of(options), cls.setting, client.organizations.all())

    @property
    def name(self) -> str:
        """Checked at every step, and on the options as the client's Configuration leaves them."""
        require_allowed(name := self.name_of(self.options), self.setting, [self.request.organization])
        return name

    @property
    def target(self) -> str:
        return f"{self.search_key}:{self.name}"

    @property
    def fields(self) -> Mapping[str, str]:  # type: ignore[override]
        return {name: type for name, type in self.table.input_types.items() if not self._ignored(name)}

    def _ignored(self, name: str) -> bool:
        return name not in self.key and folded(name) in map(folded, self.options["ignore_fields"])

    def _unknown(self) -> list[str]:
        if self.options["unknown_fields"] == "ignore":
            return []
        return [
            name
            for name in self.shape.spellings
            if name not in self.shape.declared and not self._ignored(name)
        ]

    def prepare(self) -> None:
        if self.shape.findings.noun == "Row" and (unknown := self._unknown()):
            raise BadInput(
                f"{self.name} cannot load {quoted(unknown)}. Rename them in the input, or list them in the "
                f"option ignore_fields. It loads: {quoted(self.shape.declared, 50)}."
            )

    def stage(self, batch: Batch) -> Any:
        batch = self.records_in(batch, strays := Outcome())
        for name in self._unknown():
            strays.reject_items(
                batch.positions.filter(batch.has(name)), f"{self.name} cannot load this field.", name
            )
        batch = batch.filter(strays.accepts(batch.positions))
        staged: Staged = self.loader.stage(batch.only(self.shape.declared))
        staged.outcome.add(strays)
        staged.outcome.marks += strays.marks
        return staged


def checked_key(
    key: list[str], types: Mapping[str, FieldType], unique: list[set[str]], name: str
) -> list[str]:
    if not key:
        raise Refused(f"{name} has no primary key. Set the option key_fields.")
    if unusable := [field for field in key if types.get(field, FieldType.JSON) == FieldType.JSON]:
        raise Refused(
            f"{quoted(unusable)} cannot be a key field of {name}. Its fields are: {quoted(types, 50)}."
        )
    if not any(fields and fields <= set(key) for fields in unique):
        raise Refused(
            f"Nothing makes {quoted(key)} unique in {name}, so one item could change many rows. "
            "Add a unique constraint, or choose other key_fields."
        )
    return key


@contextmanager
def violations_rejected() -> Iterator[None]:
    """Have the engine look for the item that breaks a rule of the database, and give it that rule's words."""
    try:
        yield
    except DatabaseError as error:
        state = getattr(error.__cause__, "sqlstate", None)
        if not isinstance(error, IntegrityError | DataError) and state != _RAISED_BY_A_TRIGGER:
            raise
        said = [str(error)]
        if state:
            diagnosis = error.__cause__.diag  # type: ignore[union-attr]
            said = [diagnosis.message_primary, *([diagnosis.message_detail] if state in _DETAILED else [])]
        words = " ".join(f"{part.rstrip('.')}." for part in said if part)
        raise Reject(f"The database refused it: {words}") from error
