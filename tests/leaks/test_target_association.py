"""Each feature's association with the target, against SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from colsel_lint.leaks.target_association import association_with_target
from colsel_lint.table.open import open_table


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"amount": rng.normal(size=900), "count": rng.poisson(2, 900), "constant": 1.0})
    frame["incomplete"] = frame.amount.where(rng.random(900) < 0.7)
    frame["many"] = [f"v{code}" for code in rng.integers(0, 300, 900)]
    return frame.assign(y=(frame["count"] - frame.amount + rng.normal(size=900)).round(1).where(frame.index > 20))


def associations(frame):
    return association_with_target(open_table(frame, shown="t", categorical=["many"]), "y", list(frame)[:-1])


def test_numbers_get_spearmans_rho_and_many_levels_get_little(frame):
    found = associations(frame)
    for name in ("amount", "count", "incomplete"):
        expected = stats.spearmanr(frame[name], frame.y, nan_policy="omit").statistic
        assert found[name].sign * found[name].value == pytest.approx(expected)
    assert found["many"].value < 0.3
    assert "constant" not in found


@pytest.mark.parametrize("name", ["count", "incomplete"])
def test_against_classes_a_number_gets_the_corrected_correlation_ratio_of_its_ranks(frame, name):
    frame["y"] = pd.qcut(frame.y, 3, labels=["low", "middle", "high"])
    known = frame.dropna(subset=[name, "y"])
    f = stats.f_oneway(*(ranks for _, ranks in known[name].rank().groupby(known.y, observed=True))).statistic
    assert associations(frame)[name].value ** 2 == pytest.approx(2 * (f - 1) / (2 * f + len(known) - 3))
