from argparse import ArgumentParser
from typing import Any

from datasources.safety.undoing import left_alone, undo
from edl.management.following import printable
from edl.management.steering import RequestCommand
from edl.models import Request


class Command(RequestCommand):
    help = "Takes back what a Request changed. What was supplied or changed since is left alone and listed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--dry-run", action="store_true", help="print what it would do, and do nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        request = self.find(options["request"], options)
        undos = undo(request, dry_run=options["dry_run"], by="loadbay undo", wake=False)
        self.exit_unless_success(*(self.see_through(each, options) for each in undos))

    def show(self, request: Request, options: dict[str, Any]) -> None:
        super().show(request, options)
        if not options["json"] and not request.dry_run:
            for key in left_alone(request):
                self.stdout.write(printable(f"Left alone: {key}"))
            self.stderr.write(f"This undo is {request}, and can be undone too.")

    def document(self, request: Request) -> dict[str, Any]:
        return super().document(request) | {"left_alone": list(left_alone(request))}
