"""Runs a program, and writes its seconds and peak MB to a file: stopwatch.py FILE PROGRAM [ARGUMENT ...]

A child's peak memory starts at its parent's, so the parent has to be a process as small as this one.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
    seconds = time.perf_counter() - start
    with open(sys.argv[1], "w") as file:  # noqa: PTH123
        print(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
