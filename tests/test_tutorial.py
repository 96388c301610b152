import os
import re
import subprocess

from tests.installation import LOADBAY
from tests.servers.process import ROOT


def test_each_step_of_the_tutorial_prints_what_the_page_says(installation):
    steps = re.findall(r"```sh\n(.*?)```\s+```text\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    assert len(steps) == 6
    env = installation.env | {"PATH": f"{LOADBAY.parent}{os.pathsep}{installation.env['PATH']}"}
    for commands, expected in steps:
        done = subprocess.run(
            ["bash", "-ec", commands],
            env=env,
            cwd=installation.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        printed = done.stdout + done.stderr
        assert done.returncode == 0, printed
        for line in expected.splitlines():
            assert line in printed
