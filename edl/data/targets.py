"""What a target knows about its keys and fields, beyond their types, that decides how an input is read."""

from collections.abc import Collection, Mapping

import polars as pl

#: What is trimmed from a key: white space, no-break spaces, and the characters that have no width.
PADDING = " \t\r\n\xa0\u2007\u2009\u202f\u3000\u200b\ufeff"


def unpadded(part: pl.Series) -> pl.Series:
    return part.str.strip_chars(PADDING) if part.dtype == pl.String else part


class Target:
    """This one stores nothing that Loadbay can see. A table overrides what it knows."""

    #: For each name that a renamed field has had, its present one.
    former_names: Mapping[str, str] = {}
    #: The number fields whose type nobody declared. They become text where a number would lose something.
    guessed_numbers: Collection[str] = ()
    #: True where the items' keys come from stored records, and so are neither trimmed nor doubted.
    has_exact_keys = False

    def stored_keys(self, given: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
        """The typed key fields as their records have them, or will: trimmed, unless stored with padding."""
        return {field: unpadded(part) for field, part in given.items()}


class ExactKeys(Target):
    has_exact_keys = True

    def stored_keys(self, given: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
        return dict(given)
