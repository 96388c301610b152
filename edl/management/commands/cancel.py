from typing import Any

from edl.engine.steering import cancel_request
from edl.management.command_lines import command_line
from edl.management.steering import RequestCommand


class Command(RequestCommand):
    help = "Stops a Request that is queued, running or in Error. What it has applied stays."

    def handle(self, *args: Any, **options: Any) -> None:
        request = cancel_request(self.find(options["request"], options))
        self.show(request, options)
        applied = request.read - request.skipped
        if applied and not request.dry_run:
            self.stderr.write(f"What it had applied stays: {applied:,} of its {request.read:,} items.")
            if request.pinned.get("datasets"):
                self.stderr.write(f"To take that back: {command_line('undo', request)}")
