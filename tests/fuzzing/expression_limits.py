"""Tries expressions at and past their limits on a full Line, each in a process with capped resources.

Usage: python -m tests.fuzzing.expression_limits [WORD], where WORD picks the cases whose names hold it.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time

import django

CPU_SECONDS, MEMORY, ITEMS = 30, 2048 << 20, 10_000
WORKS, REFUSED, REJECTS = "works", "refused", "rejects"


def nested(opening, levels, core="n", closing=")"):
    return opening * levels + core + closing * levels


def case_of(whens):
    return f"case {' '.join(f'when n = {n} then {n}' for n in range(whens))} end"


def grown(length):
    return f"replace(lpad('', {length // 100}, 'x'), 'x', '{'y' * 100}')"


CASES = {
    "10,000 characters": (f"t = '{'x' * 9994}'", WORKS),
    "10,001 characters": (f"t = '{'x' * 9995}'", REFUSED),
    "5 MB of characters": ("n + " * 1_250_000, REFUSED),
    "10,000 characters of a pattern": (f"t ilike '{'%ä_' * 3330}'", WORKS),
    "10,000 characters of a list": (f"t in ({','.join(repr(str(n)) for n in range(1500))})", WORKS),
    "2,000 parts of a text": (f"concat({','.join('t' * 1999)})", WORKS),
    "2,001 parts of a text": (f"concat({','.join('t' * 2000)})", REFUSED),
    "2,000 parts of numbers": (f"least({','.join(['n/3'] * 666)})", WORKS),
    "2,000 parts of a condition": (" or ".join(["n=-1"] * 499), WORKS),
    "parts that double at each level": (nested("(", 18, "true", " between false and true)"), REFUSED),
    "parts that compare fields at each level": (nested("if(", 19, closing="=n,n,n)"), REFUSED),
    "40 levels of brackets": (nested("(", 39), WORKS),
    "40 levels of calls": (nested("abs(", 39), WORKS),
    "40 levels of casts": (nested("cast(", 39, closing=" as text)"), WORKS),
    **{
        f"40 levels of {opening}": (nested(opening, 39, "t", closing), WORKS)
        for opening, closing in [("trim(", ")"), ("left(", ",3)"), ("substring(", ",1)"), ("if(true,", ")")]
    },
    "41 levels of calls": (nested("abs(", 40), REFUSED),
    "4,000 levels of brackets": (nested("(", 4000), REFUSED),
    "5,000 levels of a sum": ("+".join("n" * 5000), REFUSED),
    # The SQL parser reads some of these twice at each level: as a type, and then as a call.
    **{
        f"35 levels of {opening}": (nested(opening, 35, closing=closing), REFUSED)
        for opening, closing in [
            *((f"{name}(", ")") for name in ("date", "decimal", "array", "struct", "map", "char", "unknown")),
            ("[", "]"),
            ("{", "}"),
            ("n[", "]"),
            ("array[", "]"),
            ("array<", ">"),
            ("interval (", ")"),
            ("(select ", ")"),
            ("abs(n -> ", ")"),
            ("n::decimal(", ")"),
            ("year(", ""),
            ("if(", ""),
            ("case ", ""),
            ("(n, ", ""),
        ]
    },
    "200 whens": (case_of(200), WORKS),
    "201 whens": (case_of(201), REFUSED),
    "38 digits": (f"{'9' * 38} - n", WORKS),
    "39 digits written": ("9" * 39, REFUSED),
    "39 digits worked out": (f"{'9' * 38} + n + 1", REJECTS),
    "a text of 100,000 bytes": (f"length({grown(100_000)})", WORKS),
    "a text of 100,001 bytes": (f"{grown(100_000)} || 'x'", REJECTS),
    "a text that grows at each level": (nested("replace(", 39, "t", f", 'a', '{'a' * 200}')"), REJECTS),
    "five texts of 90,000 bytes": (f"concat({','.join([grown(90_000)] * 5)})", REJECTS),
    "200 texts of 1,000 bytes": (f"concat({','.join(['lpad(t,1000)'] * 200)})", REJECTS),
}


def outcome_of(text):
    from edl.data.batches import Batch
    from edl.data.cell_readers import CellReader
    from edl.data.outcomes import Outcome
    from edl.data.shapes import convention_of
    from edl.errors import Refused
    from edl.expressions.evaluation import Evaluation
    from edl.expressions.parsing import parse

    try:
        tree = parse(text)
    except Refused as error:
        return REFUSED, str(error)
    batch = Batch.of_items([{"n": n, "t": "a saw"} for n in range(ITEMS)], range(ITEMS))
    step = CellReader(lambda _: convention_of({}, "UTC"), Outcome())
    Evaluation(batch, step, "x").cells(tree)
    rejects = step.outcome.rejects()
    return (REJECTS, rejects["detail"][0]) if len(rejects) else (WORKS, "")


def attempt(name):
    for kind, most in (resource.RLIMIT_CPU, CPU_SECONDS), (resource.RLIMIT_DATA, MEMORY):
        resource.setrlimit(kind, (most, most))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    text, expected = CASES[name]
    outcome, message = outcome_of(text)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{name}: {outcome} [{time.process_time():.2f} CPU s, {memory} MB] {message[:70]}", flush=True)
    sys.exit(outcome != expected)


def main():
    wrong = []
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DJANGO_SETTINGS_MODULE="project.settings", LOADBAY_HOME=home)
        django.setup()
        for name in (name for name in CASES if "".join(sys.argv[1:]) in name):
            (child := multiprocessing.get_context("fork").Process(target=attempt, args=[name])).start()
            child.join()
            wrong += [f"{name} (status {child.exitcode})"] if child.exitcode else []
    sys.exit(f"Wrong: {'; '.join(wrong)}." if wrong else 0)


if __name__ == "__main__":
    main()
