import json
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.management.base import BaseCommand

from edl.logs import log_for_a_person
from edl.management.base import Error


class Command(BaseCommand):
    """Unlike the other commands it does not migrate first: it must answer when the database does not."""

    help = (
        "Checks the database, broker, workers, beat, listeners, storages and disk. Exits with 1 on a fault."
    )
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--timeout", type=float, default=10, metavar="SECONDS", help="10 if left out")
        parser.add_argument("--json", action="store_true", dest="as_json", help="print the findings as JSON")

    def handle(self, *args: Any, timeout: float, as_json: bool, **options: Any) -> None:
        from edl.monitoring import Scope
        from edl.monitoring.health import examine, run_probes
        from edl.monitoring.server_checks import DATABASE
        from edl.wording import counted

        if not 0 < timeout <= 3600:
            raise Error("--timeout is a number of seconds, above 0 and at most 3600.")
        if self._called_from_command_line and not options["traceback"]:  # type: ignore[attr-defined]
            log_for_a_person()
        findings = run_probes([DATABASE], timeout)
        if reachable := findings[0].ok:
            findings = examine(Scope(), remote=True, seconds=timeout)
        if as_json:
            self.stdout.write(json.dumps([asdict(found) | {"ok": found.ok} for found in findings], indent=2))
        for found in () if as_json else findings:
            self.stdout.write(f"{'ok' if found.ok else 'FAULT':<6}{found.subject}: {found.message}")
            if not found.ok:
                self.stdout.write(f"      {found.advice}")
        if not reachable:
            raise Error("The other checks need the database.")
        if faults := sum(not found.ok for found in findings):
            raise Error(f"{counted(faults, 'check')} failed.")
