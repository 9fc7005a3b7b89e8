"""The correlation screen, against pandas."""

import numpy as np
import pandas as pd
import pytest

from colsel_lint.leaks.feature_matrix import abs_correlations


@pytest.mark.parametrize("missing", [(0, 0), (0.3, 0), (0, 0.3), (0.3, 0.3)])
def test_correlations_use_the_rows_that_both_columns_have(missing):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(7, 60)) + rng.normal(size=60)
    values[0] = 0.1
    values[rng.random(values.shape) < np.repeat(missing, [4, 3])[:, None]] = np.nan
    expected = pd.DataFrame(values.T).corr().abs().fillna(0).to_numpy()[:4, 4:]
    np.testing.assert_allclose(abs_correlations(values[:4] * 1e200, values[4:] + 1e4), expected, atol=1e-9)
