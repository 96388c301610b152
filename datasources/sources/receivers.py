"""What follows when a source's Request ends, or a source is deleted."""

from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from datasources.models import PushBuffer, PushChunk, Source, Upload
from edl.models import Request, Supplier
from edl.signals import request_ended
from edl.states import Status


def _source_id(request: Request) -> str:
    noun, _, pk = request.origin.partition(":")
    return pk if noun == "source" and pk.isdecimal() else ""


@receiver(request_ended)
def archive_file(request: Request, **arguments: Any) -> None:
    if not (pk := _source_id(request)) or request.status != Status.SUCCESS:
        return
    from datasources.sources.archiving import queue_archiving

    if source := Source.objects.select_for_update(no_key=True).filter(pk=pk).first():
        queue_archiving(source, request)


@receiver(post_delete, sender=Source)
def delete_supplier(instance: Source, **arguments: Any) -> None:
    Supplier.objects.filter(organization=instance.organization_id, key=instance.origin).delete()


@receiver(post_delete, sender=Upload)
def delete_uploaded_file(instance: Upload, **arguments: Any) -> None:
    transaction.on_commit(lambda: default_storage.delete(instance.reference), robust=True)


@receiver(post_delete, sender=PushBuffer)
def delete_buffered_items(instance: PushBuffer, **arguments: Any) -> None:
    PushChunk.objects.filter(reference=instance.reference).delete()
