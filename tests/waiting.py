import time


def until(condition, timeout=20, interval=0.02):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition!r} still gave {result!r} after {timeout} seconds.")
        time.sleep(interval)
    return result
