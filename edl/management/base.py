"""What Loadbay's own commands share."""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError, OperationalError, connection

from edl.errors import LoadbayError
from edl.logs import log_for_a_person
from edl.management import interruptions
from edl.management.migrating import migrate_if_needed
from edl.models import Organization


class Error(CommandError):
    """Django prints the name of this class before the message."""


class Command(BaseCommand):
    """Works on a new, empty database, and reports a failure as one plain message."""

    requires_system_checks: list[str] = []
    #: True for a server, whose standard error is a log.
    logs_tracebacks = False
    #: How many seconds it waits for PostgreSQL to come up. A server may well start before it.
    patience = 0

    def run_from_argv(self, argv: list[str]) -> None:
        if not self.logs_tracebacks and "--traceback" not in argv:
            log_for_a_person()
        self.stderr.style_func = None  # Not every message is an error.
        with interruptions.explained(self.stderr):
            super().run_from_argv(argv)

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            self.patiently(migrate_if_needed)
            return super().execute(*args, **options)
        except LoadbayError as error:
            raise Error(error) from error
        except DatabaseError as error:
            raise Error(f"The database failed: {error}") from error

    def patiently(self, step: Callable[[], None]) -> None:
        """Take a step of the start that can be repeated."""
        deadline, said = time.monotonic() + self.patience, False
        while connection.vendor == "postgresql" and time.monotonic() < deadline:
            try:
                return step()
            except OperationalError as error:
                if not said:
                    self.stderr.write(f"Waiting up to {self.patience} seconds for the database: {error}")
                said = True
                connection.close()
                time.sleep(0.5)
        return step()


def add_owner_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--client", help='the client\'s key; "default" if left out')
    parser.add_argument("--organization", help='the organization\'s key; "default" if left out')


def owner_of(options: dict[str, Any]) -> Organization:
    return Organization.objects.named(options["client"], options["organization"])
