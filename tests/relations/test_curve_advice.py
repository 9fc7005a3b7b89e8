import numpy as np
import pandas as pd
import pytest

import colsel_lint


@pytest.mark.parametrize(("points", "dropped"), [(8, 7), (20, 0)])
def test_the_points_of_a_curve_are_combined_and_a_few_near_duplicates_dropped(points, dropped):
    rng = np.random.default_rng(0)
    curves = rng.normal(100, 30, (400, 1)) + rng.normal(0, 2.5, (400, points))
    result = colsel_lint.check(pd.DataFrame(curves).add_prefix("x"), only="near-duplicate")
    (finding,) = result.findings
    assert (finding.severity, len(result.drop), "PCA" in finding.fix) == ("error", dropped, not dropped)
