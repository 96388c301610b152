import os
import random
import re
import socket
import traceback

import pytest

from edl.errors import LoadbayError

#: FUZZ_ROUNDS multiplies the number of cases, and FUZZ_SEED picks other ones.
ROUNDS, SEED = int(os.environ.get("FUZZ_ROUNDS", 1)), os.environ.get("FUZZ_SEED", "0")
_EXCEPTION = re.compile(r"\b[A-Z]\w+(Error|Exception)\b|InvalidOperation|Overflow:|Traceback")


@pytest.fixture
def fuzz(request, sqlite, monkeypatch):
    """Tries `attempt(make(chance))` many times. It returns its messages, or raises a LoadbayError."""
    for name in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *args, **kwargs: pytest.fail("A case tried to call a host."))
    faults = {}

    def note(error):
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if "site-packages" not in frame.filename][-2:]
        return f"{type(error).__name__} at {[f'{frame.filename}:{frame.lineno}' for frame in own]}"

    def run(cases, make, attempt):
        unexpected = []
        monkeypatch.setattr("edl.engine.failures.log_traceback", unexpected.append)
        for number in range(cases * ROUNDS):
            case = make(random.Random(f"{SEED} {request.node.name} {number}"))
            try:
                messages = attempt(case)
            except LoadbayError as error:
                messages = [str(error)]
            except (KeyboardInterrupt, pytest.fail.Exception):
                raise
            except BaseException as error:
                messages = []
                unexpected.append(error)
            found = {note(error): str(error) for error in unexpected} or {
                match[0]: message for message in messages if (match := _EXCEPTION.search(message))
            }
            for kind, message in found.items():
                faults.setdefault(kind, f"Case {number}: {kind}: {message[:200]}\n  {case!r:.400}")
            unexpected.clear()

    yield run
    # Reported here, so that a run that is cut short still tells what it found.
    if faults:
        pytest.fail("\n".join(faults.values()), pytrace=False)
