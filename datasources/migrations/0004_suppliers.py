from django.db import migrations, models
from django.db.models import Max

from edl.data.names import folded


def fill_suppliers(apps, schema_editor):
    """From what each source remembered, and from the latest input of each source and Process."""
    Request, Supplier = apps.get_model("edl", "Request"), apps.get_model("edl", "Supplier")
    applied = Request.objects.filter(dry_run=False, read__gt=0, process__has_input=True).exclude(
        started_at=None
    )
    applied = applied.exclude(reading__used__has_key="corrected_rejects").order_by()
    of_sources = applied.filter(origin__startswith="source:").values("origin")
    of_processes = applied.exclude(origin__startswith="source:").values("organization", "process")
    found = {}
    for groups in (of_sources, of_processes):
        for pk in groups.annotate(latest=Max("pk")).values_list("latest", flat=True):
            request = Request.objects.only("organization", "process", "origin", "reading").get(pk=pk)
            key = request.origin if groups is of_sources else f"process:{request.process_id}"
            found[request.organization_id, key] = shown_by(request.reading)
    for source in apps.get_model("datasources", "Source").objects.all():
        remembered = found.setdefault((source.organization_id, f"source:{source.pk}"), {})
        for name, entry in source.remembered.items():
            remembered[folded(name)] = entry | remembered.get(folded(name), {})
    Supplier.objects.bulk_create(
        Supplier(organization_id=organization, key=key, remembered=remembered)
        for (organization, key), remembered in found.items()
    )


def shown_by(reading):
    used = reading.get("used", {})
    dialect = {"dialect": used.get("format", "") + used.get("separator", "")}
    shown = {
        folded(field): dialect | entry
        for field, convention in reading.get("conventions", {}).items()
        if (
            entry := {n: convention[n] for n in ("decimal_mark", "date_order", "currency") if n in convention}
        )
    }
    whole = {
        n: used[n] for n in ("charset", "separator") if used.get(n) and not used[n].lower().startswith("utf")
    }
    return shown | {"": whole | ({"columns": [reading["fields"]]} if reading.get("fields") else {})}


class Migration(migrations.Migration):
    dependencies = [("datasources", "0003_uncompressed_pushes"), ("edl", "0004_suppliers")]

    operations = [
        migrations.RunPython(fill_suppliers),
        migrations.RemoveField(model_name="source", name="remembered"),
        migrations.RemoveField(model_name="source", name="remembered_from"),
        migrations.AddField(
            model_name="source",
            name="listed",
            field=models.TextField(blank=True, db_default="", editable=False),
        ),
        migrations.AddField(
            model_name="importedfile",
            name="passed_over",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
