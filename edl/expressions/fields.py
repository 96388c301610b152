"""The form field for an option that is an expression."""

from typing import Any

from django import forms

from edl.errors import Refused
from edl.expressions.parsing import parse
from edl.expressions.trees import ANY


class ExpressionField(forms.CharField):
    def __init__(self, type: str = ANY, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.type = type

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            if value:
                parse(value, self.type)
        except Refused as error:
            raise forms.ValidationError(str(error)) from None
