from typing import Any

from edl.engine.rehearsals import apply_dry_run
from edl.management.steering import RequestCommand


class Command(RequestCommand):
    help = "Runs a dry run's stored input in earnest, and waits for the result."

    def handle(self, *args: Any, **options: Any) -> None:
        dry_run = self.find(options["request"], options)
        request = apply_dry_run(dry_run, submitted_by="loadbay apply-dry-run", wake=False)
        self.exit_unless_success(self.see_through(request, options))
