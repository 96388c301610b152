"""This app's part of the demo."""

from connectors.outbound import demo as outbound
from edl.models import Organization


def populate(organization: Organization) -> None:
    outbound.populate(organization)
