import json
import logging

from prometheus_client.parser import text_string_to_metric_families

from edl.logs import JsonFormatter
from tests.api import Api, make_organization
from tests.loading import make_dataset, priced, run
from tests.sources import make_source


def samples(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {
        (s.name, *(s.labels[name] for name in sorted(s.labels))): s.value for f in families for s in f.samples
    }


def test_metrics_need_a_key_and_show_only_its_organizations(database):
    run(make_dataset(sku="text", price="decimal"), priced(a=1, b=2, c="x"))
    make_source("push")
    own = samples(Api())
    assert own["loadbay_requests", "default", "default", "load-products", "ERROR"] == 1
    assert own["loadbay_items", "default", "default", "created", "load-products"] == 2
    assert own["loadbay_source_late", "default", "default", "acme"] == 0
    assert (own["loadbay_problems", "rejected"], own["loadbay_problems", "unchecked"]) == (1, 0)
    other = samples(Api(make_organization("other")))
    assert {key[0] for key in other} == {"loadbay_working", "loadbay_problems"}
    assert other["loadbay_problems", "rejected"] == 0
    assert Api(token="").get("/metrics").status_code == 401
    assert Api(scopes=["submit"]).get("/metrics").status_code == 403
    assert Api(processes=["x"]).get("/metrics").status_code == 403


def test_json_logs_carry_the_request_and_its_process(db, caplog):
    caplog.handler.setFormatter(JsonFormatter())
    request = run(make_dataset(sku="text", price="decimal"), priced(a=1))
    logging.getLogger("loadbay").warning("Afterwards")
    *_, ended, later = map(json.loads, caplog.text.splitlines())
    assert (ended["request"], ended["process"]) == (request.pk, "load-products")
    assert ended["message"] == f"{request} ended in Success: 1 read, 1 created."
    assert "request" not in later
