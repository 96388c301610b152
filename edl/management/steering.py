"""What the commands that start or steer a Request share."""

import json
import sys
from argparse import ArgumentParser
from typing import Any

from edl.documents import request_document
from edl.engine.rehearsals import can_apply
from edl.errors import NotFound
from edl.management import base
from edl.management.command_lines import command_line
from edl.management.following import follow, printable, report, response_of
from edl.management.reports import hold_lines, rehearsal_lines
from edl.models import Request
from edl.states import Status


class RequestCommand(base.Command):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("request", type=int, metavar="REQUEST", help="the Request's number")
        parser.add_argument("--json", action="store_true", help="print the Request as JSON")
        base.add_owner_arguments(parser)

    def find(self, number: int, options: dict[str, Any]) -> Request:
        if request := Request.objects.filter(organization=base.owner_of(options), pk=number).first():
            return request
        raise NotFound(f"There is no Request {number}.")

    def see_through(self, request: Request, options: dict[str, Any]) -> Request:
        """Work on the Request until it ends, and print how it went."""
        request = follow(request, self.stderr)
        self.show(request, options)
        report(request, self.stderr)
        if request.held:
            for line in hold_lines(request):
                self.stderr.write(printable(line))
            self.stderr.write(f"To process it anyway: {command_line('release', request)}")
            self.stderr.write(f"To give it up: {command_line('discard', request)}")
        elif can_apply(request):
            self.stderr.write(f"To apply it: {command_line('apply-dry-run', request)}")
        return request

    def show(self, request: Request, options: dict[str, Any]) -> None:
        if options["json"]:
            self.stdout.write(json.dumps(self.document(request)))
            return
        self.stdout.write(response_of(request))
        for line in rehearsal_lines(request) if request.dry_run else ():
            self.stdout.write(printable(line))

    def document(self, request: Request) -> dict[str, Any]:
        return request_document(request)

    def exit_unless_success(self, *requests: Request) -> None:
        for request in (failed := [request for request in requests if request.status != Status.SUCCESS]):
            self.stderr.write(f"The status of {request} is {request.get_status_display()}.")
        if failed:
            sys.exit(1)
