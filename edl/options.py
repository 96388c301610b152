"""One form for each extension drives its admin fields and the validation of its YAML and API input."""

from collections.abc import Mapping
from typing import Any

from django import forms

from edl.errors import Refused


class OptionsForm(forms.Form):
    """An extension's options. A field's `initial` is the option's default."""

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Validate options as a user wrote them, and return them as they are stored."""
        if unknown := sorted(set(given) - set(cls.base_fields)):
            known = ", ".join(cls.base_fields) or "none"
            raise Refused(f'There is no option "{unknown[0]}". The options are: {known}.')
        form = cls(cls.load(given))
        if not form.is_valid():
            raise Refused(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
        return {name: form.cleaned_data[name] for name in given}

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Return every option, ready for use: the stored value, or else the default."""
        return {name: stored.get(name, field.initial) for name, field in cls.base_fields.items()}
