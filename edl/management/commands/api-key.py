from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.utils import timezone

from edl.errors import NotFound, Refused
from edl.management import base
from edl.models import ApiKey, Client
from edl.models.api_keys import Scope, every_scope

_MOST_DAYS = 36_500


class Command(base.Command):
    help = "Prints a new API key, alone and once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="who or what uses the key")
        base.add_owner_arguments(parser)
        parser.add_argument("--whole-client", action="store_true", help="reach every organization of it")
        parser.add_argument(
            "--scope", action="append", choices=Scope.values, help="allow only this; may be repeated"
        )
        for kind in ("process", "dataset", "source"):
            parser.add_argument(
                f"--{kind}", action="append", metavar="KEY", help=f"reach only this {kind}; may be repeated"
            )
        parser.add_argument("--expires-in", type=int, metavar="DAYS", help="never, if left out")
        parser.add_argument("--revoke", action="store_true", help="revoke the keys of this name instead")

    def handle(self, name: str, **options: Any) -> None:
        if not name.strip() or len(name) > 120 or not name.isprintable():
            raise Refused("A key's name is 1 to 120 printable characters.")
        key = ApiKey(name=name, **self._owner(options))
        if options["revoke"]:
            return self._revoke(key)
        key.scopes = list(dict.fromkeys(options["scope"] or every_scope()))
        key.processes, key.datasets, key.sources = (
            options[kind] or [] for kind in ("process", "dataset", "source")
        )
        if (days := options["expires_in"]) is not None:
            if not 0 < days <= _MOST_DAYS:
                raise Refused(f"--expires-in takes from 1 to {_MOST_DAYS:,} days.")
            key.expires_at = timezone.now() + timedelta(days=days)
        self.stdout.write(key.issue())

    def _owner(self, options: dict[str, Any]) -> dict[str, Any]:
        if not options["whole_client"]:
            organization = base.owner_of(options)
            return {"client": organization.client, "organization": organization}
        if options["organization"]:
            raise Refused("Give either --organization or --whole-client.")
        return {
            "client": Client.objects.filter(key=options["client"]).first() or base.owner_of(options).client
        }

    def _revoke(self, like: ApiKey) -> None:
        keys = ApiKey.objects.filter(
            name=like.name, client=like.client, organization=like.organization, revoked_at=None
        )
        if not keys:
            raise NotFound(f'{like.organization or like.client} has no key "{like.name}" to revoke.')
        for key in keys:
            key.revoke()
            self.stderr.write(f"Revoked the key that starts with {key.start}.")
