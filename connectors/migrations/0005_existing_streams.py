import uuid

from django.apps import apps as installed_apps
from django.db import migrations


def describe_streams(apps, schema_editor):
    """An upgrade must not send a destination old records that it was never meant to get."""
    deliveries = apps.get_model("connectors", "Delivery").objects
    for state in apps.get_model("connectors", "StreamState").objects.select_related("stream__dataset"):
        stream, copying = state.stream, state.copy_since is not None
        sent = deliveries.filter(stream=stream).values("key").distinct()
        held = sent.count() - sent.filter(deleted=True).count()
        state.token = uuid.uuid4()
        state.filled = copying or _count_records(stream, schema_editor.connection) <= held
        state.epoch = state.copy_since or 0  # Send everything was under way.
        state.save()
        stream.send_existing = state.filled
        stream.save(update_fields=["send_existing"])


def note_failures(apps, schema_editor):
    """The records of open Error lines count as undelivered."""
    lines = apps.get_model("edl", "Line").objects.filter(status="ERROR", key__isnull=False)
    undelivered = apps.get_model("connectors", "Undelivered")
    for stream in apps.get_model("connectors", "Stream").objects.values_list("pk", flat=True):
        keys = set(lines.filter(request__origin=f"stream:{stream}").values_list("key", flat=True))
        undelivered.objects.bulk_create(undelivered(stream_id=stream, key=key) for key in keys)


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
