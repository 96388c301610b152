"""Making, changing and steering connectors."""

from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response

from connectors import lifecycle
from connectors.api import shapes
from connectors.descriptors import descriptor_document
from connectors.models import Connector
from edl.api.base import ApiError, ApiView, Call
from edl.api.paging import PageQuery, page_of_rows
from edl.api.shapes import NoQuery, page_shape
from edl.errors import NotFound, Refused


class ConnectorsView(ApiView):
    @property
    def connectors(self) -> QuerySet[Connector]:
        return self.caller.owned(Connector.objects.select_related("revision"))


class ConnectorView(ConnectorsView):
    """A connector's id is the key of its Process, so a key that is limited to that Process reaches it."""

    names = "Process"

    def find(self, key: str) -> Connector:
        if connector := self.connectors.filter(key=key).first():
            return connector
        raise NotFound(f'There is no connector "{key}".')

    def changeable(self, key: str) -> Connector:
        """Pipes can read and load any dataset, which would take a limited key past its limits."""
        if self.caller.key.limits:
            raise ApiError(403, "A key that is limited to named Processes may not change a connector.")
        self.parameters(NoQuery)
        return self.find(key)


class Connectors(ConnectorsView):
    @extend_schema("connectors_list", responses=shapes.Descriptor(many=True))
    def get(self, call: Call) -> Response:
        """List the descriptors of all connectors."""
        self.parameters(NoQuery)
        return Response(list(map(descriptor_document, self.connectors)))

    @extend_schema(request=shapes.Descriptor, responses={201: shapes.Descriptor})
    def post(self, call: Call) -> Response:
        """Create a connector, which is enabled."""
        self.parameters(NoQuery)
        try:
            connector = lifecycle.create_connector(self.caller.organization, call.data, by=self.caller.name)
        except lifecycle.AlreadyExists as error:
            raise ApiError(409, str(error)) from None
        location = reverse("api:connector", args=[connector.key])
        return Response(descriptor_document(connector), status=201, headers={"Location": location})


class UpgradeAll(ConnectorsView):
    @extend_schema("connectors_upgrade_all", request=None, responses=shapes.Descriptor(many=True))
    def post(self, call: Call) -> Response:
        """Rebuild every connector on the newest version of each pipe: all of them, or none."""
        self.parameters(NoQuery)
        if call.data != {}:
            raise Refused("This call takes no body. Send a descriptor to /connectors/{id}/upgrade.")
        upgraded = lifecycle.upgrade_connectors(self.connectors, by=self.caller.name)
        return Response(list(map(descriptor_document, upgraded)))


class OneConnector(ConnectorView):
    refusal_status = 409

    @extend_schema(responses=shapes.Descriptor)
    def get(self, call: Call, key: str) -> Response:
        """Read a connector's descriptor."""
        return Response(descriptor_document(self.find(key)))

    @extend_schema(responses={204: None})
    def delete(self, call: Call, key: str) -> Response:
        """Cancel a connector's work and delete it. Its Requests stay."""
        lifecycle.delete_connector(self.changeable(key))
        return Response(status=204)


class Enable(ConnectorView):
    @extend_schema(request=None, responses=shapes.Descriptor)
    def post(self, call: Call, key: str) -> Response:
        """Start a connector. It goes on with what it has kept."""
        return Response(descriptor_document(lifecycle.enable_connector(self.changeable(key))))


class Disable(ConnectorView):
    @extend_schema(request=None, responses=shapes.Descriptor)
    def post(self, call: Call, key: str) -> Response:
        """Stop a connector. It keeps what arrives."""
        return Response(descriptor_document(lifecycle.disable_connector(self.changeable(key))))


class Cancel(ConnectorView):
    @extend_schema(request=None, responses=shapes.Cancelled)
    def post(self, call: Call, key: str) -> Response:
        """Void a connector's running and queued work, and stop it."""
        voided = lifecycle.cancel_connector(connector := self.changeable(key))
        return Response(descriptor_document(connector) | {"cancelled": [request.pk for request in voided]})


class Upgrade(ConnectorView):
    @extend_schema(request=shapes.Descriptor, responses=shapes.Descriptor)
    def post(self, call: Call, key: str) -> Response:
        """Store the body, or with none the current descriptor, on the newest version of each pipe."""
        connector = self.changeable(key)
        if not isinstance(call.data, dict):
            raise Refused("A descriptor must be an object. Send no body to keep the stored one.")
        return Response(
            descriptor_document(lifecycle.upgrade_connector(connector, call.data, by=self.caller.name))
        )


class Revisions(ConnectorView):
    @extend_schema("connectors_revisions_list", [PageQuery], responses=page_shape(shapes.RevisionSerializer))
    def get(self, call: Call, key: str) -> Response:
        """List a connector's revisions, the newest first."""
        rows, show = (
            self.find(key).revisions.defer("descriptor"),
            shapes.RevisionSerializer().to_representation,
        )
        return page_of_rows(call, rows, self.parameters(PageQuery), show, newest_first=True)


class OneRevision(ConnectorView):
    @extend_schema(responses=shapes.Descriptor)
    def get(self, call: Call, key: str, number: int) -> Response:
        """Read a revision's descriptor."""
        connector = self.find(key)
        return Response(descriptor_document(connector, lifecycle.revision_of(connector, number)))


class Compare(ConnectorView):
    @extend_schema(parameters=[shapes.CompareQuery], responses=shapes.Comparison)
    def get(self, call: Call, key: str, number: int) -> Response:
        """Compare a revision with another."""
        connector = self.find(key)
        other = self.parameters(shapes.CompareQuery).get("to", connector.revision.number)
        return Response({"diff": lifecycle.compare_revisions(connector, number, other)})


class Restore(ConnectorView):
    @extend_schema(request=None, responses=shapes.Descriptor)
    def post(self, call: Call, key: str, number: int) -> Response:
        """Make a new revision that is the same as this one."""
        connector = lifecycle.restore_revision(self.changeable(key), number, by=self.caller.name)
        return Response(descriptor_document(connector))
