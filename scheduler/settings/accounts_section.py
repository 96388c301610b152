"""The `settings` section: one entry for each client and organization."""

from typing import Any

from edl.config import Context, Entry, Section
from edl.models.tenants import DEFAULT
from edl.registry import register
from scheduler.models import AccountSettings
from scheduler.settings import accounts

_FIELDS = {
    "account-mapping": "external_account",
    "general": "general",
    "log-level": "log_level",
    "custom": "custom",
}


@register("settings")
class Settings(Section):
    after = ("organizations", "connector-name", "configuration", "job-scheduler")

    def identity(self, entry: Entry) -> tuple[str, ...]:
        """An entry names its owner as any other does, or else in its account mapping."""
        mapping = entry.get("account-mapping")
        fluent = mapping.get("fluent") if isinstance(mapping, Entry) else None
        fluent = fluent if isinstance(fluent, Entry) else Entry()
        return (
            entry.text("client", fluent.text("accountId", DEFAULT)),
            entry.text("organization", fluent.text("retailerId", DEFAULT)),
        )

    def apply(self, entries: list[Entry], context: Context) -> None:
        rows = [self._read(entry, context) for entry in entries]
        # So that two organizations can exchange their external accounts in one file.
        moving = [row.pk for row, changed in rows if "account-mapping" in changed]
        AccountSettings.objects.filter(pk__in=moving).update(external_id=None)
        for entry, (row, changed) in zip(entries, rows, strict=True):
            if changed:
                with entry.blame():
                    accounts.store(row)
                context.report("Updated", entry.title, ", ".join(changed))

    def _read(self, entry: Entry, context: Context) -> tuple[AccountSettings, list[str]]:
        client, key = self.identity(entry)
        entry.title = f"settings of {client}/{key}"
        entry.allow(["client", "organization", *_FIELDS])
        organization = context.organization(entry.but("client", client).but("organization", key))
        row, changed = accounts.settings_of(organization), []
        for name, field in _FIELDS.items():
            value = entry.get(name)
            with entry.blame(name):
                if value is None:
                    value = "" if name == "log-level" else {}
                elif name == "account-mapping":
                    value = accounts.read_account_mapping(value, organization)
                elif name == "log-level":
                    value = accounts.read_log_level(value)
                elif not isinstance(value, dict):
                    raise entry.fault("Give a mapping of names to values.", name)
            if value != getattr(row, field):
                setattr(row, field, value)
                changed.append(name)
        return row, changed

    def dump(self, context: Context) -> list[dict[str, Any]]:
        entries = []
        for row in AccountSettings.objects.select_related("organization__client"):
            values = {name: getattr(row, field) for name, field in _FIELDS.items() if getattr(row, field)}
            if row.external_account:
                values["account-mapping"] = accounts.account_mapping(row)
            if values:
                entries.append(context.owner_keys(row.organization.client, row.organization) | values)
        return entries
