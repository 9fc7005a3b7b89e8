"""Design matrices, against patsy on formulas that are known to be harmless."""

import numpy as np
import pandas as pd
import patsy
import pytest

from colsel_lint.errors import InputError
from colsel_lint.models.design import TooWide, learn_coding, response
from colsel_lint.plan.formula import parse_formula


def people(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "y": rng.normal(size=rows),
            "x": rng.uniform(1, 9, rows),
            "z": rng.normal(size=rows),
            "a": rng.choice(["p", "q", "r"], rows),
            "b": rng.choice(["u", "v"], rows),
            "c": rng.integers(1, 5, rows),
            "body mass": rng.normal(70, 9, rows),
        }
    )


@pytest.mark.parametrize(
    "terms",
    [
        "x + a + C(c)",
        "0 + a + b",
        "a - 1 + x",
        "a * b * x",
        "a:b",
        "0 + a:b",
        "a + a:b",
        "a / x",
        "(a + b) / C(c)",
        "a:x + b:x",
        "(x + z + a) ** 2 - x:z",
        "x + I(x ** 2) + np.log(x) + np.sqrt(x):z",
        "center(x) * standardize(z)",
        "bs(x, df=5) * b",
        "0 + bs(x, df=6, include_intercept=True, lower_bound=0, upper_bound=10)",
        "cc(x, df=4, lower_bound=0, upper_bound=12, constraints='center')",
        "bs(x, knots=[3, 6], degree=2)",
        "cr(x, df=4, constraints='center') + cc(z, df=3, constraints='center')",
        "C(a, Treatment(reference='q')) * z",
        "C(c, Treatment(3))",
        "C(a, Sum) * b",
        "C(a, levels=['r', 'p', 'q'])",
        "Q('body mass') + np.maximum(x - 5, 0) + I(np.sin(2 * np.pi * x / 1e1))",
    ],
)
def test_columns_equal_those_of_patsy(terms):
    frame = people()
    expected = patsy.dmatrix(terms, frame, return_type="dataframe")
    coding = learn_coding(parse_formula(f"y ~ {terms}"), frame)
    assert sorted(coding.names) == sorted(expected.columns)
    np.testing.assert_allclose(coding.matrix(frame), expected[coding.names], atol=1e-10)


def test_new_rows_get_the_knots_centres_and_levels_of_the_first():
    frame = people()
    coding = learn_coding(parse_formula("y ~ bs(x, df=5) + ns(z, 3) + poly(`body mass`, 2) + scale(c) * a"), frame)
    some = frame[frame.a == "r"].head(3)
    np.testing.assert_allclose(coding.matrix(some), coding.matrix(frame)[some.index])
    beyond = coding.matrix(some.assign(x=50.0, a="new"))
    assert np.isfinite(beyond).all()
    assert not beyond[:, coding.terms["a"]].any()


def test_a_row_with_a_missing_or_impossible_value_is_missing():
    frame = people()
    frame.loc[0, "a"], frame.loc[1, "z"], frame.loc[2, "x"] = None, np.nan, 0
    matrix = learn_coding(parse_formula("y ~ I(a == 'p') + I(z > 0) + log(x)"), frame).matrix(frame)
    assert np.flatnonzero(np.isnan(matrix).any(axis=1)).tolist() == [0, 1, 2]
    np.testing.assert_array_equal(matrix[3:, 1], frame.a[3:] == "p")


def test_a_level_that_only_incomplete_rows_have_gets_no_column():
    frame = people()
    frame.loc[frame.a == "r", "x"] = np.nan
    assert learn_coding(parse_formula("y ~ a + x"), frame).names == ["Intercept", "a[T.q]", "x"]


def test_the_response_is_transformed_or_coded():
    frame = people()
    np.testing.assert_allclose(response(parse_formula("np.log(x) ~ z"), frame), np.log(frame.x))
    np.testing.assert_array_equal(response(parse_formula("b ~ z"), frame), frame.b == "v")


@pytest.mark.parametrize(
    ("terms", "says"),
    [
        ("np.log(a)", "needs numbers"),
        ("I(a == 's')", "no row has the level"),
        ("C(a, Treatment('s'))", "reference level"),
        ("C(a, levels=['p', 'q'])", "does not list"),
        ("poly(c, 6)", "too few distinct values"),
        ("bs(x, df=2)", "cannot compute bs"),
    ],
)
def test_a_term_that_does_not_suit_its_column_is_refused(terms, says):
    with pytest.raises(InputError, match=says):
        learn_coding(parse_formula(f"y ~ {terms}"), people())


def test_a_design_that_is_too_wide_is_refused_before_it_is_built():
    with pytest.raises(TooWide, match="coefficients"):
        learn_coding(parse_formula("y ~ C(x):C(z):C(`body mass`)"), people())
