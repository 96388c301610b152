"""One campaign, from an empty database to the model's verdict."""

import json
import random
import time
from dataclasses import dataclass

from tests.campaign import faults
from tests.campaign.model import judge
from tests.campaign.premises import WORKERS, running_site
from tests.campaign.results import results_of, unfinished
from tests.campaign.senders import Senders
from tests.waiting import until

#: With the faults over, nothing may stand still for longer. The longest pause of the engine is 20 seconds.
STUCK_SECONDS = 45
_LONGEST_RECOVERY = 240


@dataclass
class Verdict:
    ledger: dict
    results: dict
    findings: list


def campaign(seed, count, folder, *, pace=1, may_mount=True, tell=print):
    """Logs, and the evidence as JSON, are left in the folder. `pace` scales the time between faults."""
    began = time.monotonic()
    with running_site(folder, may_mount) as site:
        senders, up = Senders(site, seed), time.monotonic()
        with senders.at_work():
            faults.inflict(site, faults.plan(seed, count, pace), tell)
        site.revive_the_dead()
        healed = time.monotonic()
        senders.trigger_job()  # The last fetch may have met a full disk.
        _recovered(site, senders, idle=[])
        idle = [name for name in WORKERS if not _works_alone(site, senders, name)]
        site.revive_the_dead()
        verdict = _recovered(site, senders, idle, patience=10)
    (folder / "evidence.json").write_text(json.dumps(vars(verdict)))
    requests = verdict.results["requests"]
    tell(
        f"Seed {seed}: {count} faults in {healed - up:.0f} s, after {up - began:.0f} s to start and with"
        f" {time.monotonic() - healed:.0f} s to recover and check. The disk was a {site.disk.name}.\n"
        f"Acknowledged: {', '.join(f'{len(sent)} {name}' for name, sent in senders.ledger.items())}.\n"
        f"{len(requests)} Requests read {sum(each['counts']['read'] for each in requests)} items."
        f" {sum(each['counts']['deleted'] for each in requests)} were deletions, on their way in or out."
        f" The job ran {len(verdict.results['runs'])} times."
        f" The shop took {len(site.shop.taken)} calls and failed {site.shop.failed}.\n"
        f"The API's answers: {dict(sorted(senders.answers.items()))}."
    )
    return verdict


def _recovered(site, senders, idle, patience=STUCK_SECONDS):
    """Wait until the model is content, or nothing moves any more."""
    seen = {"glimpses": senders.glimpses, "wrong_answers": senders.wrong_answers, "idle_workers": idle}
    began = moved = time.monotonic()
    before = None
    while True:
        now, waiting = time.monotonic(), unfinished(site)
        # The job's schedule keeps adding Requests, so the oldest one is the measure.
        if waiting and min(waiting) != before:
            before, moved = min(waiting), now
        late = now - moved > patience or now - began > _LONGEST_RECOVERY
        if late or not waiting:
            results = results_of(site) | seen
            if not (findings := judge(senders.ledger, results)) or late:
                return Verdict(senders.ledger, results, findings)
            time.sleep(1)
        time.sleep(0.3)


def _works_alone(site, senders, name):
    """The others would hide a worker that looks alive and has stopped listening."""
    try:
        with faults.frozen(site, *(other for other in WORKERS if other != name)):
            request = senders.submit(random.Random(name))
            until(lambda: request not in unfinished(site), STUCK_SECONDS, 0.2)
    except TimeoutError:
        return False
    return True
