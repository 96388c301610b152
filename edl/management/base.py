"""What Loadbay's own commands share."""

from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from edl.errors import LoadbayError
from edl.management.migrating import migrate_if_needed
from edl.models import Organization


class Command(BaseCommand):
    """Works on a new, empty database, and reports a failure as one plain message."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            migrate_if_needed()
            return super().execute(*args, **options)
        except LoadbayError as error:
            raise CommandError(error) from error
        except DatabaseError as error:
            raise CommandError(f"The database failed: {error}") from error


def add_owner_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--client", help='the client\'s key; "default" if left out')
    parser.add_argument("--organization", help='the organization\'s key; "default" if left out')


def owner_of(options: dict[str, Any]) -> Organization:
    return Organization.objects.named(options["client"], options["organization"])
