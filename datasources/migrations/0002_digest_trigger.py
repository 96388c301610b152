from django.db import migrations


def create_function(apps, schema_editor):
    """Every dataset's table calls this when something other than the loader changes a row."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute(
            "CREATE OR REPLACE FUNCTION loadbay_forget_digest() RETURNS trigger LANGUAGE plpgsql"
            " AS 'BEGIN NEW._digest := NULL; NEW._request := NULL; NEW._position := NULL; RETURN NEW; END'"
        )


class Migration(migrations.Migration):
    dependencies = [("datasources", "0001_initial")]
    operations = [migrations.RunPython(create_function, migrations.RunPython.noop)]
