import pytest

from connectors import descriptors
from connectors.api.shapes import DescriptorPipe
from edl.models import Organization


@pytest.mark.parametrize("given", [{"scope": ""}, {"scope": None, "value": None}, {"scope": [], "value": 1}])
def test_a_property_that_is_kept_as_given_fits_the_apis_schema(db, given):
    pipes = [{"name": "Keep", "properties": [{"name": "pipe.note", **given}]}]
    (kept,) = descriptors.check({"id": "feed", "pipes": pipes}, Organization.objects.named())["pipes"]
    assert kept["properties"] == pipes[0]["properties"]
    assert DescriptorPipe(data=kept).is_valid(raise_exception=True)
