"""Levels of two factors that mark nearly the same rows."""

import numpy as np
import pandas as pd
import pytest

from colsel_lint.collinearity.linear_dependencies import find_nearly_shared
from colsel_lint.collinearity.table_design import Design
from colsel_lint.table.open import open_table


@pytest.mark.parametrize(
    ("rows", "shared", "apart", "is_found"),
    [
        (600, 30, 1, True),
        (600, 18, 1, False),
        (600, 50, 6, True),
        (600, 50, 10, False),
        (600, 250, 18, True),
        (600, 250, 30, False),
    ],
)
def test_when_two_factors_nearly_share_a_level(rows, shared, apart, is_found):
    frame = pd.DataFrame(np.random.default_rng(0).choice(["p", "q"], (rows, 2)), columns=["a", "b"])
    frame.loc[: shared - 1, "a"] = frame.loc[: shared + apart - 1, "b"] = "unknown"
    assert bool(find_nearly_shared(Design(open_table(frame, shown="t"), ["a", "b"]), ["a", "b"])) == is_found
