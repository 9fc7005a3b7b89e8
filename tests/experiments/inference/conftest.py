import pytest

from colsel_lint.experiments.inference import false_positives, split_tests


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch):
    monkeypatch.setattr(split_tests, "USUAL_SPLITS", 8)
    monkeypatch.setattr(split_tests, "MOST_SPLITS", 8)
    monkeypatch.setattr(false_positives, "MOST_SHUFFLES", 40)
