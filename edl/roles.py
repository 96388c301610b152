"""The viewer, operator and administrator groups. Their permissions follow from the models."""

from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model

from edl.models import Owned
from edl.models.work import Work

VIEWER, OPERATOR, ADMINISTRATOR = ROLES = ("Viewer", "Operator", "Administrator")
#: Other apps' models know no tenants, so no role gets them unless they are `Owned`.
OWN_APPS = ("edl", "datasources", "connectors", "scheduler")


def lowest_role(model: type[Model], action: str) -> str | None:
    """The first role that may do this. A model may set `administrators_only` or `operators_may`."""
    if model is get_user_model():
        return ADMINISTRATOR
    if model._meta.app_label not in OWN_APPS and not issubclass(model, Owned):
        return None
    if getattr(model, "administrators_only", False):
        return ADMINISTRATOR
    if action == "view":
        return VIEWER
    steering = getattr(model, "operators_may", ("add", "change") if issubclass(model, Work) else ())
    return OPERATOR if action in steering or action not in ("add", "change", "delete") else ADMINISTRATOR


def update_groups(using: str = DEFAULT_DB_ALIAS, **signal: Any) -> None:
    """Runs after every `migrate`."""
    try:
        signal.get("apps", apps).get_model("auth", "Group")
    except LookupError:
        return
    # Apps later in the list have not yet heard the signal that makes their permissions.
    for app in apps.get_app_configs():
        create_permissions(app, verbosity=0, using=using, apps=signal.get("apps", apps))
    granted: dict[str, list[Permission]] = {role: [] for role in ROLES}
    for permission in Permission.objects.using(using).select_related("content_type"):
        if model := permission.content_type.model_class():
            role = lowest_role(model, permission.codename.removesuffix(f"_{model._meta.model_name}"))
            for holder in ROLES[ROLES.index(role) :] if role else ():
                granted[holder].append(permission)
    for role, permissions in granted.items():
        Group.objects.using(using).get_or_create(name=role)[0].permissions.set(permissions)
