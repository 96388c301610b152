import uuid

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("edl", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="PushChunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.UUIDField(db_index=True)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Dataset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="Names it in commands, YAML and URLs.",
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores, and start with a letter or digit.",
                            )
                        ],
                        verbose_name="search key",
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        blank=True, help_text="Shown in place of the search key.", max_length=200
                    ),
                ),
                ("key_fields", models.JSONField(help_text="The fields that together identify a record.")),
                (
                    "table",
                    models.CharField(blank=True, editable=False, max_length=63, verbose_name="SQL table"),
                ),
                (
                    "client",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.client",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        help_text="Only its members see this.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.organization",
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
                ("position", models.BigIntegerField()),
                ("changed_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("deleted", models.BooleanField()),
                ("before", models.TextField()),
                ("earlier_request", models.BigIntegerField(null=True)),
                ("earlier_position", models.BigIntegerField(null=True)),
                ("earlier_tags", models.TextField(null=True)),
                (
                    "request",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="edl.request",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="changes",
                        to="datasources.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Field",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(help_text="The header, as it was typed.")),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("text", "text"),
                            ("integer", "integer"),
                            ("decimal", "decimal"),
                            ("float", "float"),
                            ("boolean", "boolean"),
                            ("date", "date"),
                            ("datetime", "datetime"),
                            ("json", "json"),
                        ],
                        help_text="What it holds.",
                        max_length=10,
                    ),
                ),
                (
                    "typed",
                    models.CharField(
                        choices=[
                            ("declared", "Declared"),
                            ("inferred", "By its values"),
                            ("open", "No value yet"),
                        ],
                        default="declared",
                        editable=False,
                        max_length=10,
                        verbose_name="type from",
                    ),
                ),
                (
                    "column",
                    models.CharField(blank=True, editable=False, max_length=63, verbose_name="SQL column"),
                ),
                (
                    "indexed",
                    models.BooleanField(
                        default=False,
                        help_text="Makes SQL queries by this field faster, and loads a little slower.",
                    ),
                ),
                ("retyped_at", models.DateTimeField(editable=False, null=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fields",
                        to="datasources.dataset",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="Names it in commands, YAML and URLs.",
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores, and start with a letter or digit.",
                            )
                        ],
                        verbose_name="search key",
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        blank=True, help_text="Shown in place of the search key.", max_length=200
                    ),
                ),
                ("type", models.CharField(help_text="How the data arrives.", max_length=120)),
                ("options", models.JSONField(blank=True, default=dict, help_text="The type's settings.")),
                (
                    "format",
                    models.CharField(
                        blank=True,
                        help_text="Leave empty to tell from each input.",
                        max_length=120,
                        verbose_name="type of data",
                    ),
                ),
                (
                    "format_options",
                    models.JSONField(blank=True, default=dict, help_text="How inputs are read."),
                ),
                (
                    "expected_by",
                    models.TimeField(
                        blank=True,
                        help_text="Such as 06:00, in the server's time zone. After it, the feed is late.",
                        null=True,
                    ),
                ),
                (
                    "expected_on",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("daily", "Every day"),
                            ("mon-fri", "Monday to Friday"),
                            ("mon-sat", "Monday to Saturday"),
                        ],
                        default="daily",
                        help_text="The days on which that time counts.",
                        max_length=10,
                    ),
                ),
                (
                    "expected_every_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="The feed is late when nothing has come for this long. A day is 1440.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(527040),
                        ],
                        verbose_name="expected every (minutes)",
                    ),
                ),
                ("expected_since", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("remembered", models.JSONField(blank=True, default=dict, editable=False)),
                ("remembered_from", models.BigIntegerField(default=0, editable=False)),
                (
                    "client",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.client",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        help_text="Only its members see this.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.organization",
                    ),
                ),
                (
                    "process",
                    models.ForeignKey(
                        help_text="What it feeds.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.process",
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="PushReceipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=255)),
                ("digest", models.CharField(max_length=64)),
                ("reply", models.JSONField()),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="datasources.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PushBuffer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.UUIDField(default=uuid.uuid4)),
                ("items", models.PositiveBigIntegerField(default=0)),
                ("size", models.PositiveBigIntegerField(default=0)),
                ("shapes", models.JSONField(default=dict)),
                ("execution_id", models.TextField(blank=True)),
                ("whole", models.BooleanField(default=False)),
                ("pushed_at", models.DateTimeField(null=True)),
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="buffer",
                        to="datasources.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="date")),
                ("submitted_by", models.CharField(blank=True, max_length=200)),
                ("force", models.BooleanField(default=False)),
                ("since", models.DateTimeField(null=True)),
                ("until", models.DateTimeField(null=True)),
                ("context", models.JSONField(default=dict)),
                ("note", models.TextField(blank=True)),
                ("requests", models.ManyToManyField(related_name="imports", to="edl.request")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imports",
                        to="datasources.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Storage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="Names it in commands, YAML and URLs.",
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores, and start with a letter or digit.",
                            )
                        ],
                        verbose_name="search key",
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        blank=True, help_text="Shown in place of the search key.", max_length=200
                    ),
                ),
                ("type", models.CharField(help_text="How the files are reached.", max_length=120)),
                (
                    "options",
                    models.JSONField(blank=True, default=dict, help_text="The address and the credentials."),
                ),
                (
                    "client",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.client",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        help_text="Only its members see this.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.organization",
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="source",
            name="storage",
            field=models.ForeignKey(
                blank=True,
                help_text="Has the files.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="sources",
                to="datasources.storage",
            ),
        ),
        migrations.CreateModel(
            name="ImportedFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.TextField()),
                ("version", models.TextField()),
                ("modified", models.DateTimeField(null=True)),
                ("imported_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("archived", models.BooleanField(default=False)),
                (
                    "request",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="edl.request",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="datasources.source",
                    ),
                ),
                (
                    "storage",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="datasources.storage",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.CharField(max_length=500)),
                ("name", models.CharField(max_length=255)),
                ("size", models.PositiveBigIntegerField()),
                ("uploaded_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("imported_at", models.DateTimeField(null=True)),
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="upload",
                        to="datasources.source",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="dataset",
            constraint=models.UniqueConstraint(
                fields=("client", "key"), name="datasources_dataset_key_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="dataset",
            constraint=models.UniqueConstraint(
                condition=models.Q(("table", ""), _negated=True),
                fields=("table",),
                name="dataset_table_unique",
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["dataset", "key"], name="change_of_record"),
        ),
        migrations.AddConstraint(
            model_name="field",
            constraint=models.UniqueConstraint(fields=("dataset", "name"), name="field_name_unique"),
        ),
        migrations.AddIndex(
            model_name="pushreceipt",
            index=models.Index(fields=["source", "received_at"], name="push_receipt_age"),
        ),
        migrations.AddConstraint(
            model_name="pushreceipt",
            constraint=models.UniqueConstraint(fields=("source", "key"), name="push_receipt_unique"),
        ),
        migrations.AddConstraint(
            model_name="storage",
            constraint=models.UniqueConstraint(
                fields=("client", "key"), name="datasources_storage_key_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(
                fields=("client", "key"), name="datasources_source_key_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="importedfile",
            constraint=models.UniqueConstraint(
                fields=("source", "storage", "path"), name="imported_file_unique"
            ),
        ),
    ]
