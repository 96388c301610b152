"""For `.ci/api-fuzz`. The schema calls a pipe's name any text, so no generated descriptor would get past it."""

from zlib import crc32

import schemathesis

#: Each pipe with its properties. Those that take an address are left out, so that none is ever stored.
PIPES = {
    "Map": ["rename", "constants", "expressions", "values", "unlisted", "nest", "drop", "only"],
    "Lookup": ["dataset", "by", "fields", "prefix", "missing"],
    "Explode": ["field", "separator", "index", "prefix"],
    "Group": ["by", "shared", "into", "skip_empty"],
    "Filter": ["condition"],
    "Validate": ["required", "minimum", "maximum", "pattern", "allowed", "gtin", "rules"],
    "Split": ["branches", "keep"],
    "LoadDataset": ["dataset", "mode", "empty_keeps_value", "replace_children_of"],
    "Keep": ["name"],
    "Terminal": ["name"],
}


def picked(choices, by):
    return list(choices)[crc32(ascii(by).encode()) % len(choices)]


def objects_in(holder, name):
    found = holder.get(name) if isinstance(holder, dict) else None
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def tidy(found, *known):
    """Mostly without unknown keys, which would end the checking before it reaches the pipes."""
    for key in found.keys() - set(known) if picked(range(10), found) else ():
        del found[key]


@schemathesis.hook
def before_call(context, case, kwargs):
    """Most descriptors get a valid id, and every pipe a real name. The values stay as they were generated."""
    if "/connectors" not in case.path or not (pipes := objects_in(case.body, "pipes")):
        return
    if picked(range(5), case.body):
        case.body["id"] = case.path_parameters.get("key") or f"fuzz.{picked(range(10**6), case.body)}"
    tidy(case.body, "id", "name", "description", "pipes")
    for pipe in pipes:
        pipe["name"] = picked(PIPES, pipe)
        tidy(pipe, "name", "label", "properties")
        for each in objects_in(pipe, "properties"):
            tidy(each, "name", "value", "scope")
            each["name"] = picked(PIPES[pipe["name"]], each)
