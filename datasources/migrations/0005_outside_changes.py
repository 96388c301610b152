import django.db.models.deletion
from django.db import migrations, models

# It runs as its owner, so that a role which may write only a dataset's table can still do so.
FUNCTION = """
CREATE FUNCTION loadbay_note_outside_change() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = {schema}, pg_temp SET TimeZone = 'UTC' AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO datasources_outsidechange (dataset_id) VALUES (TG_ARGV[0]::bigint);
    ELSE
        INSERT INTO datasources_outsidechange (dataset_id, "key")
        SELECT DISTINCT TG_ARGV[0]::bigint, (
            SELECT json_agg(version ->> name ORDER BY number)::text
            FROM unnest(TG_ARGV[1:]) WITH ORDINALITY columns (name, number)
        )
        FROM (VALUES (to_jsonb(OLD)), (to_jsonb(NEW))) versions (version) WHERE version IS NOT NULL;
    END IF;
    RETURN NULL;
END $$"""


def create_function(apps, schema_editor):
    """A watched dataset's triggers call this with the dataset's id and the names of its key's columns."""
    if schema_editor.connection.vendor == "postgresql":
        with schema_editor.connection.cursor() as cursor:
            cursor.execute("SELECT quote_ident(current_schema())")
            cursor.execute(FUNCTION.format(schema=cursor.fetchone()[0]))


def drop_function(apps, schema_editor):
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("DROP FUNCTION loadbay_note_outside_change CASCADE")


def drop_autoincrement(apps, schema_editor):
    """SQLite would read the counter for each loaded row. The table's index is made after this."""
    if schema_editor.connection.vendor == "sqlite":
        schema_editor.execute("DROP TABLE datasources_outsidechange")
        schema_editor.execute(
            "CREATE TABLE datasources_outsidechange"
            ' (id integer NOT NULL PRIMARY KEY, "key" text NULL, dataset_id bigint NOT NULL)'
        )


class Migration(migrations.Migration):
    dependencies = [
        ("datasources", "0004_suppliers"),
    ]

    operations = [
        migrations.CreateModel(
            name="OwnDeletion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="OutsideChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField(null=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="datasources.dataset",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["dataset", "id"], name="outside_change_of_dataset")],
            },
        ),
        migrations.RunPython(drop_autoincrement, migrations.RunPython.noop),
        migrations.RunPython(create_function, drop_function),
    ]
