"""A route gives a name to a handler and its build-time props."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import F, Q

from edl.errors import NotFound
from edl.models import Client, Organization
from edl.models.keys import validate_key


def validate_props(props: Any) -> None:
    if not isinstance(props, dict):
        raise ValidationError("Give a mapping of names to values.")


def as_mapping(value: Any, field: str) -> dict[str, Any]:
    """Django validates no empty value, and an emptied box in a page gives None."""
    if value == []:
        raise ValidationError({field: "Give a mapping of names to values."})
    return {} if value in (None, "") else value


class RouteManager(models.Manager["Route"]):
    def named(self, name: str, organization: Organization) -> "Route":
        """Find the client's own route of this name, or else the one for every client."""
        usable = self.filter(Q(client=None) | Q(client=organization.client_id), key=name)
        if route := usable.order_by(F("client").asc(nulls_last=True)).first():
            return route
        raise NotFound(f'There is no route "{name}".')


class Route(models.Model):
    client = models.ForeignKey(
        Client,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Leave empty for a route that serves every client.",
    )
    key = models.CharField(
        "name", max_length=120, validators=[validate_key], help_text="What messages and jobs call the route."
    )
    handler = models.CharField(max_length=120, help_text="The code that runs.")
    props = models.JSONField(
        default=dict, blank=True, validators=[validate_props], help_text="Settings that the handler is given."
    )

    objects = RouteManager()

    class Meta:
        ordering = ["key"]
        constraints = [
            models.UniqueConstraint(
                fields=["key"],
                condition=Q(client=None),
                name="route_name_unique",
                violation_error_message="Another route has this name.",
            ),
            models.UniqueConstraint(fields=["client", "key"], name="route_name_unique_in_client"),
        ]

    def __str__(self) -> str:
        return self.key

    def clean(self) -> None:
        self.props = as_mapping(self.props, "props")
