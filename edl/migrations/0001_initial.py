import uuid

import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import edl.models.api_keys


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Client",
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
                        help_text="Names the client in commands, YAML and URLs.",
                        max_length=120,
                        unique=True,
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
                        blank=True, help_text="The business, as people call it.", max_length=200
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
            },
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("kind", models.CharField(max_length=30)),
                ("title", models.TextField(verbose_name="what happened")),
                ("detail", models.TextField(blank=True)),
                ("path", models.TextField(blank=True)),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="opened")),
                ("confirmed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("cleared_at", models.DateTimeField(null=True, verbose_name="cleared")),
            ],
        ),
        migrations.CreateModel(
            name="InputChunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.CharField(db_index=True, max_length=64)),
                ("stored_at", models.DateTimeField(auto_now_add=True)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Line",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("INITIAL", "Initial"),
                            ("PROCESSING", "Processing"),
                            ("ERROR", "Error"),
                            ("SUCCESS", "Success"),
                            ("VOIDED", "Voided"),
                        ],
                        default="INITIAL",
                        max_length=10,
                    ),
                ),
                ("attempt", models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ("lease_until", models.DateTimeField(editable=False, null=True)),
                ("due_at", models.DateTimeField(editable=False, null=True, verbose_name="next try")),
                ("woken_at", models.DateTimeField(editable=False, null=True)),
                ("crashes", models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ("pauses", models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                (
                    "error",
                    models.TextField(db_default="", default="", editable=False, verbose_name="error message"),
                ),
                ("single", models.BooleanField(default=False, verbose_name="one rejected item")),
                ("position", models.BigIntegerField()),
                ("size", models.PositiveIntegerField(db_default=1, default=1, verbose_name="items")),
                ("cursor", models.PositiveIntegerField(db_default=0, default=0, verbose_name="items done")),
                ("digest", models.BigIntegerField(editable=False, null=True)),
                ("data", models.BinaryField(null=True)),
                ("ordered", models.BooleanField(db_default=True, default=True)),
                (
                    "carries",
                    models.BooleanField(db_default=False, default=False, verbose_name="retries Error lines"),
                ),
                ("unapplied", models.JSONField(default=list, null=True)),
                ("item", models.TextField(db_default="", default="", editable=False)),
                ("field", models.TextField(db_default="", default="", editable=False)),
                ("value", models.TextField(db_default="", default="", editable=False)),
                ("cause", models.TextField(db_default="", default="", editable=False)),
                ("key", models.TextField(editable=False, null=True)),
                ("superseded", models.JSONField(null=True)),
                ("marked", models.BooleanField(db_default=False, default=False, editable=False)),
                ("carrier", models.BigIntegerField(editable=False, null=True)),
                ("original", models.TextField(db_default="", default="", editable=False)),
                ("rekeyed", models.BooleanField(db_default=False, default=False, editable=False)),
            ],
            options={
                "verbose_name": "Request Line",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LoginAttempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=64)),
                ("address", models.CharField(db_index=True, max_length=64)),
                ("at", models.DateTimeField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("role", models.CharField(max_length=60, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("holder", models.CharField(blank=True, max_length=300)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AlertChannel",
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
                ("type", models.CharField(help_text="How the messages travel.", max_length=120)),
                ("options", models.JSONField(blank=True, default=dict, help_text="Where they go.")),
                ("enabled", models.BooleanField(default=True, help_text="While off, it is sent nothing.")),
                (
                    "rejects",
                    models.BooleanField(
                        default=True,
                        help_text="Also tell of Requests whose only fault is rejected items.",
                        verbose_name="rejected items",
                    ),
                ),
                (
                    "system",
                    models.BooleanField(
                        default=False,
                        help_text="Also tell of faults such as a full disk. Every channel is told when work stops.",
                        verbose_name="the server's faults",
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
            name="Configuration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "options",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="The processor's settings that differ for this client.",
                    ),
                ),
                (
                    "client",
                    models.ForeignKey(
                        help_text="The client that may use the Process.",
                        on_delete=django.db.models.deletion.CASCADE,
                        to="edl.client",
                    ),
                ),
            ],
            options={
                "verbose_name": "EDL Configuration",
            },
        ),
        migrations.CreateModel(
            name="ConfigurationOutput",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "sequence",
                    models.PositiveIntegerField(
                        default=10,
                        help_text="Outputs run from the lowest number to the highest.",
                        verbose_name="sequence number",
                    ),
                ),
                (
                    "type",
                    models.CharField(
                        help_text="Where the content goes.", max_length=120, verbose_name="output type"
                    ),
                ),
                (
                    "options",
                    models.JSONField(blank=True, default=dict, help_text="The output type's settings."),
                ),
                (
                    "configuration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outputs",
                        to="edl.configuration",
                    ),
                ),
            ],
            options={
                "verbose_name": "output",
                "ordering": ["sequence"],
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("cleared", models.BooleanField(default=False)),
                ("token", models.UUIDField(default=uuid.uuid4)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="edl.alertchannel",
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="edl.incident",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Organization",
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
                        help_text="Names the organization within its client.",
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
                    models.CharField(blank=True, help_text="The shop, brand or department.", max_length=200),
                ),
                (
                    "client",
                    models.ForeignKey(
                        help_text="The business that it is part of.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="organizations",
                        to="edl.client",
                    ),
                ),
            ],
            options={
                "ordering": ["client_id", "key"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "client",
                    models.ForeignKey(
                        help_text="The client whose data the user may see.",
                        on_delete=django.db.models.deletion.CASCADE,
                        to="edl.client",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        blank=True,
                        help_text="Leave empty for the whole client.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="edl.organization",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="incident",
            name="organization",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="edl.organization",
            ),
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(help_text="Who or what uses the key.", max_length=120)),
                (
                    "scopes",
                    models.JSONField(
                        default=edl.models.api_keys.every_scope, help_text="What the key may do."
                    ),
                ),
                (
                    "processes",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Search keys. A key that names any Process, dataset or source reaches nothing else.",
                    ),
                ),
                (
                    "datasets",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Search keys of the datasets whose records it may read.",
                    ),
                ),
                (
                    "sources",
                    models.JSONField(
                        blank=True, default=list, help_text="Search keys of the sources to which it may push."
                    ),
                ),
                (
                    "expires_at",
                    models.DateTimeField(
                        blank=True, help_text="Leave empty for never.", null=True, verbose_name="expires"
                    ),
                ),
                ("revoked_at", models.DateTimeField(editable=False, null=True, verbose_name="revoked")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("last_used_at", models.DateTimeField(editable=False, null=True, verbose_name="last used")),
                ("start", models.CharField(editable=False, max_length=12, verbose_name="starts with")),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "client",
                    models.ForeignKey(
                        help_text="The client whose data the key reaches.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="edl.client",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        blank=True,
                        help_text="Leave empty for the whole client.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="edl.organization",
                    ),
                ),
            ],
            options={
                "verbose_name": "API key",
            },
        ),
        migrations.AddField(
            model_name="alertchannel",
            name="organization",
            field=models.ForeignKey(
                help_text="Only its members see this.",
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="edl.organization",
            ),
        ),
        migrations.CreateModel(
            name="Process",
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
                        help_text="Names the Process in commands, YAML and URLs.",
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
                ("processor", models.CharField(help_text="The code that handles the items.", max_length=120)),
                (
                    "options",
                    models.JSONField(blank=True, default=dict, help_text="The processor's settings."),
                ),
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
                    "storage_location",
                    models.CharField(
                        default="attachment", help_text="Where each Request's input is kept.", max_length=120
                    ),
                ),
                (
                    "has_input",
                    models.BooleanField(default=True, help_text="Whether a Request must bring data."),
                ),
                (
                    "has_output",
                    models.BooleanField(default=False, help_text="Whether the configured outputs run."),
                ),
                (
                    "synchronous",
                    models.BooleanField(
                        default=False, help_text="Apply all items in one transaction, while the caller waits."
                    ),
                ),
                (
                    "record_size",
                    models.PositiveIntegerField(
                        blank=True,
                        default=10000,
                        help_text="Items in each Line of an asynchronous Request.",
                        null=True,
                    ),
                ),
                (
                    "commit_items",
                    models.PositiveIntegerField(
                        blank=True, default=10000, help_text="Items between two commits of a Line.", null=True
                    ),
                ),
                (
                    "client",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.client",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.organization",
                    ),
                ),
            ],
            options={
                "verbose_name": "EDL Process",
                "verbose_name_plural": "EDL Processes",
                "ordering": ["key"],
            },
        ),
        migrations.AddField(
            model_name="configuration",
            name="process",
            field=models.ForeignKey(
                help_text="The Process that it may use.",
                on_delete=django.db.models.deletion.CASCADE,
                related_name="configurations",
                to="edl.process",
            ),
        ),
        migrations.CreateModel(
            name="Request",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("INITIAL", "Initial"),
                            ("PROCESSING", "Processing"),
                            ("ERROR", "Error"),
                            ("SUCCESS", "Success"),
                            ("VOIDED", "Voided"),
                        ],
                        default="INITIAL",
                        max_length=10,
                    ),
                ),
                ("attempt", models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ("lease_until", models.DateTimeField(editable=False, null=True)),
                ("due_at", models.DateTimeField(editable=False, null=True, verbose_name="next try")),
                ("woken_at", models.DateTimeField(editable=False, null=True)),
                ("crashes", models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ("pauses", models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                (
                    "error",
                    models.TextField(db_default="", default="", editable=False, verbose_name="error message"),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("READ", "Reading the input"),
                            ("WAIT", "Waiting for its turn"),
                            ("APPLY", "Applying the items"),
                            ("DELIVER", "Sending the outputs"),
                            ("DONE", "Done"),
                        ],
                        default="READ",
                        max_length=10,
                    ),
                ),
                (
                    "requested_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="request date"),
                ),
                ("started_at", models.DateTimeField(null=True, verbose_name="start date")),
                ("executed_at", models.DateTimeField(null=True, verbose_name="execution date")),
                (
                    "history_purged_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="history purged"),
                ),
                ("submitted_by", models.CharField(blank=True, max_length=200)),
                ("origin", models.CharField(blank=True, max_length=100)),
                ("idempotency_key", models.CharField(blank=True, max_length=255)),
                ("context", models.JSONField(blank=True, default=dict, verbose_name="context data")),
                ("pinned", models.JSONField(blank=True, default=dict)),
                ("response", models.TextField(blank=True)),
                (
                    "dry_run",
                    models.BooleanField(
                        default=False, help_text="It shows what would happen, and changes nothing."
                    ),
                ),
                (
                    "held",
                    models.BooleanField(
                        default=False, help_text="A guard stopped it before anything was applied."
                    ),
                ),
                ("failure", models.CharField(db_default="", default="", editable=False, max_length=16)),
                ("released_by", models.CharField(blank=True, max_length=200)),
                ("report", models.JSONField(blank=True, default=dict)),
                ("input_name", models.CharField(blank=True, max_length=255)),
                ("input_type", models.CharField(blank=True, max_length=255, verbose_name="content type")),
                ("input_size", models.PositiveBigIntegerField(default=0)),
                ("input_digest", models.CharField(blank=True, max_length=64)),
                ("storage_location", models.CharField(blank=True, max_length=120)),
                ("input_reference", models.CharField(blank=True, max_length=500)),
                ("format", models.CharField(blank=True, max_length=120, verbose_name="type of data")),
                ("format_options", models.JSONField(blank=True, default=dict)),
                ("remembered", models.JSONField(blank=True, default=dict)),
                ("reading", models.JSONField(blank=True, default=dict)),
                ("read_share", models.FloatField(default=0)),
                ("arrival", models.BigIntegerField(default=0)),
                ("turn", models.BigIntegerField(default=0)),
                ("parked", models.TextField(blank=True)),
                ("read", models.PositiveBigIntegerField(default=0, editable=False)),
                ("created", models.PositiveBigIntegerField(default=0, editable=False)),
                ("updated", models.PositiveBigIntegerField(default=0, editable=False)),
                ("unchanged", models.PositiveBigIntegerField(default=0, editable=False)),
                ("deleted", models.PositiveBigIntegerField(default=0, editable=False)),
                ("processed", models.PositiveBigIntegerField(default=0, editable=False)),
                ("skipped", models.PositiveBigIntegerField(default=0, editable=False)),
                ("rejected", models.PositiveBigIntegerField(default=0, editable=False)),
                ("removed", models.PositiveBigIntegerField(default=0, editable=False)),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="edl.organization"
                    ),
                ),
                (
                    "process",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="requests", to="edl.process"
                    ),
                ),
            ],
            options={
                "verbose_name": "EDL Request",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="OutputContent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("INITIAL", "Initial"),
                            ("PROCESSING", "Processing"),
                            ("ERROR", "Error"),
                            ("SUCCESS", "Success"),
                            ("VOIDED", "Voided"),
                        ],
                        default="INITIAL",
                        max_length=10,
                    ),
                ),
                ("attempt", models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ("lease_until", models.DateTimeField(editable=False, null=True)),
                ("due_at", models.DateTimeField(editable=False, null=True, verbose_name="next try")),
                ("woken_at", models.DateTimeField(editable=False, null=True)),
                ("crashes", models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                ("pauses", models.PositiveIntegerField(db_default=0, default=0, editable=False)),
                (
                    "error",
                    models.TextField(db_default="", default="", editable=False, verbose_name="error message"),
                ),
                ("idempotency_key", models.UUIDField(default=uuid.uuid4, editable=False)),
                ("executed_at", models.DateTimeField(null=True, verbose_name="execution date")),
                ("content", models.TextField(blank=True)),
                ("reply", models.TextField(blank=True)),
                ("digest", models.BigIntegerField(editable=False, null=True)),
                (
                    "line",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="edl.line",
                        verbose_name="request line",
                    ),
                ),
                (
                    "output",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="edl.configurationoutput",
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="outputs", to="edl.request"
                    ),
                ),
            ],
            options={
                "verbose_name": "Output Content",
                "verbose_name_plural": "Output Content",
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="line",
            name="request",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="lines",
                to="edl.request",
            ),
        ),
        migrations.CreateModel(
            name="Intervention",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("by", models.CharField(blank=True, max_length=200)),
                ("action", models.CharField(max_length=20)),
                ("size", models.BigIntegerField()),
                ("lines", models.JSONField(default=list)),
                ("first_line", models.BigIntegerField(default=0)),
                ("last_line", models.BigIntegerField(default=0)),
                ("changes", models.JSONField(default=dict)),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="interventions",
                        to="edl.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cause",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.BigIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("item", "Rejected"),
                            ("line", "Failed Line"),
                            ("output", "Not sent"),
                            ("request", "Failed Request"),
                            ("held", "Held"),
                        ],
                        max_length=10,
                    ),
                ),
                ("field", models.TextField()),
                ("text", models.TextField()),
                ("example", models.TextField()),
                ("size", models.BigIntegerField()),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="edl.organization",
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="causes",
                        to="edl.request",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.BigIntegerField()),
                ("values", models.TextField()),
                (
                    "line",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="edl.line",
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="edl.request"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Target",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=300)),
                ("last_turn", models.BigIntegerField(default=0)),
                ("purged_through", models.BigIntegerField(default=0)),
                (
                    "client",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="edl.client"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="request",
            name="target",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="requests",
                to="edl.target",
            ),
        ),
        migrations.AddField(
            model_name="line",
            name="target",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="edl.target",
            ),
        ),
        migrations.AddConstraint(
            model_name="configurationoutput",
            constraint=models.UniqueConstraint(
                fields=("configuration", "sequence"), name="output_sequence_unique"
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(condition=models.Q(("sent_at", None)), fields=["due_at"], name="alert_unsent"),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(fields=("incident", "channel", "cleared"), name="alert_once"),
        ),
        migrations.AddConstraint(
            model_name="organization",
            constraint=models.UniqueConstraint(fields=("client", "key"), name="organization_key_unique"),
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.UniqueConstraint(
                condition=models.Q(("cleared_at", None)), fields=("key",), name="incident_open_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="alertchannel",
            constraint=models.UniqueConstraint(fields=("client", "key"), name="edl_alertchannel_key_unique"),
        ),
        migrations.AddConstraint(
            model_name="process",
            constraint=models.UniqueConstraint(
                condition=models.Q(("client", None)),
                fields=("key",),
                name="process_key_unique",
                violation_error_message="Another Process has this search key.",
            ),
        ),
        migrations.AddConstraint(
            model_name="process",
            constraint=models.UniqueConstraint(fields=("client", "key"), name="process_key_unique_in_client"),
        ),
        migrations.AddConstraint(
            model_name="process",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("synchronous", True),
                    models.Q(("commit_items__isnull", False), ("record_size__isnull", False)),
                    _connector="OR",
                ),
                name="process_asynchronous_sizes",
                violation_error_message="An asynchronous Process needs Record Size and Commit Items.",
            ),
        ),
        migrations.AddConstraint(
            model_name="process",
            constraint=models.CheckConstraint(
                condition=models.Q(("commit_items__gte", 1), ("record_size__range", (1, 100000))),
                name="process_sizes_in_range",
                violation_error_message="Record Size is from 1 to 100,000, and Commit Items at least 1.",
            ),
        ),
        migrations.AddConstraint(
            model_name="configuration",
            constraint=models.UniqueConstraint(fields=("client", "process"), name="configuration_unique"),
        ),
        migrations.AddIndex(
            model_name="outputcontent",
            index=models.Index(fields=["status", "output", "id"], name="output_queue"),
        ),
        migrations.AddConstraint(
            model_name="outputcontent",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["INITIAL", "PROCESSING", "ERROR", "SUCCESS", "VOIDED"])),
                name="outputcontent_status_known",
            ),
        ),
        migrations.AddIndex(
            model_name="cause",
            index=models.Index(fields=["digest", "request"], name="cause_digest"),
        ),
        migrations.AddConstraint(
            model_name="cause",
            constraint=models.UniqueConstraint(fields=("request", "digest"), name="cause_unique"),
        ),
        migrations.AddConstraint(
            model_name="target",
            constraint=models.UniqueConstraint(fields=("client", "name"), name="target_unique"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["stage", "id"], name="request_stage"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["status", "id"], name="request_status"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["requested_at"], name="request_date"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["origin", "id"], name="request_origin"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["input_reference"], name="request_input"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["target", "arrival"], name="request_arrival"),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(fields=["target", "stage", "turn"], name="request_queue"),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["INITIAL", "PROCESSING", "ERROR", "SUCCESS", "VOIDED"])),
                name="request_status_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "read__gte",
                        django.db.models.expressions.CombinedExpression(
                            django.db.models.expressions.CombinedExpression(
                                django.db.models.expressions.CombinedExpression(
                                    django.db.models.expressions.CombinedExpression(
                                        django.db.models.expressions.CombinedExpression(
                                            django.db.models.expressions.CombinedExpression(
                                                models.F("created"), "+", models.F("updated")
                                            ),
                                            "+",
                                            models.F("unchanged"),
                                        ),
                                        "+",
                                        models.F("deleted"),
                                    ),
                                    "+",
                                    models.F("processed"),
                                ),
                                "+",
                                models.F("skipped"),
                            ),
                            "+",
                            models.F("rejected"),
                        ),
                    )
                ),
                name="request_counts_add_up",
            ),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("organization", "process", "idempotency_key"),
                name="request_idempotency_key_unique",
            ),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(fields=["request", "single", "status", "id"], name="line_of_request"),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(
                condition=models.Q(("status", "ERROR"), _negated=True),
                fields=["status", "id"],
                name="line_not_in_error",
            ),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(
                condition=models.Q(("key__isnull", False)), fields=["target", "key"], name="line_key"
            ),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(
                condition=models.Q(("digest__isnull", False)),
                fields=["digest", "request", "id"],
                name="line_cause",
            ),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(
                condition=models.Q(("marked", True)), fields=["request", "id"], name="line_marked"
            ),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(
                condition=models.Q(("carrier__isnull", False)), fields=["carrier"], name="line_carrier"
            ),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(
                condition=models.Q(("lease_until__isnull", False)), fields=["lease_until"], name="line_leased"
            ),
        ),
        migrations.AddConstraint(
            model_name="line",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["INITIAL", "PROCESSING", "ERROR", "SUCCESS", "VOIDED"])),
                name="line_status_known",
            ),
        ),
    ]
