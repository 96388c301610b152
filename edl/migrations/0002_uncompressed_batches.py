from django.db import migrations


def store_as_they_are(apps, schema_editor):
    """Batches are compressed already, and PostgreSQL would spend time on trying again."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("ALTER TABLE edl_line ALTER COLUMN data SET STORAGE EXTERNAL")


class Migration(migrations.Migration):
    dependencies = [("edl", "0001_initial")]
    operations = [migrations.RunPython(store_as_they_are, migrations.RunPython.noop)]
