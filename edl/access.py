"""Who may see what. Every window, menu and download is confined through `visible`."""

from typing import Any, TypeVar

from django.contrib.auth import get_user_model
from django.db.models import ForeignKey, Model, Q, QuerySet

from edl.models import Client, Configuration, Membership, Organization, Process

M = TypeVar("M", bound=Model)

SUBMIT = "edl.add_request"
STEER = "edl.change_request"


def clients_of(user: Any) -> QuerySet[Client]:
    """The clients of which the user may see everything."""
    if user.is_active and user.is_superuser:
        return Client.objects.all()
    return Client.objects.filter(pk__in=_memberships(user).filter(organization=None).values("client"))


def organizations_of(user: Any) -> QuerySet[Organization]:
    if user.is_active and user.is_superuser:
        return Organization.objects.all()
    own = _memberships(user).exclude(organization=None).values("organization")
    return Organization.objects.filter(Q(pk__in=own) | Q(client__in=clients_of(user)))


def visible(rows: QuerySet[M], user: Any) -> QuerySet[M]:
    """The rows that the user may see. Those of a model with no way to an owner are for superusers alone.

    The owner is the model's `organization`, else its `client`, else that of its first required foreign key.
    A model can name another foreign key as `owned_through`.
    """
    if user.is_active and user.is_superuser:
        return rows
    condition = _condition(rows.model, user)
    return rows.none() if condition is None else rows.filter(condition)


def _memberships(user: Any) -> QuerySet[Membership]:
    return Membership.objects.filter(user=user.pk) if user.is_active else Membership.objects.none()


def _ids(rows: QuerySet) -> list[int]:
    # With the ids themselves, and not a subquery, the planner knows how many rows a tenant has.
    return list(rows.order_by().values_list("pk", flat=True))


def _condition(model: type[Model], user: Any, path: str = "") -> Q | None:
    def among(name: str, values: Any) -> Q:
        return Q(**{f"{path}{name}__in": values})

    if model is Organization:
        return among("id", _ids(organizations_of(user)))
    if model is Client:
        return among("id", _memberships(user).values("client"))
    if model is Process:
        configured = Configuration.objects.filter(client__in=_memberships(user).values("client"))
        by_hand = Q(**{f"{path}client": None}) & among("id", configured.values("process"))
        return by_hand | among("organization", organizations_of(user))
    if model is get_user_model():
        return among("id", visible(Membership.objects.all(), user).values("user"))
    links: dict[str, Any] = {
        field.name: field for field in model._meta.fields if isinstance(field, ForeignKey)
    }
    if through := getattr(model, "owned_through", ""):
        return _condition(links[through].related_model, user, f"{path}{through}__")
    if "organization" in links:
        condition = among("organization", _ids(organizations_of(user)))
        if links["organization"].null and "client" in links:
            condition |= among("client", clients_of(user))
        return condition
    if "client" in links:
        return among("client", clients_of(user))
    for name, link in links.items():
        if not link.null and link.related_model is not model:
            return _condition(link.related_model, user, f"{path}{name}__")
    return None
