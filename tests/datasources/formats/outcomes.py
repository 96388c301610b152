"""What reading a file comes to, for the tests of XML, BMEcat, xlsx and commercetools."""

from dataclasses import dataclass

import pytest

from edl.data.formats import read_input
from edl.data.types import Input, Reading
from edl.errors import BadInput


@dataclass
class Outcome:
    items: list
    #: The sentence that rejects an item, by its position.
    problems: dict
    reading: Reading


def read(path, format="", *, key=(), size=10_000, **options):
    outcome = Outcome([], {}, Reading(size=size, key_fields=tuple(key)))
    for batch in read_input(Input(path), outcome.reading, format, options):
        assert len(batch) <= size
        outcome.items += batch.items()
        outcome.problems |= {
            at: text for at, text in zip(batch.positions, batch.problems, strict=True) if text
        }
    return outcome


def refusal(path, format="", **options):
    with pytest.raises(BadInput) as caught:
        read(path, format, **options)
    return str(caught.value)
