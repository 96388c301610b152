import pytest
import yaml

import edl
from edl.config.applying import apply_file, dump_configuration
from edl.engine.inline import work_on
from edl.models import Organization
from scheduler.models import Setup
from scheduler.routes.handlers import Handler, handlers, process_of

CONFIGURATION = """
connector-name: my-shop
job-scheduler: {config-prefix: "fc.connect.<connector-name>.sync"}
routes:
  - {name: fc.connect.stock, handler: StockJob, props: {page-size: 500, region: north}}
"""


@pytest.fixture
def seen():
    calls = []

    @edl.register("StockJob")
    class StockJob(Handler):
        def handle(self, item):
            calls.append((dict(item), self.props))

    yield calls
    handlers.remove("StockJob")


def apply(tmp_path, text):
    (tmp_path / "a.yml").write_text(text)
    return apply_file(tmp_path / "a.yml")


def test_a_handler_gets_the_props_of_its_route_under_those_of_the_run(sqlite, tmp_path, seen):
    apply(tmp_path, CONFIGURATION)
    process = process_of(Organization.objects.named(), route="fc.connect.stock")
    request = work_on(edl.add_request(process, [{}], context={"props": {"region": "south"}}))
    assert request.processed == 1
    assert seen == [({}, {"page-size": 500, "region": "south"})]


def test_keys_are_built_from_the_connector_name_and_dumped_as_written(sqlite, tmp_path, seen):
    apply(tmp_path, CONFIGURATION)
    assert Setup.current().job_key("stock") == "fc.connect.my-shop.sync.stock"
    assert Setup.current().key("general_key") == "fc.connect.my-shop.general"
    assert yaml.safe_load(dump_configuration()).items() >= yaml.safe_load(CONFIGURATION).items()
    assert apply(tmp_path, yaml.dump({"fluent-connect": yaml.safe_load(CONFIGURATION)})).changes == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("routes: [{name: a, handler: Nope}]", 'route "a", handler: There is no handler "Nope"'),
        ("routes: [{name: a, handler: StockJob, props: 3}]", "props: Give a mapping"),
        ("connector-name: My_Shop", "connector-name: Use only the letters"),
        ("configuration: {base-key: x}", 'There is no key "base-key"'),
    ],
)
def test_a_fault_is_refused_by_name(sqlite, tmp_path, seen, text, message):
    with pytest.raises(edl.Refused, match=message):
        apply(tmp_path, text)
