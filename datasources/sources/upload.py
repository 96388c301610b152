"""The source that holds a file from the browser."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.utils import timezone

from datasources.models import Import, Source, Upload
from datasources.sources.handing import hand_over, keep
from datasources.sources.types import SourceType
from edl.data.types import Input
from edl.errors import Refused
from edl.inputs.files import as_input
from edl.inputs.locations import Attachment
from edl.models import Request
from edl.registry import register


class _Uploads(Attachment):
    FOLDER = "uploads"


def store_upload(source: Source, file: Any, name: str = "") -> Upload:
    """Give the source a file, in place of the one that it holds. An import then loads it."""
    if source.type != Uploaded.search_key:
        raise Refused(f'The source "{source.key}" takes no uploads.')
    with as_input(file, name) as data:
        upload = Upload(source=source, name=data.name[-255:], size=data.path.stat().st_size)
        upload.reference = _Uploads().save(data.path)
    with transaction.atomic():
        Source.objects.select_for_update(no_key=True).get(pk=source.pk)
        Upload.objects.filter(source=source).delete()
        upload.save()
    return upload


@register("upload")
class Uploaded(SourceType):
    label = "Upload"

    def start(self, run: Import) -> None:
        upload = self._upload()
        stored = None
        if run.force or upload.imported_at is None:
            with self._local(upload) as data:
                stored = keep(self.source, data)
        with transaction.atomic():
            run.save()
            unchanged = Upload.objects.filter(pk=upload.pk, imported_at=upload.imported_at)
            if stored and unchanged.update(imported_at=timezone.now()):
                hand_over(run, stored, new=upload.imported_at is None)
                return
            run.say(f'There is no new file: "{upload.name}" was imported before.')
        if stored:
            stored.delete()

    def has_replaced(self, load: Request) -> bool:
        return self.has_newer(load)

    @contextmanager
    def sample(self) -> Iterator[Input]:
        with self._local(self._upload()) as data:
            yield data

    def _upload(self) -> Upload:
        if upload := Upload.objects.filter(source=self.source).first():
            return upload
        raise Refused(f'The source "{self.source.key}" holds no file yet. Upload one first.')

    @contextmanager
    def _local(self, upload: Upload) -> Iterator[Input]:
        with _Uploads().local(upload.reference) as path:
            yield Input(path, upload.name)
