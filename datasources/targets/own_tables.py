"""What is never loaded, whatever the settings say: Loadbay's own tables, and Django's."""

from django.apps import apps
from django.contrib.auth import get_user_model
from django.db.models import Model

from datasources.models import Dataset
from edl.roles import OWN_APPS


def _own_tables() -> set[str]:
    own = [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label in OWN_APPS
        or model._meta.app_config.name.startswith("django.")
        or get_user_model() in (model, model._meta.auto_created)
    ]
    return {"django_migrations", *(model._meta.db_table for model in own)}


def is_own(table: type[Model] | str) -> bool:
    """By name alone, since another URL may well lead to Loadbay's own database."""
    name = (table if isinstance(table, str) else table._meta.db_table).rpartition(".")[2].lower()
    return name in _own_tables() or Dataset.objects.filter(table=name).exists()
