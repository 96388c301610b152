from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("edl", "0004_suppliers"),
    ]

    operations = [
        migrations.AddField(
            model_name="configurationoutput",
            name="sent_fields",
            field=models.JSONField(blank=True, default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="outputcontent",
            name="overtaken",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
    ]
