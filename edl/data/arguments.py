"""The command-line flags that say how to read a file, made from the formats' options."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Mapping
from typing import Any

from django import forms

from edl.data.formats import check_options, options_form
from edl.data.types import data_types

# Keeps the flags' values apart from those of the command that has them.
_PREFIX = "reading_"


def add_format_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how the file is read")
    group.add_argument(
        "--format",
        choices=[key for key, _ in data_types.choices()],
        help="The type of data. Unless set, the file's name or content gives it.",
    )
    for name, field in options_form().base_fields.items():
        how: dict[str, Any] = {"metavar": name.upper()}
        if isinstance(field, forms.BooleanField):
            how = {"action": BooleanOptionalAction}
        elif isinstance(field, forms.ChoiceField):
            how = {"metavar": "|".join(str(key) for key, _ in field.widget.choices if key)}
        text = str(field.help_text).replace("%", "%%")
        group.add_argument(f"--{name.replace('_', '-')}", dest=_PREFIX + name, help=text, **how)


def format_arguments(options: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the format and the reading options that were given. Raises Refused for a wrong one."""
    format = options.get("format") or ""
    given = {
        name.removeprefix(_PREFIX): value
        for name, value in options.items()
        if name.startswith(_PREFIX) and value is not None
    }
    return format, check_options(format, given)
