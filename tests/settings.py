import os
import tempfile

os.environ.setdefault("LOADBAY_HOME", tempfile.mkdtemp(prefix="loadbay-tests-"))

from project.settings import *  # noqa: F403
