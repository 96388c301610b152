"""Form fields that several pipes' properties share."""

from typing import Any

from django import forms

from connectors.expressions.parsing import parse
from connectors.expressions.trees import ANY
from datasources.models import Dataset
from edl.errors import NotFound, Refused
from edl.models import Organization


class ExpressionField(forms.CharField):
    def __init__(self, type: str = ANY, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.type = type

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            parse(value, self.type)
        except Refused as error:
            raise forms.ValidationError(str(error)) from None


def dataset_named(key: str, organization: Organization) -> Dataset:
    try:
        return Dataset.objects.named(key, organization)
    except NotFound as error:
        raise Refused(f"dataset: {error} Define it first.") from None
