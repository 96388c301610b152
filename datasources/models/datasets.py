"""A dataset is a real SQL table. These models describe it; `datasets.schema` keeps the two in step."""

from django.db import models
from django.db.models import Q

from edl.errors import NotFound
from edl.models import Organization, Owned
from edl.values.types import FieldType


class DatasetManager(models.Manager["Dataset"]):
    def named(self, key: str, organization: Organization) -> "Dataset":
        if dataset := self.filter(organization=organization, key=key).first():
            return dataset
        raise NotFound(f'There is no dataset "{key}".')


class Dataset(Owned):
    key_fields = models.JSONField(help_text="The fields that together identify a record.")
    #: Empty until the key fields' types are known, which may be only at the first load.
    table = models.CharField("SQL table", max_length=63, blank=True, editable=False)
    #: Whether it has records from before keys were trimmed whose keys have padding.
    has_padded_keys = models.BooleanField(default=False, db_default=False, editable=False)

    objects = DatasetManager()

    class Meta(Owned.Meta):
        constraints = [
            *Owned.Meta.constraints,
            models.UniqueConstraint(fields=["table"], condition=~Q(table=""), name="dataset_table_unique"),
        ]

    @property
    def target(self) -> str:
        """The queue of every Request that writes to this dataset."""
        return f"dataset:{self.pk}"


class Field(models.Model):
    class Typed(models.TextChoices):
        DECLARED = "declared", "Declared"
        INFERRED = "inferred", "By its values"
        OPEN = "open", "No value yet"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="fields", db_index=False)
    name = models.TextField(help_text="The header, as it was typed.")
    type = models.CharField(
        max_length=10, choices=[(type.value, type.value) for type in FieldType], help_text="What it holds."
    )
    typed = models.CharField(
        "type from", max_length=10, choices=Typed, default=Typed.DECLARED, editable=False
    )
    #: Empty for a field past the most columns that a table takes. Those share the JSON column `_more`.
    column = models.CharField("SQL column", max_length=63, blank=True, editable=False)
    indexed = models.BooleanField(
        default=False, help_text="Makes SQL queries by this field faster, and loads a little slower."
    )
    #: The names that it had before it was renamed. An input may still use them.
    former_names = models.JSONField(default=list, editable=False)
    retyped_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["dataset", "name"], name="field_name_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_guessed_number(self) -> bool:
        """Whether a load turns it into a text field when a value arrives that a number would spoil."""
        return self.typed == self.Typed.INFERRED and self.type in (FieldType.INTEGER, FieldType.DECIMAL)

    @property
    def may_widen(self) -> bool:
        """Whether a load turns it into a decimal field when a fraction arrives."""
        return self.typed == self.Typed.INFERRED and self.type == FieldType.INTEGER
