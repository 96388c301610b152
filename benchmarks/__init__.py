"""The speed and memory targets. `python -m benchmarks --help` lists the suites."""
