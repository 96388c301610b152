"""`loadbay preview`: shows how a file is read, and stores nothing."""

import os
import sys
from argparse import ArgumentParser
from contextlib import closing
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from edl.data.arguments import add_format_arguments, format_arguments
from edl.data.batches import Batch
from edl.data.formats import read_input
from edl.data.json_output import json_lines
from edl.data.types import Input, Reading
from edl.errors import LoadbayError


class Command(BaseCommand):
    help = "Print a file's items as JSON Lines. Nothing is stored."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--limit", type=int, metavar="N", help="stop after this many items")
        parser.add_argument(
            "--key",
            action="append",
            default=[],
            metavar="FIELD",
            help="a key field, as for load: it helps to find the header, and to tell an item from a wrapper",
        )
        add_format_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        path, limit = options["file"], options["limit"]
        if limit is not None and limit < 0:
            raise CommandError("--limit cannot be negative.")
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # JSON is UTF-8 in every locale.
        reading = Reading(key_fields=tuple(options["key"]))
        try:
            if path.exists() and not path.is_file():
                raise CommandError(f"{path} is not a file.")
            with closing(read_input(Input(path, path.name), reading, *format_arguments(options))) as batches:
                for batch in batches:
                    self._show(batch if limit is None else batch.slice(0, limit), reading)
                    if limit is not None and (limit := limit - len(batch)) <= 0:
                        break
            self.stdout.flush()
        except BrokenPipeError:
            # The reader has had enough. Python would otherwise complain when it flushes on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            raise CommandError(f"{path} cannot be read: {error.strerror}.") from error
        except LoadbayError as error:
            raise CommandError(error) from error
        else:
            if options["verbosity"] > 1:
                self.stderr.write(", ".join(f"{name}={value!r}" for name, value in reading.used.items()), str)

    def _show(self, batch: Batch, reading: Reading) -> None:
        rejected = batch.filter(batch.problems.is_not_null())
        for position, problem in zip(rejected.positions, rejected.problems, strict=True):
            self.stderr.write(f"{reading.noun} {position}: {problem}")
        self.stdout.write(json_lines(batch.filter(batch.problems.is_null())), ending="")
