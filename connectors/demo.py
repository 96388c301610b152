"""This app's part of the demo."""

from connectors import demo_connectors
from connectors.outbound import demo as outbound
from edl.models import Organization


def populate(organization: Organization) -> None:
    demo_connectors.populate(organization)
    outbound.populate(organization)
