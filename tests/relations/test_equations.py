"""Equations are named with simple constants, in the natural direction, and hold under DataFrame.eval."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only

from colsel_lint.relations.equation import scaled
from colsel_lint.relations.expression import Expr, constant

FORMULAS = {
    "a + b + c": ("exact-collinearity", "z = a + b + c"),
    "(a + b) / 2": ("exact-collinearity", "z = (a + b) / 2"),
    "3 * a - 0.5 * b + 7": ("exact-collinearity", "z = 3 × a − b / 2 + 7"),
    "a * b": ("nonlinear-redundancy", "z = a × b"),
    "100 * a / b": ("nonlinear-redundancy", "z = 100 × a / b"),
    "a / b ** 2": ("nonlinear-redundancy", "z = a / b²"),
    "a / (a + b)": ("nonlinear-redundancy", "z = a / (a + b)"),
    "a * b + c": ("nonlinear-redundancy", "z = c + a × b"),
    "abs(a - b)": ("nonlinear-redundancy", "z = |a − b|"),
    "sqrt(a ** 2 + b ** 2)": ("nonlinear-redundancy", "z = sqrt(a² + b²)"),
    "signed * other": ("nonlinear-redundancy", "z = other × signed"),
    "signed ** 2": ("nonlinear-redundancy", "z = signed²"),
    "sin(signed)": ("nonlinear-redundancy", "z = sin(signed)"),
    "log(a)": ("near-duplicate", "z = log(a)"),
    "log10(a)": ("near-duplicate", "z = log10(a)"),
    "2 * a ** 1.7": ("near-duplicate", "z = 2 × a^1.7"),
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_is_stated_as_it_was_written(formula):
    frame = base().assign(z=lambda rows: rows.eval(formula))
    finding = only(frame)
    assert (finding.rule, finding.message) == (FORMULAS[formula][0], f"{FORMULAS[formula][1]} on all 400 rows")
    np.testing.assert_allclose(frame.eval(finding.evidence["expression"]), frame.z, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("formula", ["a + b + c", "a * b", "a * b + c", "abs(a - b)", "signed ** 2"])
def test_rounding_typos_and_missing_values_do_not_hide_it(formula):
    frame = base(1_000).assign(z=lambda rows: rows.eval(formula).round(2))
    frame.loc[10::20, "z"] = frame.z * 10 + 50
    frame.loc[3::11, "a"] = np.nan
    finding = only(frame)
    judged = frame.eval(formula).notna()
    broken = [row + 1 for row in range(10, 1_000, 20) if judged[row]]
    assert finding.columns[0] == "z"
    assert (finding.evidence["rows"], finding.evidence["failing"]) == (judged.sum(), len(broken))
    assert finding.evidence["failing_rows"] == broken[:10]


def test_the_rounded_column_is_the_derived_one():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"p": rng.normal(75, 14, 500).round(1), "q": rng.normal(170, 9, 500).round(1)})
    frame["o"] = (frame.p / (frame.q / 100) ** 2).round(1)
    assert only(frame).message == "o = 10000 × p / q², to rounding, on all 500 rows"


@pytest.mark.parametrize(
    ("values", "statement"),
    [
        (lambda f: np.maximum(f.a, f.b), "z = max(a, b)"),
        (lambda f: f[["a", "b", "c"]].min(axis=1), "z = min(min(a, b), c)"),
        (lambda f: np.where(f.kind == "x", f.a, f.b), 'z = a if kind = "x", else b'),
        (lambda f: np.where(f.signed > 0, f.a, f.b), "z = a if signed > 0, else b"),
    ],
)
def test_a_choice_between_columns(values, statement):
    frame = base().assign(z=values)
    (finding,) = [one for one in found(frame) if one.rule == "nonlinear-redundancy"]
    assert finding.message.startswith(statement)
    np.testing.assert_allclose(frame.eval(finding.evidence["expression"]), frame.z)


def test_an_absolute_difference_is_not_taken_for_a_difference_with_exceptions():
    frame = base(1_000).assign(a=lambda rows: rows.a + 6)
    assert 0.9 < (frame.a > frame.b).mean() < 0.98
    assert "z = |a − b| on all 1,000 rows" in [one.message for one in found(frame.assign(z=(frame.a - frame.b).abs()))]


def test_a_part_that_is_nearly_always_zero_belongs_to_the_sum():
    frame = base(2_000).assign(extra=0.0)
    frame.loc[::100, "extra"] = np.arange(20) + 5.0
    assert only(frame.assign(z=frame.a + frame.b + frame.extra)).message == "z = a + b + extra on all 2,000 rows"


def test_one_failing_row_outside_the_sample_is_named():
    frame = base(40_000).assign(z=lambda rows: rows.a + rows.b)
    frame.loc[31_415, "z"] += 0.5
    assert only(frame).message == "z = a + b on 39,999 of 40,000 rows (not on row 31416)"


def test_parts_of_a_date_come_before_lines_through_it():
    days = pd.date_range("2015-01-01", periods=365)
    frame = pd.DataFrame({"when": days, "m": days.month, "d": days.day})
    findings = found(frame, "note")
    assert {one.message for one in findings} == {"m = month(when) on all 365 rows", "d = day(when) on all 365 rows"}
    for finding in findings:
        assert frame.eval(finding.evidence["expression"]).tolist() == frame[finding.columns[0]].tolist()


def test_32_bit_values_printed_in_full_still_give_the_logarithm():
    frame = base()[["a", "b"]]
    frame["z"] = np.log(frame.a).astype(np.float32).astype(np.float64)
    assert only(frame).message == "z = log(a), to rounding, on all 400 rows"


def test_an_approximate_product_says_so():
    frame = base(2_000)
    frame["z"] = frame.a * frame.b * np.random.default_rng(2).normal(1, 0.015, 2_000)
    finding = only(frame)
    assert finding.message.startswith("z is close to a × b (a fit, not an equation) on ")
    assert finding.evidence["fit"] == "approximate"
    assert finding.fix.startswith("Drop z: most of its information is in a and b.")
    errors = (frame.eval(finding.evidence["expression"]) - frame.z).abs()
    assert (errors <= finding.evidence["tolerance"]).mean() == pytest.approx(finding.evidence["share"], abs=0.001)


def test_a_surface_without_a_formula_is_predicted_on_held_out_rows():
    frame = base().assign(z=lambda rows: np.tanh(rows.signed) + 2 * np.cos(1.5 * np.tanh(rows.other)))
    finding = only(frame)
    assert finding.columns == ("z", "other", "signed") and finding.evidence["held_out_r2"] > 0.99


def test_a_smooth_time_series_is_not_a_function_of_time():
    rng = np.random.default_rng(3)
    walk = np.convolve(rng.normal(size=1_060), np.hanning(61), "valid")
    assert found(pd.DataFrame({"time": np.linspace(2000, 2010, 1_000), "level": walk})) == []


def test_large_integers_that_a_float_would_merge_are_not_copies():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({name: 2**60 + rng.integers(0, 100, 300) for name in "ab"})
    assert found(frame) == []


def test_odd_names_survive_in_the_expression():
    frame = base()[["a", "b"]].rename(columns={"a": "net (€)", "b": "x.y z"})
    frame["z"] = frame["net (€)"] * frame["x.y z"]
    np.testing.assert_allclose(frame.eval(only(frame).evidence["expression"]), frame.z)


def test_a_square_is_redundant_but_not_collinear():
    frame = pd.DataFrame({"x": np.tile([-1, 0, 1, 2], 30)}).assign(z=lambda rows: rows.x**2)
    assert [one.rule for one in found(frame)] == ["nonlinear-redundancy"]


def test_three_rows_show_an_exact_copy_only_as_a_note():
    (finding,) = [one for one in found(pd.DataFrame({"km": [1, 2, 3], "m": [1000, 2000, 3000]}), "note") if one.columns]
    assert (finding.rule, finding.severity, finding.message) == (
        "duplicate-column",
        "note",
        "m = 1000 × km on all 3 rows",
    )


def test_a_logarithm_in_32_bits_is_the_derived_column():
    frame = pd.DataFrame({"wage": np.random.default_rng(5).integers(150, 6_000, 300)})
    frame["lwage"] = np.log(frame.wage).astype(np.float32).astype(np.float64)
    assert only(frame).columns == ("lwage", "wage")


def test_a_few_points_that_repeat_do_not_make_a_line_exact():
    index = np.array([1.076, 1.096, 1.136, 1.183, 1.24, 1.307, 1.362, 1.403, 1.445, 1.482, 1.524])
    frame = pd.DataFrame({"year": np.tile(np.arange(1985, 1996), 48), "index": np.tile(index, 48)})
    assert not any("expression" in finding.evidence for finding in found(frame))


def test_a_formula_that_is_exact_on_too_few_rows_is_not_called_approximate():
    frame = base().assign(z=lambda rows: rows.a * rows.b)
    frame.loc[::5, "z"] += 0.3
    assert not any("expression" in finding.evidence for finding in found(frame))


def test_a_flag_is_a_threshold_and_not_a_saturated_curve():
    frame = pd.DataFrame({"pay": np.random.default_rng(6).integers(5_000, 9_000, 300) * (np.arange(300) % 2)})
    assert only(frame.assign(works=1 * (frame.pay > 0))).message == "works is 1 exactly when pay > 0 on all 300 rows"


def test_a_one_hot_set_of_many_levels_is_stated_as_a_sum():
    frame = pd.get_dummies(np.random.default_rng(7).integers(10, 40, 900), prefix="d", dtype=int)
    assert only(frame).message == "d_10 + d_11 + d_12 + … + d_39 (30 columns) = 1 on all 900 rows"


def test_a_wave_has_no_trace_of_its_other_phase():
    frame = pd.DataFrame({"hour": np.random.default_rng(8).integers(0, 24, 600)})
    assert only(frame.assign(z=np.sin(2 * np.pi * frame.hour / 24))).message.startswith(
        "z = sin(0.261799387799 × hour) on"
    )


def test_a_bent_near_duplicate_gets_no_invented_equation():
    frame = base()[["a"]].assign(z=lambda rows: rows.a * np.log(rows.a + 3) ** 2 + 40 + np.sin(3 * rows.a) / 20)
    finding = only(frame)
    assert finding.rule == "near-duplicate" and "expression" not in finding.evidence


def test_four_points_are_a_table_of_values_and_not_a_formula():
    frame = pd.DataFrame({"bid": np.tile([6, 12, 24, 48], 70)})
    assert "expression" not in only(frame.assign(raised=frame.bid.map({6: 18, 12: 24, 24: 48, 48: 120}))).evidence


def test_overlapping_sums_are_each_given_with_the_fewest_columns():
    frame = base().rename(columns={"a": "p", "b": "q", "c": "u", "signed": "v"})
    frame = frame.assign(e=frame.p - frame.u, f=frame.q - frame.v, g=frame.p - frame.q)
    assert [len(finding.columns) for finding in found(frame.assign(h=frame.e - frame.f))] == [3] * 4


def test_a_rare_fee_belongs_to_a_total_that_was_rounded_now_and_then():
    frame = base(4_000).assign(a=lambda rows: 1_000 * rows.a, fee=0.0)
    frame.loc[::200, "fee"] = np.arange(20) + 15.0
    frame["total"] = frame.a + frame.b.round(2) + frame.fee + 0.004 * (frame.index % 20 == 1)
    assert only(frame.assign(b=frame.b.round(2))).columns == ("total", "a", "b", "fee")


def test_a_total_of_sparse_parts_with_long_tails():
    rng = np.random.default_rng(9)
    size = rng.lognormal(0, 1.5, 3_000)
    frame = pd.DataFrame(
        {f"part{one}": rng.poisson(size * rate) for one, rate in enumerate([80, 4, 0.3, 0.1, 0.05, 0.04])}
    )
    findings = found(frame.assign(z=frame.sum(axis=1)), only=["exact-collinearity"])
    assert [(one.columns, one.evidence["failing"]) for one in findings] == [(("z", *frame), 0)]


@pytest.mark.parametrize(
    ("factor", "divisor"), [(0.01, 100), (0.125, 8), (0.2, None), (12.20703125, 0.08192), (15.625, None)]
)
def test_a_factor_is_written_as_a_division_where_that_reads_better(factor, divisor):
    x = Expr("column", name="x")
    assert scaled(factor, x) == (x / divisor if divisor else constant(factor) * x)


def test_an_approximate_formula_allows_four_times_its_usual_error():
    frame, errors = base()[["a", "b"]], np.random.default_rng(1).normal(0, 0.2, 400)
    frame["z"] = frame.a * frame.b + errors
    assert only(frame).evidence["tolerance"] == pytest.approx(4 * np.quantile(np.abs(errors), 0.9), rel=0.2)
