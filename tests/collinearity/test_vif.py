"""VIFs against independent references, and the findings that rest on them."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from relation_samples import found, only
from statsmodels.stats.outliers_influence import variance_inflation_factor

import colsel_lint


def vifs(frame, **options):
    return {column.name: column.vif for column in colsel_lint.check(frame, **options).tables[0].columns}


def correlated(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))).add_prefix("x")


def exact_vifs(frame):
    """The diagonal of the inverse cross-products, by Gauss-Jordan elimination in rational numbers."""
    columns = [[Fraction(value) for value in frame[name]] for name in frame]
    columns = [[value - mean for value in column] for column in columns for mean in [sum(column) / len(column)]]
    size = len(columns)
    gram = [[sum(a * b for a, b in zip(one, other, strict=True)) for other in columns] for one in columns]
    rows = [row + [Fraction(i == j) for j in range(size)] for i, row in enumerate(gram)]
    for i in range(size):
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for j in set(range(size)) - {i}:
            rows[j] = [a - rows[j][i] * b for a, b in zip(rows[j], rows[i], strict=True)]
    return [float(rows[i][size + i] * gram[i][i]) for i in range(size)]


@pytest.mark.parametrize("rows", [60, 20_000])
def test_vif_agrees_with_statsmodels(rows):
    frame = correlated(rows, 6)
    design = sm.add_constant(frame).to_numpy()
    expected = [variance_inflation_factor(design, index) for index in range(1, 7)]
    np.testing.assert_allclose(
        list(vifs(frame * [1e-9, 1, 1e12, 3, 1, 1] + [0, 1e5, 0, 0, 0, 0]).values()), expected, rtol=1e-9
    )


@pytest.mark.parametrize("levels", [3, 40])
def test_gvif_is_the_ratio_of_determinants(levels):
    frame, rng = correlated(900, 3), np.random.default_rng(1)
    frame["f"] = pd.qcut(frame.x0 + rng.normal(size=900), levels, labels=False).map("v{}".format)
    frame["g"] = pd.Series(rng.choice(["p", "q", None], 900))
    dummies = pd.get_dummies(frame.fillna({"g": "missing"}), drop_first=True).astype(float).corr()
    own = dummies.columns.str.startswith("f_")
    det = np.linalg.det
    assert vifs(frame)["f"] == pytest.approx(
        det(dummies.loc[own, own]) * det(dummies.loc[~own, ~own]) / det(dummies), rel=1e-9
    )


def test_a_high_polynomial_keeps_its_digits():
    x = np.random.default_rng(2).uniform(-9, -3, 60).round(9)
    frame = pd.DataFrame({f"p{power:02}": x**power for power in range(1, 11)})
    np.testing.assert_allclose(list(vifs(frame).values()), exact_vifs(frame), rtol=1e-5)


def test_an_exact_relation_leaves_the_other_vifs_finite():
    frame = correlated(300, 5)
    with_total = vifs(frame.assign(total=frame.x0 + frame.x1))
    assert [with_total[name] for name in ("x0", "x1", "total")] == [None] * 3
    assert with_total["x4"] == pytest.approx(vifs(frame)["x4"], rel=1e-9)


def test_incomplete_columns_are_set_aside_until_most_rows_are_complete():
    frame = correlated(500, 4)
    frame.loc[:299, "x3"] = frame.loc[450:, "x2"] = np.nan
    table = colsel_lint.check(frame).tables[0]
    assert table.vif_rows == 450 and "missing values" in table.columns[3].vif_reason
    assert table.columns[0].vif == pytest.approx(vifs(frame[["x0", "x1", "x2"]].dropna())["x0"])


ROUTES = pd.DataFrame({"route": [2, 4, 6, 8], "straight": [1, 3, 3, 5], "minutes": [8, 10, 16, 18]})


def test_the_worked_routes_have_vif_ten():
    assert vifs(ROUTES, target="minutes")["straight"] == pytest.approx(10)


def test_the_coefficient_of_the_worked_routes_flips():
    (flip,) = found(pd.concat([ROUTES] * 10), target="minutes", purpose="interpret", only=["sign-flip"])
    assert (flip.evidence["slope_alone"], flip.evidence["slope_together"]) == pytest.approx((2.5, -2))


def test_coefficients_and_their_errors_agree_with_statsmodels():
    frame = correlated(400, 3)
    frame["y"] = 3 * frame.x0 + 2 * frame.x1 - frame.x2 + np.random.default_rng(5).normal(size=400)
    flip = only(frame, target="y", purpose="interpret")
    alone, together = (sm.OLS(frame.y, sm.add_constant(frame[names])).fit() for names in (["x2"], ["x0", "x1", "x2"]))
    assert (flip.evidence["t_alone"], flip.evidence["t_together"]) == pytest.approx(
        (alone.tvalues.x2, together.tvalues.x2)
    )


def test_one_cause_is_one_finding_with_its_partners():
    frame = correlated(500, 6)
    frame["z"] = frame.x0 + frame.x1 + frame.x2 + np.random.default_rng(3).normal(0, 0.3, 500)
    finding = only(frame)
    assert (finding.rule, set(finding.evidence["partners"])) == ("high-vif", {"x0", "x1", "x2"})
    assert finding.evidence["vif"] == pytest.approx(vifs(frame)["z"])


def test_the_number_of_columns_alone_is_not_high_vif():
    frame = pd.DataFrame(np.random.default_rng(4).normal(size=(110, 100))).add_prefix("x")
    assert max(vifs(frame).values()) > 10 and found(frame) == []


def test_high_vif_speaks_when_the_specific_rule_is_off():
    frame = correlated(200, 2).assign(copy=lambda rows: 2 * rows.x0)
    assert only(frame).rule == "duplicate-column"
    assert only(frame, skip=["duplicate-column"]).rule == "high-vif"


def test_columns_that_agree_only_to_rounding_leave_every_vif_finite():
    frame = (30 * correlated(300, 3) + 200).round(1)
    frame["charge"] = (0.17 * frame.x0).round(2)
    np.testing.assert_allclose(list(vifs(frame).values()), exact_vifs(frame), rtol=1e-8)


def on_factors(seed=6):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(500, 6)) @ rng.normal(size=(6, 24)) + rng.normal(0, 0.45, (500, 24))
    return pd.DataFrame(values).add_prefix("m")


def test_for_prediction_inflated_columns_are_one_finding_whose_partners_explain_them():
    frame = on_factors()
    result = colsel_lint.check(frame, only=["high-vif"])
    (finding,) = result.findings
    inflated, stored = finding.evidence["inflated"], vifs(frame)
    assert len(inflated) > 10
    for entry in inflated:
        r2 = sm.OLS(frame[entry["column"]], sm.add_constant(frame[entry["partners"]])).fit().rsquared
        assert entry["explained_by_partners"] == pytest.approx(r2) and r2 > 0.85
        assert entry["vif"] == pytest.approx(stored[entry["column"]])
        assert {entry["column"], *entry["partners"]} <= set(finding.columns)
    assert next(rule.value for rule in result.rules if rule.rule == "high-vif") == finding.evidence["vif"]


def test_an_earlier_drop_is_named_only_if_it_bears_on_the_vif():
    frame = correlated(500, 3).assign(far=np.random.default_rng(7).normal(size=500))
    frame["z"] = frame.x0 + frame.x1 + frame.x2 + np.random.default_rng(8).normal(0, 0.4, 500)
    for source, named in (("far", []), ("z", ["zz"])):
        twin = frame[source] + np.random.default_rng(9).normal(0, 0.05, 500)
        (finding,) = [one for one in found(frame.assign(zz=twin)) if one.rule == "high-vif"]
        assert finding.evidence["without"] == named
