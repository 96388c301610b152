"""`loadbay load`: submits a file, and works on its Request until it ends."""

import csv
import os
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from datasources.datasets.plain_loads import plain_load
from edl.data.arguments import add_format_arguments, format_arguments
from edl.data.names import folded, quoted
from edl.engine.submission import submit
from edl.errors import Refused
from edl.inputs.files import as_input
from edl.management import base
from edl.management.steering import RequestCommand
from edl.models import Organization, Request


class Command(RequestCommand):
    help = "Loads a file into a dataset, or hands it to a Process, and waits for the result."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", metavar="FILE", help="the file, or - for standard input")
        where = parser.add_mutually_exclusive_group(required=True)
        where.add_argument("--into", metavar="DATASET", help="the dataset, which is made if it is new")
        where.add_argument("--process", metavar="KEY", help="the Process that takes the file")
        where.add_argument("--resume", type=int, metavar="REQUEST", help="go on with an interrupted load")
        parser.add_argument(
            "--key",
            action="append",
            default=[],
            metavar="FIELD",
            help="a new dataset's key field; for several, repeat this or put commas between them",
        )
        parser.add_argument(
            "--type",
            action="append",
            default=[],
            metavar="FIELD=TYPE",
            help="a field's type, such as price=decimal; can be repeated",
        )
        parser.add_argument(
            "--force",
            action="store_true",
            help="let --type convert stored values that cannot be converted back",
        )
        parser.add_argument(
            "--full-feed",
            action="store_true",
            help="remove the records that the file lacks, of those that only plain loads have supplied",
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="print what it would do, and apply nothing"
        )
        parser.add_argument("--json", action="store_true", help="print the Request as JSON")
        base.add_owner_arguments(parser)
        add_format_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["into"] is None and (options["key"] or options["type"]):
            raise Refused("--key and --type describe a dataset, so they go with --into.")
        if options["into"] is None and options["full_feed"]:
            raise Refused("--full-feed goes with --into. A Process has the option full_feed.")
        organization, types = base.owner_of(options), _types(options["type"])
        if options["resume"] is None:
            request = self._submit(organization, types, options)
        elif options["file"] or options["dry_run"]:
            raise Refused("--resume takes no file and no --dry-run: the Request goes on as it was submitted.")
        else:
            request = self.find(options["resume"], options)
        request = self.see_through(request, options)
        found = set(map(folded, request.reading.get("fields", ())))
        if found and (absent := [field for field in types if folded(field) not in found]):
            self.stderr.write(f"--type names {quoted(absent)}, which the file does not have.")
        self.exit_unless_success(request)

    def _submit(self, organization: Organization, types: dict[str, str], options: dict[str, Any]) -> Request:
        if options["file"] is None and options["process"] is None:
            raise Refused("Name the file to load, or - for standard input.")
        format, format_options = format_arguments(options)
        with as_input(_data(options["file"]), "standard input" if options["file"] == "-" else "") as source:
            to = {"process": options["process"]}
            if options["into"] is not None:
                to = plain_load(
                    organization,
                    options["into"],
                    _key(options["key"]),
                    types,
                    options["dry_run"],
                    options["force"],
                )
                to["pinned"] |= {"full_feed": True} if options["full_feed"] else {}
            return submit(
                data=source if options["file"] else None,
                organization=organization,
                format=format,
                format_options=format_options,
                submitted_by="loadbay load",
                dry_run=options["dry_run"],
                wake=False,
                **to,
            )


def _data(file: str | None) -> Any:
    if file is None or file == "-":
        return file and sys.stdin.buffer
    if Path(file).exists() and not os.access(file, os.R_OK):
        raise Refused(f"{file} cannot be read: Permission denied.")
    return Path(file)


def _key(arguments: list[str]) -> list[str]:
    """Each argument is a CSV row, so a name that holds a comma goes in double quotes."""
    return [field.strip() for row in csv.reader(arguments, skipinitialspace=True) for field in row]


def _types(arguments: list[str]) -> dict[str, str]:
    types = {}
    for argument in arguments:
        field, _, type = argument.rpartition("=")
        if not field.strip():
            raise Refused(f'--type takes a field and its type, such as price=decimal, not "{argument}".')
        types[field.strip()] = type.strip().lower()
    return types
