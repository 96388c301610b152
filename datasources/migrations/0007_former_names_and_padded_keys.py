from django.db import migrations, models

PADDING = " \t\r\n\xa0\u2007\u2009\u202f\u3000\u200b\ufeff"


def index_padded_keys(apps, schema_editor):
    """Keys are trimmed from now on. Where some are stored with padding, an index finds them by the rest."""
    quote = schema_editor.quote_name
    for dataset in apps.get_model("datasources", "Dataset").objects.exclude(table=""):
        fields = {field.name: field for field in dataset.fields.filter(name__in=dataset.key_fields)}
        terms = {
            column: f"trim({column}, '{PADDING}')" if field.type == "text" else column
            for field in map(fields.get, dataset.key_fields)
            for column in [quote(field.column)]
        }
        padded = " OR ".join(f"{column} <> {term}" for column, term in terms.items() if term != column)
        if not padded:
            continue
        with schema_editor.connection.cursor() as cursor:
            cursor.execute(f"SELECT 1 FROM {quote(dataset.table)} WHERE {padded} LIMIT 1")
            if cursor.fetchone():
                indexed = ", ".join(f"({term})" for term in terms.values())
                cursor.execute(f"CREATE INDEX trimmed_{dataset.pk:d} ON {quote(dataset.table)} ({indexed})")
                dataset.has_padded_keys = True
                dataset.save(update_fields=["has_padded_keys"])


class Migration(migrations.Migration):
    dependencies = [("datasources", "0006_tag_changes")]

    operations = [
        migrations.AddField(
            model_name="field",
            name="former_names",
            field=models.JSONField(default=list, editable=False),
        ),
        migrations.AddField(
            model_name="dataset",
            name="has_padded_keys",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.RunPython(index_padded_keys),
    ]
