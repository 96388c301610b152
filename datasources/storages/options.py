"""The options that several types of storage share."""

import re
import ssl
from ipaddress import ip_address
from typing import ClassVar

from django import forms

from datasources.storages.files import clean_path
from edl.errors import Refused
from edl.options import OptionsForm, SecretField


def validate_path(value: str) -> None:
    try:
        clean_path(value)
    except Refused as error:
        raise forms.ValidationError(str(error)) from None


def validate_host(value: str) -> None:
    try:
        ip_address(value)
    except ValueError:
        if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?", value):
            raise forms.ValidationError("Give only the name or address, such as files.example.com.") from None


def validate_certificate(value: str) -> None:
    try:
        ssl.create_default_context(cadata=value)
    except (ssl.SSLError, TypeError, ValueError):
        raise forms.ValidationError("Paste the text that starts with -----BEGIN CERTIFICATE-----.") from None


def certificate_field() -> forms.Field:
    return forms.CharField(
        label="CA certificate",
        required=False,
        widget=forms.Textarea,
        validators=[validate_certificate],
        help_text="A private authority's certificate as PEM text, trusted in place of the public ones.",
    )


def prefix_field() -> forms.Field:
    return forms.CharField(
        required=False, validators=[validate_path], help_text="The prefix that all paths start from."
    )


def port_field(default: int) -> forms.Field:
    return forms.IntegerField(
        initial=default, min_value=1, max_value=65535, required=False, help_text=f"Usually {default}."
    )


def timeout_field() -> forms.Field:
    return forms.FloatField(
        initial=30, min_value=0.1, max_value=600, required=False, help_text="Seconds to wait for an answer."
    )


class LoginOptions(OptionsForm):
    """An account on a file server."""

    harmless: ClassVar[tuple[str, ...]] = ("root", "timeout")

    host = forms.CharField(validators=[validate_host], help_text="Such as files.example.com.")
    port = port_field(21)
    user = forms.CharField(help_text="The account's name.")
    password = SecretField(required=False, help_text="The account's password.")
    root = forms.CharField(
        required=False,
        validators=[validate_path],
        help_text="The folder that all paths start from. Empty means the one in which the account starts.",
    )
    timeout = timeout_field()
