"""An organization's settings, under the keys that are built from `connector-name`."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from django.db import IntegrityError, transaction

from edl.errors import NotFound, Refused
from edl.models import Organization
from scheduler.jobs import documents
from scheduler.models import AccountSettings, Job, Setup
from scheduler.models.accounts import LOG_LEVELS

NOT_MAPPED = "No organization is mapped to this external account."


def settings_of(organization: Organization) -> AccountSettings:
    """The stored settings, or empty ones that are not saved yet."""
    found = AccountSettings.objects.filter(organization=organization).first()
    return found or AccountSettings(organization=organization)


def external_account_of(organization: Organization) -> dict[str, Any]:
    if external := settings_of(organization).external_account:
        return external
    raise NotFound(f'The organization "{organization.key}" has no account mapping.')


def organization_of(external_account: Mapping[str, Any]) -> Organization:
    """Look an organization up by all the parts of its external id."""
    mapped = Organization.objects.filter(
        pk__in=AccountSettings.objects.filter(external_id=external_id(external_account)).values(
            "organization"
        )
    )
    if external_account and (found := mapped.select_related("client").first()):
        return found
    raise NotFound(NOT_MAPPED)


def external_id(external_account: Mapping[str, Any]) -> str | None:
    """The order of the parts does not count, and 123 is "123"."""
    for name, part in external_account.items():
        if type(part) not in (str, int) or part == "":
            raise Refused(f'The part "{name}" of the external account must be a text or a whole number.')
    parts = sorted((name, str(part)) for name, part in external_account.items())
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest() if parts else None


def store(row: AccountSettings) -> None:
    setup = Setup.current()
    for name in row.custom:
        if not re.fullmatch(r"[\w.-]{1,200}", name):
            raise Refused(f'"{name}" is no name for a setting. Use letters, digits, dots and hyphens.')
        if (key := f"{setup.key('base_path_key')}.{name}") in _built_in(setup) or _is_a_jobs(setup, key):
            raise Refused(f'The key "{key}" has a meaning of its own. Choose another name.')
    row.external_id = external_id(row.external_account)
    try:
        with transaction.atomic():
            row.save()
    except IntegrityError:
        raise Refused("This external account is already mapped to another organization.") from None


def account_mapping(row: AccountSettings) -> dict[str, Any]:
    return {"fluent": _fluent(row.organization), "externalAccount": row.external_account}


def _fluent(organization: Organization) -> dict[str, str]:
    return {"accountId": organization.client.key, "retailerId": organization.key}


def read_account_mapping(document: Any, organization: Organization) -> dict[str, Any]:
    """Return the external account in a mapping. Its "fluent" may be left out."""
    if not isinstance(document, dict) or not isinstance(document.get("externalAccount"), dict):
        raise Refused('An account mapping has the form {"externalAccount": {"part": "value"}}.')
    if unknown := document.keys() - {"fluent", "externalAccount"}:
        raise Refused(f'There is no key "{min(unknown)}". The keys are: fluent, externalAccount.')
    own = _fluent(organization)
    given = document.get("fluent", own)
    if not isinstance(given, dict) or {name: str(value) for name, value in given.items()} != own:
        raise Refused(f'"fluent" must name this organization: {json.dumps(own)}.')
    return document["externalAccount"]


def read_log_level(level: Any) -> str:
    name = str(level).upper().replace("WARNING", "WARN")
    if name not in LOG_LEVELS:
        raise Refused(f'"{level}" is not a log level. Choose from: {", ".join(LOG_LEVELS)}.')
    return name


def _built_in(setup: Setup) -> tuple[str, str, str]:
    return setup.key("account_mapping_key"), setup.key("general_key"), setup.key("log_level_key")


def _is_a_jobs(setup: Setup, key: str) -> bool:
    return key.startswith(setup.job_key(""))


def settings_by_key(organization: Organization) -> dict[str, Any]:
    """Every setting that has a value, under its full key."""
    row, setup = settings_of(organization), Setup.current()
    values = (row.external_account and account_mapping(row), row.general, row.log_level)
    own = {f"{setup.key('base_path_key')}.{name}": value for name, value in row.custom.items()}
    jobs = Job.objects.with_execution_start().filter(organization=organization)
    own |= {setup.job_key(job.key): documents.as_document(job) for job in jobs}
    return own | {key: value for key, value in zip(_built_in(setup), values, strict=True) if value}


def set_by_key(organization: Organization, key: str, value: Any) -> None:
    """Replace one setting. None removes it."""
    setup = Setup.current()
    if _is_a_jobs(setup, key):
        job = Job.objects.named(key.removeprefix(setup.job_key("")), organization)
        return documents.change_settings(job, {} if value is None else value, replace=True)
    mapping, general, log_level = _built_in(setup)
    base = f"{setup.key('base_path_key')}."
    with transaction.atomic():
        Organization.objects.select_for_update(no_key=True).get(pk=organization.pk)
        row = settings_of(organization)
        if key == mapping:
            row.external_account = {} if value is None else read_account_mapping(value, organization)
        elif key == general:
            if not isinstance(value, dict | None):
                raise Refused("The general settings are a JSON object.")
            row.general = value or {}
        elif key == log_level:
            row.log_level = "" if value is None else read_log_level(value)
        elif not key.startswith(base):
            raise NotFound(f'There is no setting "{key}". A key of your own starts with "{base}".')
        elif value is None:
            row.custom.pop(key.removeprefix(base), None)
        else:
            row.custom[key.removeprefix(base)] = value
        store(row)
