import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("connectors", "0003_seen_fields"),
        ("datasources", "0005_outside_changes"),
    ]

    operations = [
        migrations.CreateModel(
            name="Undelivered",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "stream", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="connectors.stream",
                    ),
                ),
                ("key", models.TextField()),
                ("before", models.TextField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="capture",
            name="looked_up",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="datasources.dataset",
            ),
        ),
        migrations.AddField(
            model_name="delivery",
            name="epoch",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="stream",
            name="send_existing",
            field=models.BooleanField(
                default=True,
                help_text="Otherwise a new stream sends only what changes.",
                verbose_name="send existing records",
            ),
        ),
        migrations.AddField(
            model_name="streamstate",
            name="checked_at",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="streamstate",
            name="copy_of_records",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="streamstate",
            name="epoch",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="streamstate",
            name="filled",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="streamstate",
            name="looked_up",
            field=models.ManyToManyField(related_name="+", to="datasources.dataset"),
        ),
        migrations.AddField(
            model_name="streamstate",
            name="place",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="streamstate",
            name="restored_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="streamstate",
            name="rounds",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="streamstate",
            name="setup",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="streamstate",
            name="token",
            field=models.UUIDField(default=uuid.uuid4),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(
                condition=models.Q(("size", 0)), fields=["stream"], name="capture_of_everything"
            ),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(
                condition=models.Q(("looked_up__isnull", False)), fields=["stream"], name="capture_of_lookup"
            ),
        ),
    ]
