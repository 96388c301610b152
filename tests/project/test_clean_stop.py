import shutil
import signal
import sqlite3
from contextlib import closing

import httpx

# It stops while one thread reads an old snapshot and another is in the middle of a write.
STOP_AT_WORK = """
import threading
from django.db import connection
from edl.engine.stopping import stop_process
from edl.models import Client

def stay_in(*statements):
    begun = threading.Event()
    def run():
        for statement in statements:
            connection.cursor().execute(statement)
        begun.set()
        threading.Event().wait()
    threading.Thread(target=run, daemon=True).start()
    assert begun.wait(20)

stay_in("BEGIN DEFERRED", "SELECT * FROM edl_client")
Client.objects.create(key="committed")
stay_in("BEGIN IMMEDIATE", "UPDATE edl_client SET key = 'open' WHERE key = 'committed'")
stop_process(3)
"""


def in_the_file_alone(installation, query):
    copy = shutil.copy(installation.home / "loadbay.sqlite3", installation.folder / "copy.sqlite3")
    with closing(sqlite3.connect(copy)) as database:
        return [value for (value,) in database.execute(query)]


def test_the_database_file_holds_everything_after_a_command_and_after_serve(new_installation, tmp_path):
    (tmp_path / "a.csv").write_text("sku,price\nA,1\n")
    assert new_installation.run("load", "a.csv", "--into", "products", "--key", "sku").returncode == 0
    assert in_the_file_alone(new_installation, "SELECT status FROM edl_request") == ["SUCCESS"]
    key = {"Authorization": f"Token {new_installation.run('api-key', 'shop').stdout.strip()}"}
    address = f"{new_installation.serve()}/api/v1/processes/load-products/requests"
    assert httpx.post(address, json=[{"sku": "B"}], headers=key, trust_env=False).status_code == 202
    new_installation.server.send_signal(signal.SIGTERM)
    assert new_installation.server.wait(20) == 0
    assert in_the_file_alone(new_installation, "SELECT count(*) FROM edl_request") == [2]
    assert not list(new_installation.home.glob("*-wal"))


def test_threads_in_open_transactions_keep_no_commit_out_of_the_file(new_installation):
    new_installation.run("dump")
    assert new_installation.run("shell", "-c", STOP_AT_WORK).returncode == 3
    assert "committed" in in_the_file_alone(new_installation, "SELECT key FROM edl_client")
