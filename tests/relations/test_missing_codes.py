"""Values that stand for missing, and the ordinary values that must not pass for them."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import found, only

import colsel_lint

ROWS = 600
RNG = np.random.default_rng(0)
AGES, HEIGHTS, GRADES = RNG.integers(18, 90, ROWS), RNG.normal(170, 9, ROWS).round(), RNG.integers(1, 6, ROWS)
INCOMES, CHANGES = RNG.lognormal(10, 0.7, ROWS).round(), RNG.normal(0, 20, ROWS).round()


def with_code(values, code, rows=30):
    return np.where(np.arange(ROWS) < rows, code, values)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (with_code(AGES, 999), [999]),
        (with_code(AGES, 9999, rows=1), [9999]),
        (with_code(with_code(GRADES, 98), 99, rows=10), [98, 99]),
        (with_code(GRADES % 2, 9), [9]),
        (with_code(HEIGHTS, -1), [-1]),
        (with_code(INCOMES, -999), [-999]),
        (with_code(CHANGES, -999.9), [-999.9]),
        (with_code(AGES, -200), [-200]),
        (with_code(HEIGHTS, 0), None),
        (np.minimum(INCOMES, 99_999), None),
        (with_code(GRADES, 9), None),
        (with_code(GRADES % 2, 9, rows=4), None),
        (with_code(AGES, 999 // 5), None),
        (with_code(AGES * 4, 999), None),
        (with_code(AGES, 999 - 400), None),
        (with_code(AGES * 2, 999, rows=2), None),
        (with_code(GRADES - 1, -1), None),
        (with_code(CHANGES, -99), None),
        (RNG.choice([9.99, 19.99, 49.99, 99, 999], ROWS), None),
    ],
)
def test_a_code_lies_far_outside_the_other_values(values, codes):
    findings = found(pd.DataFrame({"x": values}), only=["missing-value-code"])
    assert [finding.evidence["codes"]["x"] for finding in findings] == ([codes] if codes else [])


def test_a_code_that_one_column_proves_counts_in_a_wider_one():
    frame = pd.DataFrame({"narrow": with_code(AGES, -200), "wide": with_code(INCOMES, -200)})
    assert only(frame).columns == ("narrow", "wide") and not found(frame[["wide"]])


def test_a_shared_code_invents_no_near_duplicate():
    frame = pd.DataFrame({"age": with_code(AGES, -9999), "height": with_code(HEIGHTS, -9999)})
    assert frame.corr().iloc[0, 1] > 0.99
    assert [finding.rule for finding in found(frame, "note", purpose="interpret")] == ["missing-value-code"]


@pytest.mark.parametrize("rows", [ROWS, 20_000])
def test_a_code_hides_no_copy(rows):
    frame = pd.DataFrame({"celsius": np.random.default_rng(1).normal(12, 8, rows).round(1)})
    frame["fahrenheit"] = 1.8 * frame.celsius + 32
    frame.loc[::5, "celsius"] = -999
    (copy,) = found(frame, only=["duplicate-column"])
    assert (copy.evidence["rows"], copy.evidence["failing"]) == (rows * 4 // 5, 0)


def test_vif_uses_the_stored_values_until_the_code_is_declared():
    frame = pd.DataFrame({"age": with_code(AGES, -999), "height": with_code(HEIGHTS, -999)})
    for options, rows in (({}, frame), ({"read": {"missing": [-999]}}, frame[30:])):
        result = colsel_lint.check(frame, **options)
        assert result.tables[0].columns[0].vif == pytest.approx(1 / (1 - rows.corr().iloc[0, 1] ** 2))
    assert not result.findings


def test_the_plans_key_is_not_advised_where_the_code_is_real_elsewhere():
    frame = pd.DataFrame({"age": with_code(AGES, 999)})
    assert "[read] missing = [999]" in only(frame).fix
    assert "[read]" not in only(frame.assign(count=np.arange(ROWS) % 300 + 800)).fix


def test_a_streamed_table_gives_the_same_findings(monkeypatch, tmp_path):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.uniform(1, 50, (12_000, 2)).round(1), columns=["a", "b"]).assign(
        z=lambda rows: rows.a * rows.b
    )
    frame.loc[::9, "a"] = frame.loc[11_111, "b"] = -9999
    frame.to_parquet(tmp_path / "t.parquet")
    held = [finding.message for finding in found(tmp_path / "t.parquet")]
    monkeypatch.setattr("colsel_lint.table.limits.KEPT_BYTES", 0)
    assert [finding.message for finding in found(tmp_path / "t.parquet")] == held
    assert len(held) == 2 and "on all 10,665 rows" in held[1]


@pytest.mark.parametrize(("highest", "is_code"), [(8, False), (14, True)])
def test_a_code_that_one_column_shows_is_found_just_below_zero_in_another(highest, is_code):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"pressure": rng.uniform(30, 50, 400), "doctors": rng.integers(0, highest + 1, 400)})
    frame.loc[:19, "pressure"] = -1
    frame.loc[100:139, "doctors"] = -1
    (finding,) = colsel_lint.check(frame, only=["missing-value-code"]).findings
    assert ("doctors" in finding.columns) == is_code
