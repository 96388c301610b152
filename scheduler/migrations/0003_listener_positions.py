import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("edl", "0003_seats"),
        ("scheduler", "0002_manual_triggers"),
    ]

    operations = [
        migrations.CreateModel(
            name="ListenerPosition",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("type", models.CharField(max_length=120)),
                ("server", models.TextField()),
                ("queue", models.TextField()),
                ("destination", models.TextField()),
                ("partitions", models.JSONField(default=dict)),
                (
                    "listener",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="scheduler.listener",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="edl.organization"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("listener", "type", "server", "queue"), name="position_unique"
                    )
                ],
            },
        ),
    ]
