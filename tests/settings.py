"""The real settings, cut off from the developer's own installation, plus the tests' app."""

import atexit
import os
import shutil
import tempfile

for name in ("DATABASE_URL", "CELERY_BROKER_URL"):
    os.environ.pop(name, None)
os.environ["LOADBAY_HOME"] = tempfile.mkdtemp(prefix="loadbay-tests-")
os.environ["LOADBAY_ENCRYPTION_KEYS"] = "the-key-under-which-the-tests-encrypt-secrets"
os.environ["LOADBAY_APPS"] = "tests.shop"
atexit.register(shutil.rmtree, os.environ["LOADBAY_HOME"], ignore_errors=True)

from project.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["tests.passwords.QuickHasher"]
# A look at the log levels would add a query, now and then, to whatever counts them.
LOADBAY_LOG_LEVEL_SECONDS = 0
