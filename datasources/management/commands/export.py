import sys
from argparse import ArgumentParser
from typing import Any

from datasources.datasets.export import CONTENT_TYPES, export
from datasources.models import Dataset
from edl.errors import Refused
from edl.management import base


class Command(base.Command):
    help = "Prints a dataset's records in key order, as JSON Lines, CSV or xlsx."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dataset", metavar="DATASET")
        parser.add_argument("--format", choices=CONTENT_TYPES, default="jsonl", help="jsonl if left out")
        base.add_owner_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        dataset = Dataset.objects.named(options["dataset"], base.owner_of(options))
        if options["format"] == "xlsx" and sys.stdout.isatty():
            raise Refused(f"A workbook cannot be shown in a terminal. Add: > {dataset.key}.xlsx")
        export(dataset, options["format"], sys.stdout.buffer)
