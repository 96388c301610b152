import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import scheduler.jobs.schedules
import scheduler.models.routes


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("connectors", "0001_initial"),
        ("datasources", "0001_initial"),
        ("edl", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Listener",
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
                        help_text="A handler that is registered under this id gets the messages that name no route.",
                        max_length=120,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores, and start with a letter or digit.",
                            )
                        ],
                        verbose_name="listener id",
                    ),
                ),
                (
                    "enabled",
                    models.BooleanField(default=True, help_text="While off, messages wait in the queue."),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="The environment variable that holds the queue's name.",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z_][A-Za-z0-9_]*\\Z",
                                "Give the name of an environment variable, not the queue's own name.",
                            )
                        ],
                    ),
                ),
                ("type", models.CharField(help_text="The kind of broker.", max_length=120)),
                ("connection", models.JSONField(blank=True, default=dict)),
                (
                    "pool_size",
                    models.PositiveIntegerField(
                        default=10,
                        help_text="Threads that process its messages.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                (
                    "prefix",
                    models.CharField(
                        default="default", help_text="Starts the threads' names.", max_length=60
                    ),
                ),
                (
                    "shutdown_timeout",
                    models.PositiveIntegerField(
                        default=300,
                        help_text="Seconds that running work gets to finish at a stop.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                    ),
                ),
                (
                    "visibility_timeout",
                    models.PositiveIntegerField(
                        default=120,
                        help_text="Seconds until a message that failed is tried again.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(43200),
                        ],
                    ),
                ),
                (
                    "poll_wait",
                    models.PositiveIntegerField(
                        default=10,
                        help_text="Seconds that one poll waits for messages.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                    ),
                ),
                (
                    "dlq_suffix",
                    models.CharField(
                        default="-dlq",
                        help_text="Added to the queue's name, it names the dead-letter queue.",
                        max_length=40,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_.:-]+\\Z", "Use letters, digits and the signs _ . : -"
                            )
                        ],
                        verbose_name="DLQ suffix",
                    ),
                ),
                (
                    "retry",
                    models.PositiveIntegerField(
                        default=2,
                        help_text="Further tries before a message goes to the dead-letter queue.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                    ),
                ),
                (
                    "max_allowed_pull_size",
                    models.PositiveIntegerField(
                        default=10,
                        help_text="The most messages that one pull asks for.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "props",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='For its handler. With {"process": "KEY"}, that Process takes each body as an item.',
                        validators=[scheduler.models.routes.validate_props],
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        help_text="Its client is the account. It gets the messages that name no retailer.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.organization",
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
            },
        ),
        migrations.CreateModel(
            name="AccountSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "external_account",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='Its id in the other system, in one or more parts: {"projectKey": "a", "uid": "1"}',
                        validators=[scheduler.models.routes.validate_props],
                        verbose_name="external account",
                    ),
                ),
                ("external_id", models.CharField(editable=False, max_length=64, null=True, unique=True)),
                (
                    "general",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="Any JSON object. Handlers can read it.",
                        validators=[scheduler.models.routes.validate_props],
                        verbose_name="general settings",
                    ),
                ),
                (
                    "custom",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="Each value under what follows the base path in its key.",
                        validators=[scheduler.models.routes.validate_props],
                        verbose_name="own settings",
                    ),
                ),
                (
                    "log_level",
                    models.CharField(
                        blank=True,
                        choices=[("DEBUG", "DEBUG"), ("INFO", "INFO"), ("WARN", "WARN"), ("ERROR", "ERROR")],
                        help_text="For this organization's work. That of the default organization holds for all the rest.",
                        max_length=5,
                    ),
                ),
                (
                    "organization",
                    models.OneToOneField(
                        help_text="The retailer. Its client is the account.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="edl.organization",
                    ),
                ),
            ],
            options={
                "verbose_name": "account settings",
                "verbose_name_plural": "account settings",
                "ordering": ["organization_id"],
            },
        ),
        migrations.CreateModel(
            name="Job",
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
                        help_text="Names the job in YAML and URLs.",
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores, and start with a letter or digit.",
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                (
                    "route",
                    models.CharField(blank=True, help_text="Names a handler and its props.", max_length=120),
                ),
                ("handler", models.CharField(blank=True, help_text="The code that runs.", max_length=120)),
                (
                    "cron",
                    models.CharField(
                        blank=True,
                        help_text="Minute, hour, day, month and weekday: 0 3 * * * is every day at 03:00. Empty for none.",
                        max_length=200,
                        validators=[scheduler.jobs.schedules.validate_cron],
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        default="UTC",
                        help_text="Whose clocks the cron line follows. Date ranges are always in UTC.",
                        max_length=64,
                        validators=[scheduler.jobs.schedules.validate_zone],
                    ),
                ),
                (
                    "paused",
                    models.BooleanField(
                        default=False, help_text="Only Run now and the API start a paused job."
                    ),
                ),
                ("due_at", models.DateTimeField(editable=False, null=True, verbose_name="next run")),
                ("remembered_trigger", models.CharField(blank=True, editable=False, max_length=200)),
                ("previous_end", models.DateTimeField(editable=False, null=True)),
                ("custom_start", models.DateTimeField(editable=False, null=True)),
                ("custom_end", models.DateTimeField(editable=False, null=True)),
                ("props", models.JSONField(blank=True, default=dict, editable=False)),
                ("last_run", models.JSONField(blank=True, default=dict, editable=False)),
                (
                    "after_job",
                    models.ForeignKey(
                        blank=True,
                        help_text="Run whenever this other job has succeeded.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="followers",
                        to="scheduler.job",
                    ),
                ),
                (
                    "after_source",
                    models.ForeignKey(
                        blank=True,
                        help_text="Run whenever new data from this source has been loaded.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasources.source",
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
                    "connector",
                    models.ForeignKey(
                        blank=True,
                        help_text="The sources that feed it are imported.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="connectors.connector",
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
                        blank=True,
                        help_text="The sources that feed it are imported. With none, it runs on one empty item.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="edl.process",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        help_text="What is new in it is imported.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="datasources.source",
                    ),
                ),
                (
                    "stream",
                    models.ForeignKey(
                        blank=True,
                        help_text="Every change until now is sent.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="connectors.stream",
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="JobRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("trigger", models.CharField(max_length=200, verbose_name="started by")),
                ("start", models.DateTimeField(verbose_name="range start")),
                ("end", models.DateTimeField(verbose_name="range end")),
                ("custom", models.BooleanField(default=False, verbose_name="custom date range")),
                ("props", models.JSONField(default=dict)),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("ended_at", models.DateTimeField(null=True, verbose_name="ended")),
                ("successful", models.BooleanField(default=False)),
                ("response", models.TextField(blank=True)),
                ("launched", models.BooleanField(default=False)),
                ("stream_mark", models.BigIntegerField(null=True)),
                ("children", models.ManyToManyField(related_name="+", to="edl.request")),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="scheduler.job",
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
            name="ListenerLease",
            fields=[
                (
                    "listener",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="lease",
                        serialize=False,
                        to="scheduler.listener",
                    ),
                ),
                ("holder", models.CharField(blank=True, max_length=200)),
                ("until", models.DateTimeField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("STOPPED", "Stopped"),
                            ("CONNECTING", "Connecting"),
                            ("LISTENING", "Listening"),
                            ("WAITING", "Waiting for its Requests"),
                            ("RECONNECTING", "Reconnecting"),
                            ("FAILED", "Failed"),
                        ],
                        default="STOPPED",
                        max_length=20,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Intake",
            fields=[
                (
                    "request",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="edl.request",
                    ),
                ),
                ("messages", models.BinaryField()),
                ("lanes", models.PositiveIntegerField()),
                (
                    "listener",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="scheduler.listener"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="FailedMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("message_id", models.TextField(verbose_name="message id")),
                ("key", models.TextField(blank=True)),
                ("body", models.BinaryField()),
                ("digest", models.CharField(max_length=64)),
                ("position", models.PositiveIntegerField(default=0)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("RETRYING", "To be tried again"),
                            ("HELD", "Behind an earlier message"),
                            ("DEAD", "Dead letter"),
                            ("SETTLED", "Settled"),
                        ],
                        max_length=10,
                    ),
                ),
                ("cause", models.TextField()),
                ("tries", models.PositiveIntegerField(default=0)),
                (
                    "failed_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="last failure"),
                ),
                ("due_at", models.DateTimeField(null=True, verbose_name="next try")),
                ("copy", models.TextField(blank=True)),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="edl.organization"
                    ),
                ),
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
                    "listener",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="failures",
                        to="scheduler.listener",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Burst",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("size", models.PositiveIntegerField()),
                ("acknowledged", models.BooleanField(default=False)),
                (
                    "listener",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bursts",
                        to="scheduler.listener",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("digest", models.CharField(max_length=32, primary_key=True, serialize=False)),
                (
                    "burst",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="scheduler.burst"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Route",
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
                        help_text="What messages and jobs call the route.",
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.-]*\\Z",
                                "Use letters, digits, dots, hyphens and underscores, and start with a letter or digit.",
                            )
                        ],
                        verbose_name="name",
                    ),
                ),
                ("handler", models.CharField(help_text="The code that runs.", max_length=120)),
                (
                    "props",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="Settings that the handler is given.",
                        validators=[scheduler.models.routes.validate_props],
                    ),
                ),
                (
                    "client",
                    models.ForeignKey(
                        blank=True,
                        help_text="Leave empty for a route that serves every client.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="edl.client",
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
            },
        ),
        migrations.CreateModel(
            name="Setup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "connector_name",
                    models.CharField(
                        default="loadbay",
                        help_text="Goes into the keys below.",
                        max_length=60,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z-]+\\Z", "Use only the letters a to z and hyphens."
                            )
                        ],
                    ),
                ),
                (
                    "base_path_key",
                    models.CharField(
                        default="fc.connect.<connector-name>",
                        help_text="Every key of your own starts with this.",
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A([\\w.-]|<connector-name>)+\\Z",
                                "Use letters, digits, dots, hyphens, underscores and <connector-name>.",
                            )
                        ],
                    ),
                ),
                (
                    "account_mapping_key",
                    models.CharField(
                        default="fc.connect.<connector-name>.account-mapping",
                        help_text="The key of an organization's account mapping.",
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A([\\w.-]|<connector-name>)+\\Z",
                                "Use letters, digits, dots, hyphens, underscores and <connector-name>.",
                            )
                        ],
                    ),
                ),
                (
                    "general_key",
                    models.CharField(
                        default="fc.connect.<connector-name>.general",
                        help_text="The key of an organization's general settings.",
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A([\\w.-]|<connector-name>)+\\Z",
                                "Use letters, digits, dots, hyphens, underscores and <connector-name>.",
                            )
                        ],
                    ),
                ),
                (
                    "log_level_key",
                    models.CharField(
                        default="fc.connect.<connector-name>.log-level",
                        help_text="The key of the log level.",
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A([\\w.-]|<connector-name>)+\\Z",
                                "Use letters, digits, dots, hyphens, underscores and <connector-name>.",
                            )
                        ],
                    ),
                ),
                (
                    "config_prefix",
                    models.CharField(
                        default="fc.connect.<connector-name>.data-sync",
                        help_text="A job's key is this, a dot and the job's name.",
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A([\\w.-]|<connector-name>)+\\Z",
                                "Use letters, digits, dots, hyphens, underscores and <connector-name>.",
                            )
                        ],
                    ),
                ),
                (
                    "message_listener_mode",
                    models.CharField(
                        blank=True,
                        help_text="The transport expected for short work, such as sqs or redis.",
                        max_length=40,
                    ),
                ),
                (
                    "batch_listener_mode",
                    models.CharField(
                        blank=True, help_text="The transport expected for batches.", max_length=40
                    ),
                ),
                (
                    "available_listeners",
                    models.JSONField(
                        blank=True,
                        help_text="The types of listener that start. Without a list, all do.",
                        null=True,
                    ),
                ),
            ],
            options={
                "verbose_name": "connector setup",
                "verbose_name_plural": "connector setup",
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="setup_is_one_row")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["due_at"], name="job_due"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("client", "key"), name="scheduler_job_key_unique"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("custom_end", None), ("custom_start", None)),
                    models.Q(
                        ("custom_end__isnull", False),
                        ("custom_start__isnull", False),
                        ("custom_start__lte", models.F("custom_end")),
                    ),
                    _connector="OR",
                ),
                name="job_custom_range_in_order",
            ),
        ),
        migrations.AddIndex(
            model_name="jobrun",
            index=models.Index(fields=["job", "id"], name="run_of_job"),
        ),
        migrations.AddConstraint(
            model_name="jobrun",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)), fields=("job",), name="job_one_run_at_a_time"
            ),
        ),
        migrations.AddIndex(
            model_name="failedmessage",
            index=models.Index(fields=["listener", "state", "due_at"], name="failure_of_listener"),
        ),
        migrations.AddIndex(
            model_name="failedmessage",
            index=models.Index(
                condition=models.Q(("copy", ""), ("state", "DEAD")),
                fields=["listener"],
                name="failure_to_copy",
            ),
        ),
        migrations.AddIndex(
            model_name="burst",
            index=models.Index(fields=["listener", "received_at"], name="burst_of_listener"),
        ),
        migrations.AddConstraint(
            model_name="route",
            constraint=models.UniqueConstraint(
                condition=models.Q(("client", None)),
                fields=("key",),
                name="route_name_unique",
                violation_error_message="Another route has this name.",
            ),
        ),
        migrations.AddConstraint(
            model_name="route",
            constraint=models.UniqueConstraint(fields=("client", "key"), name="route_name_unique_in_client"),
        ),
    ]
