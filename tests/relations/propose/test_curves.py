"""Curves of one column, and formulas of a few."""

import numpy as np
import pytest
from search_samples import amounts, attempts, count_calls, formulas_of, noise, numbered, pool_of, sides, with_typos

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.propose import curves as curve_module
from colsel_lint.relations.propose import formulas as formula_module
from colsel_lint.relations.propose import term_search
from colsel_lint.relations.propose.curve_families import _logistic, _rows_without_typos, shaped_terms
from colsel_lint.relations.propose.curves import curves
from colsel_lint.relations.propose.formulas import formulas
from colsel_lint.relations.propose.term_library import A, B, C, TermForm, TermLibrary
from colsel_lint.relations.scope import Scope

CURVES = {
    "x^2.37": lambda x: x**2.37,
    "exp(0.123456 × x)": lambda x: np.exp(0.123456 * x),
    "log(x + 2.5)": lambda x: np.log(x + 2.5),
    "|x − 4.2|": lambda x: np.abs(x - 4.2),
    "min(x, 7.25)": lambda x: np.minimum(x, 7.25),
    "sin(2.3 × x)": lambda x: np.sin(2.3 * x),
    "1 / (1 + exp(−1.5 × x + 6))": lambda x: 1 / (1 + np.exp(6 - 1.5 * x)),
}


def shapes(x, z):
    with np.errstate(all="ignore"):
        return [terms[0].text().replace("(−1.5)", "−1.5") for terms in shaped_terms(pool_of(x=x, z=z), "z", "x")]


@pytest.mark.parametrize("typos", [0, 0.05])
@pytest.mark.parametrize("text", CURVES)
def test_the_constant_inside_a_curve_is_found(text, typos):
    (x,) = amounts(1)
    assert text in shapes(x, with_typos(CURVES[text](x), typos))


@sides(0.012, 0.04)
def test_a_constant_is_simplified_only_as_far_as_the_noise_allows(value, expected):
    (x,) = amounts(1)
    assert (shapes(x, np.abs(x - 4 - value) + noise(0.1))[0] == "|x − 4|") == expected


@sides(14, 10)
def test_a_constant_inside_a_curve_needs_twelve_values(value, expected):
    x = np.arange(1.0, value + 1)
    assert bool(shapes(x, x**0.37)) == expected


@sides(7, 5)
def test_a_curve_needs_six_rows(value, expected):
    (x,) = amounts(1, value)
    assert any(attempts(curves, x=x, z=2 * x)) == expected


def test_three_sources_are_tried_for_each_column():
    assert len(attempts(curves, **numbered(noise(1) + amounts(7) / 9))) == 7 * 3


@sides(0.16, 0.3)
def test_merely_correlated_columns_are_not_tried(value, expected):
    assert bool(attempts(curves, x=noise(1), z=noise(1) + amounts(1)[0] * value * 1.25)) == expected


@pytest.mark.parametrize(
    ("bend", "error", "is_sought"), [(0.1, 0.03, True), (0.1, 0.1, False), (3, 0.3, True), (3, 0.9, False)]
)
def test_a_curve_is_sought_where_it_fits_well_and_much_better_than_a_line(monkeypatch, bend, error, is_sought):
    searches = count_calls(monkeypatch, curve_module, "search_terms")
    x = (amounts(1)[0] - 5.5) / 2.6
    attempts(curves, x=x, z=x + bend * x**2 + noise(error))
    assert any(left == "z" for _, left, _ in searches) == is_sought


@sides(0.025, 0.04)
def test_a_constant_inside_is_sought_only_in_a_close_curve(monkeypatch, value, expected):
    searches = count_calls(monkeypatch, curve_module, "shaped_terms")
    (x,) = amounts(1)
    attempts(curves, x=x, z=x**2.5 / np.std(x**2.5) + noise(value))
    assert any(left == "z" for _, left, _ in searches) == expected


def test_a_library_computes_the_terms_that_it_names():
    pool = pool_of(**dict(zip("wxyz", amounts(4), strict=True)))
    library = TermLibrary([TermForm(A / (B + C), ("bc",)), TermForm(A * B, ("ab",))], list(map(pool.term, "wxyz")))
    terms = [library[index] for index in range(len(library))]
    assert (len(terms), terms[0].text(), terms[-1].text()) == (6 + 12, "w × x", "z / (x + y)")
    np.testing.assert_array_equal(library.compute(pool.rows.values), [term.compute(pool.rows.values) for term in terms])


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("sqrt((a − b)² + (c − d)²)", lambda a, b, c, d: np.hypot(a - b, c - d)),
        ("a × b / (c + d)", lambda a, b, c, d: a * b / (c + d)),
        ("a × b + a × b × c / 1000", lambda a, b, c, d: a * b * (1 + c / 1_000)),
    ],
)
def test_formulas_of_several_columns(text, formula):
    a, b, c, d, e = amounts(5, 900)
    assert text in formulas_of(formulas, a=a, b=b, c=c, d=d, e=e, **numbered(amounts(4, 900, 1)), z=formula(a, b, c, d))


@pytest.mark.parametrize(
    ("product", "error", "is_sought"), [(0.2, 0.12, True), (0.2, 0.25, False), (9, 2.8, True), (9, 6, False)]
)
def test_a_formula_is_sought_where_a_surface_fits_well_and_much_better_than_a_plane(
    monkeypatch, product, error, is_sought
):
    searches = count_calls(monkeypatch, formula_module, "search_terms")
    a, b = (amounts(2) - 5.5) / 2.6
    attempts(formulas, a=a, b=b, z=a + b + product * a * b + noise(error))
    assert any(left == "z" for _, left, _ in searches) == is_sought


@sides(4, 3)
def test_a_column_of_few_values_is_no_formula(value, expected):
    a, b = amounts(2)
    scope = {"a": a, "b": b, "z": (a * b * value // 100)}
    assert (len(attempts(formulas, **scope)) == 3) == expected


@sides(1.3e-3, 0.6e-3)
def test_a_third_term_is_tried_unless_two_fit_closely(value, expected):
    a, b, c = amounts(3)
    pool = pool_of(a=a, b=b, c=c, z=a + b + c * value * 1.9)
    found = term_search.search_terms(pool, "z", TermLibrary([TermForm(A)], list(map(pool.term, "abc"))))
    assert any(one and len(one.terms) == 3 for one in found) == expected


@pytest.mark.parametrize(
    ("columns", "error", "is_found"), [(140, 0, True), (160, 0, False), (5, 0.045, True), (5, 0.08, False)]
)
def test_every_pair_is_tried_among_150_columns_for_an_all_but_exact_fit(columns, error, is_found):
    values = amounts(columns)
    pool = pool_of(**numbered(values), z=values[0] + values[1] + noise(error))
    assert (["c000", "c001"] in term_search.best_pairs(pool, "z", pool.features[:-1])) == is_found


@sides(0.15, 0.06)
def test_a_row_that_jumps_by_a_tenth_of_the_spread_is_a_typo(value, expected):
    x = np.arange(200.0)
    pool = pool_of(x=x, z=x + value * 68 * (x == 77))
    assert (77 not in _rows_without_typos(pool, "z", "x")[0]) == expected


def test_at_most_a_tenth_of_the_rows_are_taken_for_typos():
    pool = pool_of(x=np.arange(200.0), z=noise(1, 200))
    assert len(_rows_without_typos(pool, "z", "x")[0]) == pytest.approx(180, abs=2)


@sides(0.03, 0.015)
def test_a_logistic_curve_is_fitted_away_from_0_and_1(value, expected):
    x = np.linspace(0, 0.01, 20)
    assert bool(_logistic(A, x, value * np.exp(x))) == expected


def test_the_constant_of_an_exact_curve_is_found_to_ten_digits():
    (x,) = amounts(1)
    assert shapes(x, x**2.718281828)[0] == "x^2.718281828"


@sides(lambda x: 3 * np.log(x) + 7, lambda x: np.log(x + 2.5).round(2))
def test_a_curve_with_three_constants_does_not_end_the_search(monkeypatch, value, expected):
    searches = count_calls(monkeypatch, curve_module, "shaped_terms")
    (x,) = amounts(1)
    curve_module._fit_curves(pool_of(x=x, z=value(x)), "z", "x")
    assert (not searches) == expected


def test_twelve_features_are_tried_as_the_source_of_a_target():
    pool = pool_of(**numbered(noise(1) + amounts(20) / 9), y=noise(1))
    with np.errstate(all="ignore"):
        assert len(list(curves(Scope(pool, Roles(), ["y"], pool.features[:-1])))) == 12


def test_a_search_counts_as_a_fit_for_each_sixty_terms():
    pool = pool_of(**numbered(amounts(12)), z=noise(1))
    library = TermLibrary([TermForm(A / B)], list(map(pool.term, pool.features[:-1])))
    assert (len(library), term_search.search_terms(pool, "z", library)) == (132, [None] * 3)
