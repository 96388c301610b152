"""Calling the REST API in this process."""

from django.test import Client as Http

from edl.models import ApiKey, Client, Organization


def make_organization(key, client="default"):
    Organization.objects.named()
    return Organization.objects.create(client=Client.objects.get_or_create(key=client)[0], key=key)


def new_token(organization=None, **fields):
    """A key of the default organization, unless another, or a whole `client`, is given."""
    if "client" not in fields:
        organization = organization or Organization.objects.named()
        fields["client"] = organization.client
    return ApiKey(**{"name": "test", "organization": organization, **fields}).issue()


class Api(Http):
    """Takes addresses below /api/v1/, and sends a body as JSON unless told otherwise."""

    def __init__(self, organization=None, *, token=None, **fields):
        self.token = new_token(organization, **fields) if token is None else token
        super().__init__(headers={"Authorization": f"Token {self.token}"} if self.token else {})

    def generic(self, method, path, *args, **options):
        return super().generic(
            method, path if path.startswith(("/", "http:")) else f"/api/v1/{path}", *args, **options
        )

    def post(self, path, data="", content_type="application/json", **options):
        return super().post(path, data, content_type, **options)
