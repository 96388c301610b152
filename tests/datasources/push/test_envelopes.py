import tracemalloc

import pytest

from datasources.push.envelopes import read_envelope
from edl.errors import BadInput


def appending(items):
    return b'{"operation": "APPEND", "data": [%b]}' % b",".join(items)


def test_millions_of_tiny_items_are_refused_before_they_are_decoded():
    body = appending([b"{}"] * 5_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(BadInput, match="more than 100,000 items"):
            read_envelope(body)
        assert tracemalloc.get_traced_memory()[1] < 6 * len(body)
    finally:
        tracemalloc.stop()


def test_few_items_with_millions_of_values_are_taken():
    item = b'{"series": [%b]}' % b",".join([b"1"] * 20_000)
    assert len(read_envelope(appending([item] * 100)).items) == 100
