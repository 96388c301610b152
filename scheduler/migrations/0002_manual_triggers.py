from typing import Any

from django.db import migrations, models


def note_manual_triggers(apps: Any, schema_editor: Any) -> None:
    waiting = apps.get_model("scheduler", "Job").objects.exclude(remembered_trigger="")
    automatic = r"^(Schedule$|Success of |New data of )"
    waiting.exclude(remembered_trigger__regex=automatic).update(remembered_manual=True)


class Migration(migrations.Migration):
    dependencies = [("scheduler", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="job",
            name="remembered_manual",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.RunPython(note_manual_triggers, migrations.RunPython.noop),
    ]
