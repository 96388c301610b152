"""The source that fetches files from a storage."""

import hashlib
import posixpath
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from time import sleep

from django import forms
from django.db.models import QuerySet
from django.utils import timezone

from datasources.models import Import, ImportedFile, Source
from datasources.sources.archiving import retry_archiving
from datasources.sources.handing import hand_over, keep
from datasources.sources.types import Fetched, SourceType
from datasources.sources.wildcards import age, has_wildcard, matcher, oldest_first
from datasources.storages import FileChanged, MissingFile, RemoteFile, StorageType, clean_path
from datasources.storages.files import is_plain_name
from datasources.storages.options import validate_path
from edl.data.limits import MB
from edl.data.types import Input
from edl.engine.transactions import brief_transaction
from edl.errors import LoadbayError, NotFound, Refused
from edl.inputs.locations import StoredInput
from edl.models import Request
from edl.options import Flag, OptionsForm
from edl.registry import register

#: A fetch commits after this many files, and another one goes on.
FILES_AT_ONCE = 50
LONGEST_WAIT_SECONDS = 15
LARGEST_PREVIEW_MB = 100
#: Only the file itself says whether it is a whole feed or an update.
_FORMATS_WITH_UPDATES = ("bmecat",)


class RemoteOptions(OptionsForm):
    path = forms.CharField(
        initial="/", validators=[validate_path], help_text="The folder in the storage, such as /acme/in."
    )
    filename = forms.CharField(label="File name", max_length=255, help_text="Such as prices.csv or *.csv.")
    every_file = Flag(
        label="Every file",
        help_text="Skip no file. Otherwise the first import, and that of a full feed, takes only the newest.",
    )
    quiet_seconds = forms.FloatField(
        initial=5,
        min_value=0,
        max_value=86_400,
        required=False,
        help_text="A file counts as still being written until it has not changed for this long.",
    )
    archive = forms.CharField(
        label="Archive folder",
        required=False,
        initial="",
        validators=[validate_path],
        help_text="A file is moved here once its Request has succeeded. Leave empty to leave it in place.",
    )

    def clean_filename(self) -> str:
        if not is_plain_name(self.cleaned_data["filename"]):
            raise forms.ValidationError("Give a file's name here, and its folder as the path.")
        return self.cleaned_data["filename"]

    def clean(self) -> None:
        path, archive = self.cleaned_data.get("path"), self.cleaned_data.get("archive")
        if path and archive and clean_path(path) == clean_path(archive):
            self.add_error("archive", "Choose another folder than the one that is imported.")


@register("remote")
class Remote(SourceType):
    label = "Remote file"
    Options = RemoteOptions
    needs_storage = True

    def start(self, run: Import) -> None:
        retried = retry_archiving(self.source)
        super().start(run)
        run.requests.add(*retried)

    def fetch(self, run: Import) -> Fetched:
        with self._open() as storage:
            if self.options["archive"] and not storage.can_write:
                raise Refused(f"{storage.place} is read-only, so nothing can be archived there.")
            due, note = self._due(self._matches(storage), run)
            fetched = Fetched(note=note, more=len(due) > FILES_AT_ONCE)
            for file in due[:FILES_AT_ONCE]:
                try:
                    self._take(storage, file, run, fetched)
                except FileChanged:
                    # The newer files wait too, or they would overtake this one.
                    note = f'"{file.name}" is still being written, and is left for a later import.'
                    return replace(fetched, note=note, more=False)
                except LoadbayError:
                    if not fetched.inputs:
                        raise
                    # What has arrived is kept. The next fetch starts with this file, and reports its fault.
                    return replace(fetched, more=True)
            return fetched

    def hand_over(self, run: Import, stored: StoredInput, detail: RemoteFile) -> Request:
        known = self._known(detail)
        new = known is None or known.version != detail.version
        request = hand_over(run, stored, new=new, context={"file": detail.path})
        state = {
            "version": detail.version,
            "modified": detail.modified,
            "archived": False,
            "passed_over": False,
        }
        self.source.files.update_or_create(
            storage=self.source.storage,
            path=detail.path,
            defaults=state | {"request": request, "imported_at": timezone.now()},
        )
        return request

    def has_replaced(self, load: Request) -> bool:
        if self._takes_only_the_newest:
            return self.has_newer(load)
        return not self.source.files.filter(request=load).exists()

    @cached_property
    def _takes_only_the_newest(self) -> bool:
        """A full feed stands for all before it. Any other file may hold changes that no later one repeats."""
        if self.options["every_file"] or not self.sends_full_feeds():
            return False
        loads = Request.objects.filter(origin=self.source.origin).exclude(reading={}).order_by("-pk")
        last_format = loads.values_list("reading__used__format", flat=True).first()
        return last_format is not None and last_format not in _FORMATS_WITH_UPDATES

    @contextmanager
    def sample(self) -> Iterator[Input]:
        with self._open() as storage:
            if not (files := self._matches(storage)):
                raise self._no_match()
            with _downloaded(storage, files[-1], most=LARGEST_PREVIEW_MB * MB) as data:
                yield data

    def _open(self) -> StorageType:
        if self.source.storage is None:
            raise Refused("The source has no storage. Choose one.")
        return self.source.storage.open()

    def _matches(self, storage: StorageType) -> list[RemoteFile]:
        folder, pattern = clean_path(self.options["path"]), self.options["filename"]
        if not has_wildcard(pattern):
            try:
                return [storage.stat(posixpath.join(folder, pattern))]
            except MissingFile:
                return []
        if not storage.can_list:
            raise Refused(f"{storage.place} cannot list its files. Give the exact file name.")
        matches = matcher(pattern)
        return oldest_first(file for file in storage.list(folder) if matches(file.name))

    def _no_match(self) -> NotFound:
        return NotFound(
            f'No file in "{self.options["path"]}" of the storage "{self.source.storage}" matches'
            f' "{self.options["filename"]}". Check the path and the file name.'
        )

    def _due(self, files: list[RemoteFile], run: Import) -> tuple[list[RemoteFile], str]:
        """The files to fetch, or why there are none."""
        last = self._files.filter(passed_over=False).order_by("imported_at", "pk").last()
        if last and not self._covers(last.path):
            last = None
        if arrived := self._arrived(files, last):
            return arrived, ""
        if not files:
            if last and self.options["archive"]:
                return [], "There is no new file."
            raise self._no_match()
        newest = files[-1]
        passed_over = self._files.filter(path=newest.path, passed_over=True).exists()
        if last and (passed_over or _is_older(newest, last)) and (last.archived or not run.force):
            # Once the newest file is gone, an older one must not undo it.
            return [], f'"{newest.name}" is older than "{last.path}", which was imported before.'
        return ([], _imported_before(newest)) if self._settled(newest, run) else ([newest], "")

    def _arrived(self, files: list[RemoteFile], last: ImportedFile | None) -> list[RemoteFile]:
        """The new and changed files to import. The others among them are noted, so that none loads later."""
        seen = self._files.filter(archived=False)
        if self.options["every_file"]:
            seen = seen.filter(passed_over=False)
        versions = dict(seen.values_list("path", "version"))
        wanted = new = [file for file in files if versions.get(file.path) != file.version]
        place = f"{self.source.storage_id}:{posixpath.join(self.options['path'], self.options['filename'])}"
        first_look = self.source.listed != place and not self.options["every_file"]
        if first_look or self._takes_only_the_newest:
            # What lay there before is history, but for the newest file and those after the last import.
            wanted = [file for file in new if not (last and _is_older(file, last))]
            if last is None or self._takes_only_the_newest:
                wanted = [file for file in wanted if file is files[-1]]
        paths = {file.path for file in wanted}
        with brief_transaction():
            self._pass_over([file for file in new if file.path not in paths])
            Source.objects.filter(pk=self.source.pk).exclude(listed=place).update(listed=place)
        return wanted

    def _pass_over(self, files: list[RemoteFile]) -> None:
        own = {"source": self.source, "storage": self.source.storage, "passed_over": True}
        ImportedFile.objects.bulk_create(
            (
                ImportedFile(path=file.path, version=file.version, modified=file.modified, **own)
                for file in files
            ),
            batch_size=500,
            update_conflicts=True,
            unique_fields=["source", "storage", "path"],
            update_fields=["version", "modified", "passed_over", "archived", "request"],
        )

    @property
    def _files(self) -> QuerySet[ImportedFile]:
        return self.source.files.filter(storage=self.source.storage)

    def _covers(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        return folder == clean_path(self.options["path"]) and matcher(self.options["filename"])(name)

    def _known(self, file: RemoteFile) -> ImportedFile | None:
        return self._files.filter(path=file.path, archived=False, passed_over=False).first()

    def _settled(self, file: RemoteFile, run: Import) -> bool:
        """Whether this version needs no import. Two presses of the button at once import it once."""
        known = self._known(file)
        if known is None or known.version != file.version:
            return False
        return not run.force or known.imported_at >= run.started_at

    def _take(self, storage: StorageType, file: RemoteFile, run: Import, fetched: Fetched) -> None:
        self._wait_until_quiet(storage, file)
        with _downloaded(storage, file) as data:
            if not file.version:
                with data.path.open("rb") as content:
                    file = replace(file, version=hashlib.file_digest(content, "sha256").hexdigest())
                if self._settled(file, run):
                    fetched.note = _imported_before(file)
                    return
            fetched.inputs.append((keep(self.source, data), file))

    def _wait_until_quiet(self, storage: StorageType, file: RemoteFile) -> None:
        if storage.atomic_write or file.modified is None or not file.version:
            return
        quiet = self.options["quiet_seconds"]
        if (left := min(quiet, quiet - (timezone.now() - file.modified).total_seconds())) <= 0:
            return
        if left > LONGEST_WAIT_SECONDS:
            raise FileChanged(file.path)
        sleep(left)
        if storage.stat(file.path).version != file.version:
            raise FileChanged(file.path)


def _is_older(file: RemoteFile, than: ImportedFile) -> bool:
    """In the order in which files are imported. One that was written anew is never older than itself."""
    known = file.path != than.path and file.modified and than.modified
    return bool(known) and age(file.path, file.modified) < age(than.path, than.modified)


def _imported_before(file: RemoteFile) -> str:
    return f'There is no new file: "{file.name}" was imported before, and has not changed.'


@contextmanager
def _downloaded(storage: StorageType, file: RemoteFile, most: int | None = None) -> Iterator[Input]:
    with tempfile.TemporaryDirectory(prefix="loadbay-") as folder:
        storage.download(file, path := Path(folder, "input"), most=most)
        yield Input(path, file.name)
