import io

import pytest
from django.db.models import Count, F, Sum

from edl.inbox.workbooks import write_rejects
from edl.models import Cause, Line, OutputContent, Request
from tests.loading import make_dataset


@pytest.fixture
def products(db):
    """Afterwards, the counts by cause must be those of the Lines and outputs."""
    yield make_dataset(sku="text", name="text", price="decimal")
    true = {}
    for rows, size in ((Line.objects, Sum(F("size") - F("cursor"))), (OutputContent.objects, Count("pk"))):
        errors = rows.filter(status="ERROR", request__dry_run=False).values_list("request", "digest")
        true |= {(request, digest): n for request, digest, n in errors.annotate(n=size)}
    parts = Cause.objects.exclude(kind__in=("request", "held"))
    assert {(cause.request_id, cause.digest): cause.size for cause in parts} == true
    in_error = Request.objects.filter(status="ERROR", dry_run=False)
    assert not in_error.filter(causes=None).exists()
    assert not Cause.objects.filter(request__status__in=("SUCCESS", "VOIDED")).exists()


@pytest.fixture
def download():
    def written(causes=None):
        write_rejects(Cause.objects.all() if causes is None else causes, file := io.BytesIO())
        return io.BytesIO(file.getvalue())

    return written
