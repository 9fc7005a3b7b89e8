"""Row labels, and the measurements that must not pass for them."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only

import colsel_lint

SCATTERED = np.random.default_rng(0).permutation(10**6)[:60]


@pytest.mark.parametrize(
    ("name", "values", "severity"),
    [
        ("X", np.arange(1, 61), "warning"),
        ("order_no", SCATTERED, "warning"),
        ("sample_id", np.append(SCATTERED[:58], SCATTERED[:2]), "note"),
        ("CLIENTNUM", SCATTERED, "warning"),
        ("studyid", np.arange(5, 65), "warning"),
        ("ticket", np.arange(5_001, 5_061), "warning"),
        ("customer_id", np.arange(60) // 3 * 2 + np.arange(60) % 2, "warning"),
        ("region_id", np.arange(60) % 5, None),
        ("temperature", np.arange(20, 80), None),
        ("price_per_unit", SCATTERED, None),
        ("price_index", SCATTERED, None),
        ("income", SCATTERED, None),
        ("year", np.arange(1960, 2020), None),
        ("day", np.arange(1, 61), None),
    ],
)
def test_a_column_of_distinct_whole_numbers(name, values, severity):
    findings = found(base(60).assign(**{name: values}), "note", only=["identifier-column"])
    assert [finding.severity for finding in findings] == [severity] * bool(severity)


def test_repeated_rows_are_counted_as_pandas_counts_them():
    frame = pd.concat([base(), base().head(25)], ignore_index=True)
    assert only(frame).evidence["repeats"] == frame.duplicated().sum()


@pytest.mark.parametrize(
    ("values", "severity", "words"),
    [
        ([None] * 60, "warning", "no value on any"),
        ([1, None] * 30, "note", "one value, or else none"),
        ([f"name {place}" for place in range(60)], "warning", "a different value on each"),
        ([f"name {min(place, 56)}" for place in range(60)], "note", "too many different labels"),
    ],
)
def test_columns_that_no_model_can_use_as_they_are(values, severity, words):
    (finding,) = found(base(60).assign(v=values), "note", only=["constant-column", "identifier-column"])
    assert finding.severity == severity and words in finding.message


@pytest.mark.parametrize(
    ("name", "is_shuffled", "advice"),
    [("world_rank", False, None), ("seeding", True, "keep it"), ("seeding", False, "drop"), ("row_id", True, "drop")],
)
def test_a_rank_is_not_advised_away_as_a_row_number(name, is_shuffled, advice):
    rng = np.random.default_rng(0)
    places = rng.permutation(100) if is_shuffled else np.arange(100)
    result = colsel_lint.check(pd.DataFrame({name: places + 1, "load": rng.normal(size=100)}))
    assert bool(result.findings) == bool(advice)
    assert any("keep it" in finding.fix for finding in result.findings) == (advice == "keep it")
    assert bool(result.tables[0].drops) == (advice == "drop")
