from django.db import migrations


def store_as_they_are(apps, schema_editor):
    """PostgreSQL's own compression would take longer than all the rest of a push."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("ALTER TABLE datasources_pushchunk ALTER COLUMN data SET STORAGE EXTERNAL")


class Migration(migrations.Migration):
    dependencies = [("datasources", "0002_digest_trigger")]
    operations = [migrations.RunPython(store_as_they_are, migrations.RunPython.noop)]
