import sys

import pytest

from tests.campaign.campaign import campaign
from tests.campaign.faults import KINDS, plan
from tests.campaign.model import DOUBLED, judge


def test_a_seed_gives_one_plan_and_another_seed_another():
    assert plan(1, 200) == plan(1, 200) != plan(2, 200)
    assert len(plan(1, 200)) == 200


@pytest.mark.skipif(sys.platform != "linux", reason="The campaign finds child processes in /proc.")
@pytest.mark.timeout(400)
def test_one_fault_of_each_kind_harms_nothing(tmp_path):
    verdict = campaign(1, KINDS, tmp_path, pace=0.3)
    assert verdict.findings == []
    assert all(verdict.ledger.values())
    assert any("_delete" in record for call in verdict.results["calls"] for record in call["records"])

    verdict.results["receipts"].append(verdict.results["receipts"][-1])
    assert DOUBLED in dict(judge(verdict.ledger, verdict.results))
