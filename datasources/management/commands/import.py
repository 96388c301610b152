"""`loadbay import`: imports a source, and works on its Requests until they end."""

import json
from argparse import ArgumentParser
from datetime import datetime
from typing import Any

from django.core.management.base import CommandError
from django.utils import timezone

from datasources.models import Source
from datasources.sources.documents import import_document
from datasources.sources.importing import finish_import, start_import
from edl.management import base
from edl.management.following import follow, report, response_of
from edl.states import Status


class Command(base.Command):
    help = "Imports what is new in a source, and waits for the result."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="SOURCE", help="the source's search key")
        parser.add_argument(
            "--force", action="store_true", help="take the latest file again, or a push that is not complete"
        )
        parser.add_argument(
            "--since", type=time, metavar="TIME", help="only what changed from then, in ISO 8601"
        )
        parser.add_argument("--until", type=time, metavar="TIME", help="only what changed before then")
        parser.add_argument("--json", action="store_true", help="print the import as JSON")
        base.add_owner_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        source = Source.objects.named(options["source"], base.owner_of(options))
        arguments = {name: options[name] for name in ("force", "since", "until")}
        run = start_import(source, submitted_by="loadbay import", **arguments)
        requests = finish_import(run.requests.all(), lambda request: follow(request, self.stderr))
        if options["json"]:
            self.stdout.write(json.dumps(import_document(run)))
        else:
            lines = [f"{request}: {response_of(request)}" for request in requests]
            self.stdout.write("\n".join(lines) or run.note)
        for request in requests:
            report(request, self.stderr)
        if failed := [request for request in requests if request.status != Status.SUCCESS]:
            raise CommandError(f"{failed[0]} is in {failed[0].get_status_display()}.")


def time(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else timezone.make_aware(moment)
