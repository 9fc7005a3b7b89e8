"""Which rows of a large table are replayed."""

import numpy as np
import pandas as pd
import pytest
from experiments.replays import ONCE, noise, replay

from colsel_lint.experiments.studies import budget


@pytest.fixture(autouse=True)
def few_rows(monkeypatch):
    monkeypatch.setattr(budget, "MOST_ROWS", 300)


@pytest.mark.parametrize(("size", "is_whole"), [(4, True), (100, False)])
def test_small_groups_are_drawn_whole_and_large_ones_in_part(size, is_whole):
    frame = noise(1_000, 2).assign(site=np.arange(1_000) // size)
    data = replay(frame, group="site", model="ols", validation=ONCE).study.data
    sizes = np.bincount(data.groups)
    assert len(data) == 300 and (sizes == size).all() == is_whole
    assert is_whole or len(sizes) == 10
    np.testing.assert_equal(data.y, frame.y.to_numpy()[data.numbers - 1])


@pytest.mark.parametrize(
    "labels",
    [
        pd.Categorical(["spring", "summer", "autumn"], categories=["spring", "summer", "autumn"]),
        pd.Series(["day 7", "day 30", "day 180"], dtype=object),
    ],
)
def test_labelled_times_keep_their_order_in_a_shuffled_table(labels):
    place = 2 - np.arange(90) % 3
    frame = noise(90, 2).assign(visit=pd.Series(labels).array[place])
    np.testing.assert_equal(replay(frame, time="visit", model="ols", validation=ONCE).study.data.time, place)
