import numpy as np
import pandas as pd
import pytest
from relation_samples import found


def offices(numbers):
    """200 offices, of which the last 60 are in the town of an earlier one."""
    towns = pd.DataFrame(np.random.default_rng(0).normal(size=(140, numbers)).round(3)).add_prefix("x")
    frame = pd.concat([towns, towns.head(60)], ignore_index=True)
    return frame.assign(name=[f"office {number}" for number in range(200)])


def repeats(frame):
    (finding,) = found(frame, "note", only=["duplicate-rows"])
    return finding


@pytest.mark.parametrize(("numbers", "severity"), [(3, "note"), (4, "warning")])
def test_named_units_with_few_numbers_may_well_be_equal(numbers, severity):
    finding = repeats(offices(numbers))
    assert finding.severity == severity
    assert "in all but name" in finding.message
    assert "Remove only those that are one record entered twice" in finding.fix


def test_rows_that_repeat_with_their_names_are_copies():
    frame = offices(3).head(140)
    finding = repeats(pd.concat([frame, frame.head(10)], ignore_index=True))
    assert finding.severity == "warning"
    assert finding.fix.startswith("Remove the repeats")
