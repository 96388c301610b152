"""Shorthands for tests of connectors."""

from connectors import descriptors
from connectors.lifecycle import create_connector
from connectors.previews import preview
from edl.models import Organization, Request
from edl.states import UNFINISHED
from tests.loading import finish


def pipe(kind, /, branch=None, label=None, **properties):
    listed = [{"name": name, "value": value} for name, value in properties.items()]
    extra = {name: value for name, value in (("branch", branch), ("label", label)) if value}
    return {"name": kind, **extra, "properties": listed}


def make_connector(*pipes, key="feed", sizes=None, **more):
    """`sizes` sets Record Size and Commit Items."""
    connector = create_connector(Organization.objects.named(), {"id": key, "pipes": list(pipes), **more})
    if sizes:
        connector.process.record_size, connector.process.commit_items = sizes
        connector.process.save()
    return connector


def tried(items, *pipes, **more):
    """What the pipes make of these items: those at the end of the main line, and the rejects' messages."""
    organization = Organization.objects.named()
    result = preview(
        descriptors.check({"id": "try", "pipes": list(pipes), **more}, organization), organization, items
    )
    return result.batch.items(), [reject["message"] for reject in result.rejects]


def settle():
    """Work on every Request, and on those that follow from it, until none is left."""
    while request := Request.objects.filter(status__in=UNFINISHED).order_by("pk").first():
        finish(request)
