import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("edl", "0005_current_outputs"),
    ]

    operations = [
        migrations.CreateModel(
            name="KeptKeys",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("target", models.CharField(max_length=300)),
                ("fields", models.JSONField()),
                ("scope", models.JSONField(null=True)),
                ("keys", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="line",
            name="fingerprint",
            field=models.BigIntegerField(editable=False, null=True),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(
                condition=models.Q(("fingerprint__isnull", False)),
                fields=["target", "fingerprint"],
                name="line_fingerprint",
            ),
        ),
        migrations.AddField(
            model_name="keptkeys",
            name="request",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="edl.request"
            ),
        ),
    ]
