"""Importance that is reported by column, though columns are correlated."""

import numpy as np
import pytest
from experiments.replays import noise
from plan.plans import judge, model, of, reporting, step

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    ("text", "fires"),
    [
        (reporting(importance="impurity"), True),
        (reporting(importance="permutation"), True),
        (reporting(importance="grouped"), False),
        (step("pca", "train") + reporting(importance="impurity"), False),
        ('exclude = ["twin"]\n' + reporting(importance="impurity"), False),
    ],
)
def test_importance_by_column_misleads_for_correlated_columns(text, fires):
    frame = noise(100, 3).assign(twin=lambda frame: -frame.x0 + np.random.default_rng(1).normal(0, 0.3, 100))
    found = of(judge(text, model("random_forest"), frame=frame), "ungrouped-importance")
    assert [finding.columns for finding in found] == [("twin", "x0")] * fires
