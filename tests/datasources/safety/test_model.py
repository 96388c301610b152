"""Seeded random mixes of all that can happen to a dataset, against an independent model.

`MODEL_SEEDS=500` tries more stories than the few that every run has.
"""

import os

import pytest

from tests.datasources.safety.story import Story

SEEDS = range(int(os.environ.get("MODEL_SEEDS", "4")))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_dataset_and_a_streams_receiver_always_equal_the_model(database, receiver, seed):
    story = Story(seed)
    check_shop = story.add_stream(receiver)
    weights = {
        story.feed: 7,
        story.undo: 4,
        story.fix: 4,
        story.release: 3,
        story.cancel: 1,
        story.discard: 1,
        story.edit: 1,
    }
    actions = story.chance.choices(list(weights), list(weights.values()), k=18)
    for action in [story.feed, story.feed, *actions, story.purge_lines, story.undo, story.feed, story.undo]:
        story.step(action)
    check_shop(story, always=True)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_undoing_every_request_in_any_order_leaves_nothing(sqlite, seed):
    story = Story(seed)
    for action in story.chance.choices([story.feed, story.cancel, story.edit], [6, 1, 1], k=7):
        story.step(action)
    arrivals = story.undoable()
    for arrival in story.chance.sample(arrivals, len(arrivals)):
        story.step(lambda arrival=arrival: story.undo(arrival))
    story.require(not story.model.records(), story.model.records())
