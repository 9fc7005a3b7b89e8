import numpy as np
import pandas as pd
import pytest

import colsel_lint


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def sales(rng):
    """Daily sales of six stores, sorted by store and date."""
    index = pd.MultiIndex.from_product([list("abcdef"), pd.date_range("2024-01-01", periods=120)])
    frame = index.to_frame(index=False, name=["store", "date"])
    level = frame.store.map(dict(zip("abcdef", [60, 90, 120, 150, 200, 260], strict=True)))
    return frame.assign(price=rng.normal(10, 1, len(frame)).round(2), y=rng.poisson(level * rng.gamma(20, 0.05, 720)))


@pytest.fixture
def plain(rng):
    """Independent columns, to which a test adds a target."""
    frame = pd.DataFrame(rng.uniform(1, 10, (1_200, 3)).round(3), columns=["a", "b", "c"])
    return frame.assign(signed=rng.normal(0, 2, 1_200).round(3), kind=rng.choice(["x", "w"], 1_200))


@pytest.fixture
def leaks():
    """The findings of `target-leak` of at least some severity, with `y` as the target."""
    severities = ["note", "warning", "error"]

    def find(source, least="warning", **options):
        result = colsel_lint.check(source, target="y", only=["target-leak"], **options)
        assert not result.problems
        return [finding for finding in result.findings if finding.severity in severities[severities.index(least) :]]

    return find
