"""Moving a remote file to the archive folder once its Request has succeeded."""

import posixpath
from contextlib import suppress
from pathlib import PurePosixPath

from datasources.models import ImportedFile, Source
from datasources.sources.chores import Chore
from datasources.storages import AlreadyExists, MissingFile, clean_path
from edl.data.outcomes import Outcome
from edl.engine.steering import reprocess_request
from edl.errors import Refused
from edl.models import Request
from edl.registry import register
from edl.states import Status


def queue_archiving(source: Source, request: Request) -> None:
    """Called in the transaction in which a Request of the source succeeds."""
    if source.options.get("archive") and source.files.filter(request=request, archived=False).exists():
        Archive.queue(source, request.imports.first(), request=request.pk)


def retry_archiving(source: Source) -> list[Request]:
    retried = []
    for request in Request.objects.filter(origin=f"{Archive.noun}:{source.pk}", status=Status.ERROR):
        with suppress(Refused):  # Another import was quicker.
            retried.append(reprocess_request(request))
    return retried


@register("archive-file")
class Archive(Chore):
    label = "Archive a file"
    noun = "archive"

    def call(self) -> tuple[ImportedFile | None, str]:
        loaded, folder = self.request.pinned["request"], self.source.options.get("archive")
        file = self.source.files.filter(request=loaded, archived=False).first()
        if file is None or not folder:
            return None, "Nothing is left to archive."
        with file.storage.open() as storage:
            try:
                listed = storage.stat(file.path)
            except MissingFile:
                return file, f'"{file.path}" is no longer in its folder.'
            if listed.version != file.version:
                return None, f'"{file.path}" has changed since it was imported, so it stays.'
            to = posixpath.join(clean_path(folder), listed.name)
            try:
                storage.move(file.path, to)
            except AlreadyExists:
                taken = PurePosixPath(to)
                to = str(taken.with_stem(f"{taken.stem}-{file.imported_at:%Y%m%dT%H%M%S}-{loaded}"))
                storage.move(file.path, to, replace=True)
        return file, f'"{file.path}" was moved to "{to}".'

    def process_batch(self, moved: tuple[ImportedFile | None, str]) -> Outcome:
        (file, sentence), outcome = moved, Outcome()
        if file:
            self.source.files.filter(pk=file.pk).update(archived=True)
        outcome.results.append(sentence)
        return outcome
