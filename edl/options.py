"""One form for each extension drives its admin fields and the validation of its YAML and API input."""

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, ClassVar

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS

from edl.errors import Refused
from edl.option_fields import Flag, MappingField, NamesField, as_form_value
from edl.secrets import KEPT, SecretField, SecretUnavailable, reveal
from edl.secrets.stored import conceal

__all__ = ["Flag", "MappingField", "NamesField", "OptionsForm", "SecretField"]

#: JSON has no type for these fields' values, so they are stored as text.
STORED_AS_TEXT = (
    forms.DecimalField,
    forms.DateField,
    forms.DateTimeField,
    forms.TimeField,
    forms.DurationField,
    forms.UUIDField,
)


class InvalidOptions(Refused):
    """Says what is wrong by option, so that a page can put each message beside its field."""

    def __init__(self, errors: Mapping[str, str]) -> None:
        super().__init__(
            " ".join(text if name == NON_FIELD_ERRORS else f"{name}: {text}" for name, text in errors.items())
        )
        self.errors = errors


class OptionsForm(forms.Form):
    """An extension's options. A field's `initial` is the option's default."""

    #: Options that have no say in where the form's secrets are sent. Any other is taken for an address.
    harmless: ClassVar[tuple[str, ...]] = ()
    #: Options that reach the server's own disk or identity. With one set, only a trusted caller changes any.
    privileged: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def check(
        cls,
        given: Mapping[str, Any],
        previous: Mapping[str, Any] | None = None,
        *,
        trusted: bool = False,
        redirected_by: str = "",
    ) -> dict[str, Any]:
        """Validate options as a user wrote them, and return them as they are stored.

        `previous` is what is stored now: a secret given as the placeholder, or empty, keeps its value there.
        Only a `trusted` caller (the command line, a superuser) may set a reference, or change an address
        and keep a secret. `redirected_by` names a changed address that is held outside these options.
        """
        previous = previous or {}
        cleaned = cls._clean(given, previous)
        secrets = {name: field for name, field in cls._secret_fields().items() if cleaned.get(name)}
        stored = {
            name: str(value) if value is not None and isinstance(field, STORED_AS_TEXT) else value
            for name, value in cleaned.items()
            if not isinstance(field := cls.base_fields[name], SecretField)
        }
        if not trusted:
            cls._refuse_privileged(stored, previous)
        if secrets:
            redirected_by = redirected_by or cls._changed_address({**cleaned, **stored}, previous)
        for name, secret in secrets.items():
            try:
                stored[name] = secret.store(
                    cleaned[name], previous.get(name), trusted=trusted, redirected_by=redirected_by
                )
            except Refused as error:
                raise InvalidOptions({name: str(error)}) from None
        return json.loads(json.dumps(stored))

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Return every option, ready for use: the stored value, or else the default. Secrets are revealed."""
        options = cls._with_defaults(stored)
        for name, field in cls.base_fields.items():
            if isinstance(field, SecretField):
                try:
                    options[name] = reveal(options[name])
                except SecretUnavailable as error:
                    raise SecretUnavailable(f"{name}: {error}") from None
            elif isinstance(field, STORED_AS_TEXT):
                options[name] = field.to_python(options[name])
        return options

    @classmethod
    def dump(cls, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Return the stored options for YAML, the API or a page: a secret is a reference or a placeholder."""
        return {
            name: conceal(stored[name]) if isinstance(field, SecretField) else stored[name]
            for name, field in cls.base_fields.items()
            if name in stored
        }

    @classmethod
    def missing_secrets(cls, stored: Mapping[str, Any]) -> list[str]:
        """Name the secrets that arrived as placeholders, and have yet to be entered."""
        return [name for name in cls._secret_fields() if stored.get(name) == KEPT]

    @classmethod
    def _secret_fields(cls) -> dict[str, SecretField]:
        return {name: field for name, field in cls.base_fields.items() if isinstance(field, SecretField)}

    @classmethod
    def _with_defaults(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        def default(field: forms.Field) -> Any:
            return field.initial() if callable(field.initial) else deepcopy(field.initial)

        return {
            name: default(field) if options.get(name) is None else options[name]
            for name, field in cls.base_fields.items()
        }

    @classmethod
    def _clean(cls, given: Mapping[str, Any], previous: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise Refused("The options must be a mapping of names to values.")
        if unknown := [name for name in given if name not in cls.base_fields]:
            known = ", ".join(cls.base_fields) or "none"
            raise Refused(f'There is no option "{unknown[0]}". The options are: {known}.')
        data = {
            name: as_form_value(name, cls.base_fields[name], value)
            for name, value in cls._with_defaults(given).items()
        }
        data |= {name: KEPT for name in cls._secret_fields() if data[name] == "" and previous.get(name)}
        form = cls(data)
        for field in form.fields.values():
            if isinstance(field, forms.BooleanField):
                field.required = False  # To Django, a required box is one that must be ticked.
        if not form.is_valid():
            raise InvalidOptions({name: str(errors[0]) for name, errors in form.errors.items()})
        return {name: form.cleaned_data[name] for name, value in given.items() if value is not None}

    @classmethod
    def _refuse_privileged(cls, options: Mapping[str, Any], previous: Mapping[str, Any]) -> None:
        new, old = cls._with_defaults(options), cls._with_defaults(previous)
        plain = new.keys() - cls._secret_fields().keys()
        for name in cls.privileged:
            if new[name] and any((new[other] or None) != (old[other] or None) for other in plain):
                cause = "This reaches into the server itself, so only a superuser may set it up or change it."
                raise InvalidOptions({name: cause})

    @classmethod
    def _changed_address(cls, options: Mapping[str, Any], previous: Mapping[str, Any]) -> str:
        harmless = {name for form in cls.__mro__ for name in getattr(form, "harmless", ())}
        new, old = cls._with_defaults(options), cls._with_defaults(previous)
        for name, field in cls.base_fields.items():
            if isinstance(field, SecretField) and (not field.address or new[name] == KEPT):
                continue
            if name not in harmless and (new[name] or None) != (old[name] or None):
                return f'"{name}"'
        return ""
