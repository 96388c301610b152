from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def note_earlier_fields(apps: Any, schema_editor: Any) -> None:
    """Each stored run has listed its input's fields, though not what lay inside them."""
    Request, Revision = apps.get_model("edl", "Request"), apps.get_model("connectors", "Revision")
    alias = schema_editor.connection.alias
    for process in set(Revision.objects.using(alias).values_list("process", flat=True)):
        runs = Request.objects.using(alias).filter(process=process, dry_run=False).exclude(started_at=None)
        names: dict[str, None] = {}
        last = 0
        for reading, pinned in runs.values_list("reading", "pinned").iterator():
            names |= dict.fromkeys(reading.get("fields", ()))
            last = max(last, pinned.get("connector_revision", 0))
        if names:
            revision = Revision.objects.using(alias).filter(process=process, number=last).first()
            apps.get_model("connectors", "SeenFields").objects.using(alias).create(
                process_id=process, fields=list(names), unexamined=revision
            )


class Migration(migrations.Migration):
    dependencies = [
        ("connectors", "0002_own_digest"),
        ("edl", "0003_seats"),
    ]

    operations = [
        migrations.CreateModel(
            name="SeenFields",
            fields=[
                (
                    "process",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="seen_fields",
                        serialize=False,
                        to="edl.process",
                    ),
                ),
                ("fields", models.JSONField(default=list)),
                ("paths", models.JSONField(default=list)),
                ("made", models.JSONField(default=list)),
                (
                    "unexamined",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="connectors.revision",
                    ),
                ),
            ],
        ),
        migrations.RunPython(note_earlier_fields, migrations.RunPython.noop),
    ]
