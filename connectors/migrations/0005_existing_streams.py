import json
import uuid

from django.apps import apps as installed_apps
from django.db import migrations


def describe_streams(apps, schema_editor):
    """An upgrade must not send a destination old records that it was never meant to get."""
    for state in apps.get_model("connectors", "StreamState").objects.select_related("stream__dataset"):
        stream, copying = state.stream, state.copy_since is not None
        state.token = uuid.uuid4()
        state.filled = copying or _count_records(stream, schema_editor.connection) <= _count_covered(
            apps, stream
        )
        state.epoch = state.copy_since or 0  # Send everything was under way.
        state.save()


def note_failures(apps, schema_editor):
    """The records of open Error lines count as undelivered."""
    lines = apps.get_model("edl", "Line").objects.filter(status="ERROR", key__isnull=False)
    undelivered = apps.get_model("connectors", "Undelivered")
    for stream in apps.get_model("connectors", "Stream").objects.values_list("pk", flat=True):
        keys = set(lines.filter(request__origin=f"stream:{stream}").values_list("key", flat=True))
        undelivered.objects.bulk_create(undelivered(stream_id=stream, key=key) for key in keys)


def _count_covered(apps, stream):
    """How many existing records the stream has sent, or has in its backlog."""

    def rows(model, order, *fields):
        own = apps.get_model("connectors", model).objects.filter(stream=stream)
        return own.order_by(*order).values_list(*fields).iterator()

    exists = {key: not deleted for key, deleted in rows("Delivery", ["key", "number"], "key", "deleted")}
    exists |= {key: before is None for key, before in rows("Waiting", [], "key", "before")}
    for keys, before in rows("Capture", ["pk"], "keys", "before"):
        exists |= dict.fromkeys(json.loads(keys), before is None)
    return sum(exists.values())


def _count_records(stream, connection):
    try:
        table = (
            stream.dataset.table if stream.dataset else installed_apps.get_model(stream.model)._meta.db_table
        )
    except LookupError:
        return float("inf")
    if table not in connection.introspection.table_names():
        return 0
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT count(*) FROM {connection.ops.quote_name(table)}")
        return cursor.fetchone()[0]


class Migration(migrations.Migration):
    dependencies = [("connectors", "0004_streams_in_step")]
    operations = [
        migrations.RunPython(describe_streams, migrations.RunPython.noop),
        migrations.RunPython(note_failures, migrations.RunPython.noop),
    ]
