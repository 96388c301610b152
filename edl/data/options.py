"""The reading options that every type of data has, and those that every text format adds."""

import codecs
from zoneinfo import ZoneInfo

from django import forms

from edl.options import OptionsForm


class ReadingOptions(OptionsForm):
    """No reader applies these: it gets its file unpacked, and leaves cells as they were typed."""

    decimal_mark = forms.ChoiceField(
        required=False,
        initial="",
        choices=[("", "Automatic"), (".", "Point: 1,234.56"), (",", "Comma: 1.234,56")],
        help_text="The mark before a number's fraction. Unless set, each column's values decide.",
    )
    date_order = forms.ChoiceField(
        required=False,
        initial="",
        choices=[("", "Automatic"), ("dmy", "Day first"), ("mdy", "Month first"), ("ymd", "Year first")],
        help_text="How to read a date such as 03/04/2026. Unless set, each column's values decide.",
    )
    time_zone = forms.CharField(
        required=False,
        initial="",
        help_text="The zone of times that state none, such as Europe/Berlin. Unless set, the server's.",
    )
    member = forms.CharField(
        label="File in a zip",
        required=False,
        initial="",
        help_text="Which of a zip's files is read, such as prices-*.csv. A * stands for any text. Needed"
        " only if the zip holds several data files.",
    )

    def clean_time_zone(self) -> str:
        if name := self.cleaned_data["time_zone"]:
            try:
                ZoneInfo(name)
            except (KeyError, ValueError, OSError):
                raise forms.ValidationError(
                    f'"{name}" is not a time zone. Use a name such as Europe/Berlin.'
                ) from None
        return name


class TextOptions(ReadingOptions):
    charset = forms.CharField(
        label="Character set",
        required=False,
        initial="",
        help_text="The character set, such as utf-8 or windows-1252. Unless set, it is detected.",
    )

    def clean_charset(self) -> str:
        if name := self.cleaned_data["charset"]:
            try:
                "a".encode(name)  # Refuses the codecs that are no character sets, such as zip.
                codecs.getincrementaldecoder(name)
            except (LookupError, ValueError):
                raise forms.ValidationError(
                    f'"{name}" is not a character set. Use a name such as utf-8 or windows-1252.'
                ) from None
        return name
