import pytest

from colsel_lint.experiments.studies import budget


@pytest.fixture(autouse=True)
def fewest_shuffles(monkeypatch):
    """Shuffles are most of the work of a replay. The tests that are about them raise this budget again."""
    monkeypatch.setattr(budget, "SHUFFLES_BUDGET", 0)
