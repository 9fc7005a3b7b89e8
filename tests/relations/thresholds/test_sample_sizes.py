"""How many of the sampled rows each step looks at. Something that begins at row `value` is seen, or is not."""

import numpy as np
from relations.thresholds.probes import as_sampled, first_rows, normals, pool_in_order, threshold
from search_samples import amounts, attempts, labels, noise, numbered, pool_of, proposed, scope_of

from colsel_lint.relations.centring import centring_helps
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import fit_equation
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.propose.choices import _covering
from colsel_lint.relations.propose.rates import rates
from colsel_lint.relations.propose.sums import _SumSearch
from colsel_lint.relations.propose.thresholds import thresholds
from colsel_lint.relations.relation import Closeness
from colsel_lint.relations.rivals import beats_regression
from colsel_lint.relations.score import score
from colsel_lint.relations.smooth import fit_smooth

LONG = 3_000  # rows, which is more than any step takes
A, B = (Expr("column", name=name) for name in "ab")
PRODUCT = Equation(left="z", terms=(A * B,), coefficients=(1.0,))


def stretch(start, length=LONG):
    """A mask of so many rows. By default it runs to the end."""
    return first_rows(start + length, LONG) & ~first_rows(start, LONG)


@threshold("pool.SPREAD_ROWS", yes=550, no=1_100)
def test_the_spread_of_a_column(value, expected):
    pool = pool_in_order(a=noise(1, LONG) * np.where(stretch(value), 1_000, 1))
    assert (pool.spread("a") > 2) == expected


@threshold("centring.ROWS", yes=1_900, no=2_200)
def test_whether_centring_helps(value, expected):
    """One wild row makes a product collinear with its factors, centred or not."""
    a, b = np.where(stretch(value, 1), 1_000, 10 + normals(2, LONG))
    assert (not centring_helps(pool_in_order(a=a, b=b, z=a * b), PRODUCT)) == expected


def sum_with_late_part(terms, start):
    """The parts of a sum, and its total `z`. The part `late` is zero except on a few rows."""
    late, *others = amounts(terms, LONG)
    parts = numbered(others) | {"late": late * stretch(start, 20)}
    return list(parts), as_sampled(parts | {"z": sum(parts.values())})


def is_late_part_fitted(terms, start):
    names, frame = sum_with_late_part(terms, start)
    pool = pool_of(**frame)
    equation = fit_equation(pool, "z", list(map(pool.term, names)))
    return equation is not None and "late" in equation.sources


@threshold("equation_fit.FIT_ROWS", yes=900, no=1_100)
def test_the_fit_of_a_short_equation(value, expected):
    assert is_late_part_fitted(terms=3, start=value) == expected


@threshold("equation_fit.FIT_ROWS_PER_TERM", yes=1_200, no=1_400)
def test_the_fit_of_a_long_equation(value, expected):
    assert is_late_part_fitted(terms=80, start=value) == expected


@threshold("sums.ROWS_PER_PART", yes=450, no=550)
def test_the_choice_of_the_parts_of_a_sum(value, expected):
    names, frame = sum_with_late_part(terms=20, start=value)
    scope = scope_of(**frame)
    parts, _ = _SumSearch(scope, scope.names).fewest_parts("z", names)
    assert ("late" in parts) == expected


@threshold("choices.ROWS", yes=900, no=1_100)
def test_the_options_of_a_choice(value, expected):
    a, b, late = amounts(3, LONG)
    pool = pool_in_order(a=a, b=b, late=late, z=np.where(stretch(value, 100), late, np.maximum(a, b)))
    assert (pool.term("late") in _covering(pool, "z", ["a", "b", "late"])) == expected


@threshold("rates.ROWS", yes=230, no=420)
def test_the_screen_of_rates(value, expected):
    """From that row on, the rate no longer depends on the category."""
    a, other_rates = amounts(2, LONG)
    kind = np.arange(LONG) % 3
    z = a * np.where(stretch(value), 1 + other_rates / 5, 1 + kind)
    assert (not attempts(rates, **as_sampled({"a": a, "kind": labels(kind), "z": z}))) == expected


@threshold("thresholds.ROWS", yes=400, no=600)
def test_the_choice_of_a_formula_to_cut(value, expected):
    """On a hundred rows the flag is random, and among the rows that are tried that is more than typos."""
    a, b, chance = amounts(3, LONG)
    z = np.where(stretch(value, 100), chance > 5.5, a + b > 11)
    assert (not proposed(thresholds, **as_sampled({"a": a, "b": b, "z": z}))) == expected


@threshold("thresholds.CONDITION_ROWS", yes=1_900, no=2_200)
def test_the_choice_of_two_conditions(value, expected):
    """Among the rows that are tried, two conditions must have no exception."""
    a, b = np.where(stretch(value, 1), 7, amounts(2, LONG))
    z = (a > 4) & (b > 3) & ~stretch(value, 1)
    assert (not proposed(thresholds, **as_sampled({"a": a, "b": b, "z": z}))) == expected


@threshold("smooth.FIT_ROWS", yes=400, no=600)
def test_the_r2_of_a_smooth_fit(value, expected):
    (a,) = amounts(1, LONG)
    pool = pool_in_order(a=a, z=np.log(a) + noise(0.05, LONG) * stretch(value, 50))
    assert (fit_smooth(pool, "z", ["a"]).r2 < 0.9999) == expected


@threshold("rivals.ROWS", yes=250, no=380)
def test_the_mean_saving_of_an_equation(value, expected):
    """The equation saves four bits on each row at first, and then none."""
    a = np.linspace(0, 1, LONG)
    copy = Equation(left="z", terms=(A,), coefficients=(1.0,), fit=Closeness.ROUNDED)
    widths = np.where(stretch(value), 1, 1 / 16)
    assert (not beats_regression(copy, pool_of(a=a, z=a), np.arange(LONG), widths)) == expected


@threshold("score.SCORED_ROWS", yes=1_200, no=2_100)
def test_the_score_of_an_equation(value, expected):
    """From that row on, the equation fails."""
    a, b = amounts(2, LONG)
    pool = pool_in_order(a=a, b=b, z=a * b + stretch(value))
    assert (score(PRODUCT, pool, searched=3) is None) == expected
