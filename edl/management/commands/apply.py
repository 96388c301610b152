from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from edl.config.applying import apply_file
from edl.management import base


class Command(base.Command):
    help = "Creates and updates what a YAML file describes, all or nothing, and prints what changed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--profile", default="", help="lay NAME-PROFILE.yml over NAME.yml")
        parser.add_argument("--force", action="store_true", help="also make changes that drop data")
        parser.add_argument("--dry-run", action="store_true", help="print the changes, and make none")

    def handle(
        self, *args: Any, file: Path, profile: str, force: bool, dry_run: bool, **options: Any
    ) -> None:
        outcome = apply_file(file, profile=profile, force=force, dry_run=dry_run)
        self.stdout.write("\n".join(outcome.changes) or "Nothing changed.")
        for warning in outcome.warnings:
            self.stderr.write(warning)
        if dry_run:
            self.stderr.write("This was a dry run: nothing was stored.")
