"""The form field for a secret, and its widget."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.html import format_html
from django.utils.safestring import SafeString

from edl.errors import NotFound, Refused
from edl.secrets.stored import KEPT, is_reference, seal

TYPED_REFERENCE = re.compile(r"\{([\w-]+): +(.+)\}")


class SecretInput(forms.PasswordInput):
    """Always empty. Left so, it keeps what is stored; a box beside it removes that."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        attrs = {**(attrs or {}), "autocomplete": "new-password"}
        if value != KEPT and not is_reference(value):
            return super().render(name, None, attrs, renderer)
        attrs["placeholder"] = "Stored. Leave empty to keep it."
        return format_html(
            '{} <label><input type="checkbox" name="{}-remove"> Remove</label>',
            super().render(name, None, attrs, renderer),
            name,
        )

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Any:
        value = data.get(name)
        if not value and data.get(f"{name}-remove"):
            return None
        if hasattr(data, "getlist") and (typed := TYPED_REFERENCE.fullmatch(value or "")):
            return {typed[1]: typed[2]}
        return value

    def use_required_attribute(self, initial: Any) -> bool:
        return not initial


class SecretField(forms.Field):
    """A value, which is stored encrypted, or a reference such as `{env: NAME}`.

    `address=True` marks a secret that also says where the form's other secrets go, as a secret URL does.
    """

    widget = SecretInput

    def __init__(self, *, address: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.address = address

    def to_python(self, value: Any) -> Any:
        from edl.secrets.providers import secret_providers

        if value is None or isinstance(value, str):
            return value
        if type(value) is int:
            return str(value)
        if not (
            is_reference(value) and len(value) == 1 and all(v and type(v) is str for v in value.values())
        ):
            raise forms.ValidationError("Give the secret as text, or as a reference such as {env: NAME}.")
        try:
            secret_providers[next(iter(value))]
        except NotFound as error:
            raise forms.ValidationError(str(error)) from None
        return value

    def store(self, given: Any, previous: Any, *, trusted: bool, redirected_by: str = "") -> Any:
        """Return what to store for a cleaned value. `redirected_by` names a changed address, if any."""
        if given != KEPT and not is_reference(given):
            return seal(given, previous)
        kept = bool(previous) and given in (KEPT, previous)
        if trusted:
            return previous if kept else given
        if given == KEPT and not kept:
            raise Refused("No secret is stored that could be kept. Enter it.")
        if not kept:
            raise Refused(
                "Only a superuser or the command line may set a reference. Enter the secret itself."
            )
        if redirected_by:
            raise Refused(f"A stored secret does not follow a change of {redirected_by}. Enter it again.")
        return previous
