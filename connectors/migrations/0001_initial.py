import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("datasources", "0001_initial"),
        ("edl", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Stream",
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
                (
                    "model",
                    models.CharField(
                        blank=True,
                        help_text="What it watches in place of a dataset.",
                        max_length=200,
                        verbose_name="Django model",
                    ),
                ),
                (
                    "filter",
                    models.TextField(
                        blank=True,
                        help_text="Such as active AND price > 0. A record that stops matching counts as deleted.",
                    ),
                ),
                (
                    "send_deletions",
                    models.BooleanField(default=True, help_text="Tell the destination when a record goes."),
                ),
                (
                    "info_expression",
                    models.TextField(
                        blank=True,
                        help_text="What a deletion says, such as ean AS gtin. Leave empty for the key fields.",
                    ),
                ),
                (
                    "destination_type",
                    models.CharField(
                        help_text="Where changes go.", max_length=120, verbose_name="destination"
                    ),
                ),
                (
                    "destination",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="The address and the credentials.",
                        verbose_name="destination's options",
                    ),
                ),
                (
                    "continuous",
                    models.BooleanField(
                        default=True, help_text="Otherwise it sends only when a job runs it."
                    ),
                ),
                (
                    "max_retries",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Attempts after the first, for an item that is refused.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="Max retries",
                    ),
                ),
                (
                    "grouping_timeout_ms",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Changes to one item within this time are one change.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(86400000),
                        ],
                        verbose_name="Grouping timeout (ms)",
                    ),
                ),
                (
                    "group_size_max",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="This many changes release an item early.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="Group size max",
                    ),
                ),
                (
                    "batch",
                    models.BooleanField(blank=True, help_text="Send several items in one call.", null=True),
                ),
                (
                    "batch_limit",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="The most items in one call.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                        verbose_name="Batch limit",
                    ),
                ),
                (
                    "batch_release_timeout_ms",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="A batch that is not full goes after this time.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(86400000),
                        ],
                        verbose_name="Batch release timeout (ms)",
                    ),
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
            ],
            options={
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Connector",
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
                ("enabled", models.BooleanField(default=True, editable=False)),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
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
                (
                    "process",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="connector",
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
            name="Draft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("name", models.CharField(max_length=255)),
                ("reference", models.CharField(max_length=500)),
                ("format", models.CharField(blank=True, max_length=120)),
                ("format_options", models.JSONField(default=dict)),
                ("profile", models.JSONField(default=dict)),
                ("error", models.TextField(blank=True)),
                ("choices", models.JSONField(default=dict)),
                (
                    "applied",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="edl.request",
                    ),
                ),
                (
                    "dry_run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="edl.request",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="edl.organization"
                    ),
                ),
                (
                    "own_connector",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
                (
                    "own_dataset",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="datasources.dataset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="InFlight",
            fields=[
                (
                    "stream",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="connectors.stream",
                    ),
                ),
                ("deliveries", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="StreamState",
            fields=[
                (
                    "stream",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="state",
                        serialize=False,
                        to="connectors.stream",
                    ),
                ),
                ("paused", models.BooleanField(default=False)),
                ("send_through", models.BigIntegerField(default=0)),
                ("copy_since", models.BigIntegerField(null=True)),
                ("copy_after", models.TextField(null=True)),
                ("next_call", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.AddField(
            model_name="stream",
            name="connector",
            field=models.ForeignKey(
                blank=True,
                help_text="Shapes what is sent.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="connectors.connector",
            ),
        ),
        migrations.AddField(
            model_name="stream",
            name="dataset",
            field=models.ForeignKey(
                blank=True,
                help_text="What it watches.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="streams",
                to="datasources.dataset",
            ),
        ),
        migrations.AddField(
            model_name="stream",
            name="organization",
            field=models.ForeignKey(
                help_text="Only its members see this.",
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="edl.organization",
            ),
        ),
        migrations.AddField(
            model_name="stream",
            name="process",
            field=models.ForeignKey(
                blank=True,
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="edl.process",
            ),
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "stream",
                        "key",
                        "number",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("key", models.TextField()),
                ("number", models.IntegerField()),
                ("at", models.BigIntegerField()),
                ("line", models.BigIntegerField()),
                (
                    "answer",
                    models.CharField(
                        choices=[
                            ("delivered", "Delivered"),
                            ("refused", "Refused"),
                            ("accepted", "Accepted, not yet imported"),
                            ("none", "Not confirmed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("reply", models.TextField(null=True)),
                ("deleted", models.BooleanField()),
                ("digest", models.BigIntegerField()),
                ("version", models.IntegerField()),
                ("changed", models.BigIntegerField()),
                ("info", models.TextField(null=True)),
                ("ticket", models.TextField(null=True)),
                ("doubt_until", models.BigIntegerField()),
                (
                    "output",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="edl.outputcontent",
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="edl.request",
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
            ],
        ),
        migrations.CreateModel(
            name="Capture",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.BigIntegerField()),
                ("size", models.IntegerField()),
                ("keys", models.TextField()),
                ("before", models.TextField(null=True)),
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
            ],
        ),
        migrations.CreateModel(
            name="KeptBatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("position", models.BigIntegerField()),
                ("size", models.PositiveIntegerField()),
                ("data", models.BinaryField()),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="edl.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Layout",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("used_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "connector",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("descriptor", models.JSONField()),
                ("note", models.CharField(blank=True, max_length=200)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                ("created_by", models.CharField(blank=True, max_length=200)),
                (
                    "process",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="edl.process",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.AddField(
            model_name="connector",
            name="revision",
            field=models.ForeignKey(
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="connectors.revision",
            ),
        ),
        migrations.CreateModel(
            name="SavedPipe",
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
            name="SavedPipeVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("description", models.TextField(blank=True)),
                ("pipes", models.JSONField()),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="created"),
                ),
                ("created_by", models.CharField(blank=True, max_length=200)),
                (
                    "pipe",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="connectors.savedpipe",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            name="StreamChild",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="The field that holds them. For a model, the relation's name.",
                        max_length=120,
                    ),
                ),
                (
                    "by",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Its fields that hold the root's key. Empty if named the same.",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty for a model.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasources.dataset",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="connectors.stream",
                    ),
                ),
            ],
            options={
                "verbose_name": "child",
                "verbose_name_plural": "children",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Waiting",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "stream", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("key", models.TextField()),
                ("changes", models.BigIntegerField()),
                ("since", models.BigIntegerField()),
                ("due", models.BigIntegerField()),
                ("attempts", models.IntegerField()),
                ("forced", models.IntegerField()),
                ("before", models.TextField(null=True)),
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
            ],
        ),
        migrations.CreateModel(
            name="WindowLog",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pipes", models.JSONField(default=dict)),
                ("message", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="edl.request"
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="connectors.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportedResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=120)),
                ("ended_at", models.DateTimeField(null=True)),
                ("last_batch", models.BigIntegerField(default=0)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="edl.request"
                    ),
                ),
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
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("source", "run", "name"), name="imported_result_unique")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="stream",
            constraint=models.UniqueConstraint(fields=("client", "key"), name="connectors_stream_key_unique"),
        ),
        migrations.AddConstraint(
            model_name="stream",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("dataset__isnull", False), ("model", "")),
                    models.Q(("dataset", None), models.Q(("model", ""), _negated=True)),
                    _connector="OR",
                ),
                name="stream_watches_one_thing",
                violation_error_message="Give either a dataset or a model.",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("info__isnull", False)), fields=["stream", "info"], name="delivery_info"
            ),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["stream", "id"], name="capture_of_stream"),
        ),
        migrations.AddIndex(
            model_name="keptbatch",
            index=models.Index(fields=["request", "name", "position"], name="kept_batch_of_request"),
        ),
        migrations.AddConstraint(
            model_name="layout",
            constraint=models.UniqueConstraint(fields=("digest", "connector"), name="layout_unique"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("process", "number"), name="revision_unique"),
        ),
        migrations.AddConstraint(
            model_name="connector",
            constraint=models.UniqueConstraint(
                fields=("client", "key"), name="connectors_connector_key_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="savedpipe",
            constraint=models.UniqueConstraint(
                fields=("client", "key"), name="connectors_savedpipe_key_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="savedpipeversion",
            constraint=models.UniqueConstraint(fields=("pipe", "number"), name="saved_pipe_version_unique"),
        ),
        migrations.AddConstraint(
            model_name="streamchild",
            constraint=models.UniqueConstraint(fields=("stream", "name"), name="stream_child_unique"),
        ),
        migrations.AddIndex(
            model_name="waiting",
            index=models.Index(fields=["stream", "due"], name="waiting_due"),
        ),
    ]
