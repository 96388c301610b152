"""Placing the map's nodes in columns, and the curves between them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from edl.monitoring import Column, Edge, Node

MOST_IN_COLUMN = 12
#: Across, in hundredths of the map's width. Down, in pixels.
_WIDTH, _STEP = 19, 27
_TOP, _HEIGHT, _ROW = 28, 52, 64


def lay_out(nodes: Sequence[Node], edges: Sequence[Edge], tones: Mapping[str, str]) -> dict[str, Any] | None:
    """`tones` marks the nodes that need attention. They are the last to be left out of a full column."""
    if not nodes:
        return None
    before = defaultdict(list)
    for edge in edges:
        before[edge.end].append(edge.start)
    members = {column: [node for node in nodes if node.column is column] for column in Column}
    rows = min(max(map(len, members.values())), MOST_IN_COLUMN)
    places: dict[str, tuple[int, int]] = {}

    def height_of_feeders(node: Node) -> tuple[float, str]:
        heights = [places[id][1] for id in before[node.id] if id in places]
        return fmean(heights) if heights else float("inf"), node.title

    columns = []
    for index, (column, own) in enumerate(members.items()):
        kept = sorted(own, key=lambda node: (node.id not in tones, height_of_feeders(node)))[:MOST_IN_COLUMN]
        top, boxes = _TOP + (rows - len(kept)) * _ROW // 2, []
        for row, node in enumerate(sorted(kept, key=height_of_feeders)):
            places[node.id] = (index * _STEP, top + row * _ROW)
            boxes.append({"node": node, "top": places[node.id][1], "tone": tones.get(node.id, "")})
        columns.append(
            {"title": column.value, "left": index * _STEP, "boxes": boxes, "more": len(own) - len(kept)}
        )
    curves = [_curve(places[e.start], places[e.end]) for e in edges if e.start in places and e.end in places]
    return {"columns": columns, "curves": curves, "height": _TOP + rows * _ROW - (_ROW - _HEIGHT)}


def _curve(start: tuple[int, int], end: tuple[int, int]) -> str:
    (x1, y1), (x2, y2) = (start[0] + _WIDTH, start[1] + _HEIGHT // 2), (end[0], end[1] + _HEIGHT // 2)
    middle = (x1 + x2) / 2
    return f"M{x1} {y1} C{middle} {y1} {middle} {y2} {x2} {y2}"
