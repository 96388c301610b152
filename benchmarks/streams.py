"""A stream's cost to the load that feeds it, and how fast and in how much memory its backlog drains.

Run it as `python -m benchmarks.streams [--rows N] [--postgresql]`. The receiver runs in this process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import yaml

from benchmarks import workload
from tests.installation import Installation
from tests.servers.postgres import Postgres
from tests.servers.receiver import Received, Receiver

DRAIN = """
from connectors.models import Stream
from connectors.outbound.steering import drain
import time
start = time.perf_counter()
assert drain(Stream.objects.get(), timeout=3600).done
print(time.perf_counter() - start)
"""


class Counter:
    def __init__(self, receiver: Receiver) -> None:
        self.receiver, self.records = receiver, []  # type: ignore[var-annotated]

    def __call__(self, call: Received) -> int:
        self.receiver.calls.clear()
        self.records.append(call.body.count(b'{"sku":'))
        return 200


def timed(loadbay: Installation, *arguments: str) -> tuple[float, float, float, str]:
    """A command's wall time, CPU time, peak memory in MB, and output."""
    start, process = time.perf_counter(), loadbay.start(*arguments, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"loadbay {arguments[0]} failed: {loadbay.output(process)}")
    peak = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak, loadbay.output(process)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--postgresql", action="store_true", help="in place of SQLite")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # Made elsewhere, since a child's peak memory starts at its parent's.
        make = f"workload.write(workload.catalogue({arguments.rows}), {str(folder / 'feed.csv')!r})"
        subprocess.run([sys.executable, "-c", f"from benchmarks import workload; {make}"], check=True)
        server = stack.enter_context(Postgres(durable=True)) if arguments.postgresql else None
        receiver = stack.enter_context(Receiver())
        receiver.default = counter = Counter(receiver)
        dataset = {"key": "products", "key_fields": ["sku"], "fields": workload.FIELDS}
        stream = {"key": "shop", "dataset": "products", "batch": True}
        stream["destination"] = {"type": "rest", "url": receiver.url}
        for name, streams in (("alone", []), ("with a stream", [stream])):
            env = {"LOADBAY_HOME": os.fspath(folder / name)}
            env |= {"DATABASE_URL": server.new_database()} if server else {}
            loadbay = stack.enter_context(closing(Installation(env, folder)))
            set_up = yaml.safe_dump({"datasets": [dataset], "streams": streams}, sort_keys=False)
            (folder / "set-up.yaml").write_text(set_up)
            loadbay.run("apply", "set-up.yaml", check=True)
            wall, cpu, _, _ = timed(loadbay, "load", "feed.csv", "--into", "products")
            print(f"Load, {name}: {wall:.1f} s, {cpu:.1f} s of CPU.")
        _, cpu, peak, output = timed(loadbay, "shell", "--no-imports", "--command", DRAIN)
        if sum(counter.records) != arguments.rows:
            raise SystemExit(f"The receiver got {sum(counter.records):,} records.")
        rate = arguments.rows / float(output.split()[-1])
        print(f"Drained {rate:,.0f} records a second, with {cpu:.1f} s of CPU and at most {peak:.0f} MB.")


if __name__ == "__main__":
    main()
