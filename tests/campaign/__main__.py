import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.campaign.campaign import campaign

_SHOWN_OF_A_KIND = 10


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.campaign", description="Run the fault campaign.")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="random if left out")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--no-mount", action="store_true", help="limit file sizes in place of a tmpfs")
    parser.add_argument("--keep", action="store_true", help="keep the logs even if nothing is found")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="loadbay-campaign-"))

    def tell(text):
        print(time.strftime("%H:%M:%S"), text, flush=True)

    tell(f"Seed {options.seed}. The logs are in {folder}.")
    findings = campaign(
        options.seed, options.faults, folder, may_mount=not options.no_mount, tell=tell
    ).findings
    kinds = Counter()
    for kind, sentence in findings:
        kinds[kind] += 1
        if kinds[kind] <= _SHOWN_OF_A_KIND:
            print(f"{kind}: {sentence}")
    print(f"Found: {dict(kinds)}. See {folder}." if findings else "The model found nothing.")
    if not (findings or options.keep):
        shutil.rmtree(folder)
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
