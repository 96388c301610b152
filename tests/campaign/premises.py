"""The installation under test, and the world around it."""

import io
import os
import re
import signal
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from string import Template
from types import SimpleNamespace

from tests.campaign.disk import attachment_disk
from tests.campaign.shop import Shop
from tests.cluster.stack import QUICK, Stack
from tests.servers.postgres import Postgres
from tests.servers.receiver import Receiver
from tests.servers.redis import Redis
from tests.waiting import until

QUEUE = "events"
WORKERS = ("a", "b", "c", "d")
_POOLS = {"sweep": ("loadbay.sweep", 1)} | dict.fromkeys(WORKERS, ("loadbay.short,loadbay.batches", 1))
#: Celery exits in one of these ways if a child dies before the worker is ready. That is for its supervisor.
_FALSE_START = re.compile(r"Could not start worker processes|in get_process_queues")


class Site(Stack):
    def __init__(self, postgres, broker, queue, folder):
        self.queue, self.shop, self.disk = queue, Shop(), None
        self.database_url, self.inbox = postgres.new_database(), folder / "inbox"
        #: The programs that ended without being told to.
        self.deaths = []
        env = {
            "DATABASE_URL": self.database_url,
            "EMAIL_URL": "dummymail://",
            "LOADBAY_HOME": str(folder / "home"),
            "LOADBAY_APPS": "tests.shop",
            "LOADBAY_ATTACHMENTS": str(folder / "attachments"),
            "LOADBAY_ENCRYPTION_KEYS": "the-key-under-which-the-campaign-encrypts-secrets",
            "LOADBAY_FIRST_PAUSE_SECONDS": "0.2",
            "CAMPAIGN_QUEUE": QUEUE,
            "CAMPAIGN_QUEUE_URL": queue.url,
        }
        super().__init__(postgres, broker, SimpleNamespace(env=env), folder, QUICK, _POOLS)

    def configure(self, receiver_url):
        self.inbox.mkdir()
        text = Template(Path(__file__).with_name("loadbay.yml").read_text())
        file = self.installation.folder / "loadbay.yml"
        file.write_text(text.substitute(inbox=self.inbox, receiver=receiver_url))
        done = self.installation.run("apply", file)
        assert done.returncode == 0, done.stderr

    def children(self, name):
        pid = self.programs[name].pid
        with suppress(OSError):
            return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        return []

    def writers(self):
        """The processes that do Loadbay's work. One that is still starting could not even print its banner."""
        pids = [pid for name in ("web", *self.workers) for pid in self.children(name)]
        listener = self.programs["listener"]
        return pids + ([listener.pid] if listener.poll() is None and self.is_up("listener") else [])

    def signal(self, name, number):
        """Signal a program together with its children, as if it happened to their machine."""
        with suppress(ProcessLookupError):
            os.killpg(self.programs[name].pid, number)

    def kill(self, name):
        status = self.programs[name].poll()
        if status is not None and not _FALSE_START.search(self.output(name)):
            self.deaths.append(f"{name} (status {status})")
        self.signal(name, signal.SIGKILL)
        self.programs[name].wait()

    def revive(self, name):
        if name in self.workers:
            self.start_worker(name)
        else:
            getattr(self, f"start_{name}")()
        self.wait_until_up(name)

    def revive_the_dead(self, *names):
        for name in names or list(self.programs):
            if self.programs[name].poll() is not None:
                self.kill(name)
                self.revive(name)

    def is_up(self, name):
        """Beat gives no sign."""
        return (
            "listening" in self.output(name) if name == "listener" else name == "beat" or self.children(name)
        )

    def wait_until_up(self, name):
        """So that the next fault meets it at work, not while Python starts."""
        until(lambda: self.programs[name].poll() is not None or self.is_up(name), 120, 0.1)

    def close(self):
        with redirect_stdout(io.StringIO()):  # The logs stay in the folder.
            super().close()
        if self.disk:
            self.disk.close()


@contextmanager
def running_site(folder, may_mount):
    with ExitStack() as stack:
        servers = Postgres(durable=True), Redis(), Redis(durable=True), Receiver()
        postgres, broker, queue, receiver = map(stack.enter_context, servers)
        site = Site(postgres, broker, queue, folder)
        stack.callback(lambda: (folder / "postgres.log").write_text(postgres.log))
        stack.callback(site.close)
        receiver.default = site.shop
        site.disk = attachment_disk(folder / "attachments", site.writers, may_mount)
        site.configure(receiver.url)
        site.start_listener()
        site.start()
        for name in site.programs:
            site.wait_until_up(name)
        yield site
