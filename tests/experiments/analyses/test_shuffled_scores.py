"""The declared procedure on shuffled targets."""

import pytest
from experiments.replays import ONCE, noise, replay, signal

from colsel_lint.experiments.studies import budget

TOP = {"method": "correlation", "k": 3}
NOISE = noise(100, 40)


def test_costly_shuffles_are_scored_on_one_fold_and_give_no_p_value():
    result = replay(NOISE, TOP, model="ols", validation=ONCE).scores()
    assert result.evidence["shuffles"] == 3 and result.evidence["permutation_p"] is None
    assert "one fold" in result.figures[0].caption


def test_shuffling_stops_once_the_answer_is_clear(monkeypatch):
    monkeypatch.setattr(budget, "SHUFFLES_BUDGET", 10_000)
    real, chance = (replay(frame, TOP, model="ols", validation=ONCE).scores().evidence for frame in (signal(), NOISE))
    assert real["shuffles"] == 20 and real["permutation_p"] < 0.05
    assert chance["shuffles"] <= 30 and chance["permutation_p"] > 0.15


def test_a_few_shuffles_of_a_large_table_are_scored_on_one_fold(monkeypatch):
    measuring = replay(noise(4_000, 2), model="ols", validation=ONCE | {"folds": 2})
    monkeypatch.setattr(budget, "SHUFFLES_BUDGET", 3.5 * measuring.study.costs.shuffled)
    result = measuring.scores()
    assert "one fold" in result.figures[0].caption
    assert result.evidence["shuffled_score"] == pytest.approx(0, abs=0.01)
