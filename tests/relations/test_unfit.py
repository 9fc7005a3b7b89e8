"""Row labels, and the measurements that must not pass for them."""

import numpy as np
import pytest
from relation_samples import base, found

SCATTERED = np.random.default_rng(0).permutation(10**6)[:60]


@pytest.mark.parametrize(
    ("name", "values", "severity"),
    [
        ("X", np.arange(1, 61), "warning"),
        ("order_no", SCATTERED, "warning"),
        ("sample_id", np.append(SCATTERED[:58], SCATTERED[:2]), "note"),
        ("price_index", SCATTERED, None),
        ("income", SCATTERED, None),
        ("year", np.arange(1960, 2020), None),
        ("day", np.arange(1, 61), None),
    ],
)
def test_a_column_of_distinct_whole_numbers(name, values, severity):
    findings = found(base(60).assign(**{name: values}), "note", only=["identifier-column"])
    assert [finding.severity for finding in findings] == [severity] * bool(severity)
