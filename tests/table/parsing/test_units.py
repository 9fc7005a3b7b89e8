"""Numbers typed with their unit must not drop out without a word."""

import pandas as pd
import pytest

import colsel_lint


@pytest.mark.parametrize(
    ("cell", "said"), [("{}.5 km", True), ("{}kg", True), ("{} °C", True), ("route {}", False), ("{} Mill Lane", False)]
)
def test_numbers_with_a_unit_are_named(cell, said):
    frame = pd.DataFrame({"typed": [cell.format(row) for row in range(60)], "other": [1, 2, 4] * 20})
    assert any("with a unit" in line for line in colsel_lint.check(frame).tables[0].assumptions) == said
