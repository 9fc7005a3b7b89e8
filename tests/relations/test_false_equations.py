"""Regressions, coincidences and detours are not stated as equations, and the shortest true form is."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only
from relations.thresholds.probes import ROWS, first_rows, threshold, uncorrelated
from search_samples import amounts, noise, pool_of

from colsel_lint.relations.choose import Scored, choose
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import _with_best_factor, fit_equation
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.propose import power_laws, rates, sums
from colsel_lint.relations.relation import Closeness
from colsel_lint.relations.score import RelationScore, score
from colsel_lint.stats.estimate import estimate_coefficients


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def equations(frame):
    findings = [finding for finding in found(pd.DataFrame(frame), "note") if "expression" in finding.evidence]
    findings = [finding for finding in findings if finding.evidence.get("fit") != "approximate"]
    return sorted(sentence for finding in findings for sentence in finding.message.split("; "))


# Regressions.


def test_a_short_delay_is_no_multiple_of_a_related_column(rng):
    start = pd.Timestamp("2021") + pd.to_timedelta(rng.integers(900, size=2_000), "D")
    fuel = rng.uniform(10, 220, 2_000).round(1)
    delay = pd.to_timedelta((0.009 * fuel + rng.normal(0, 0.1, 2_000)).round(), "D")
    assert not equations({"start": start, "end": start + delay, "fuel": fuel})


@threshold("equation_fit.LEAST_TERM_GAIN", yes=4.0, no=2.2)
def test_a_fitted_term_must_add_several_times_the_errors(value, expected):
    a, b = uncorrelated(2)
    pool = pool_of(a=100 * a, b=value * b, z=(100 * a + 0.3 * value * b).round())  # rounding errors are about 0.3
    equation = fit_equation(pool, "z", [pool.term("a"), pool.term("b")])
    assert bool(equation and "b" in equation.sources) == expected


@pytest.mark.parametrize(("intercept", "is_mean"), [(0, True), (3.4, False)])
def test_only_a_mean_may_have_a_part_that_adds_little(intercept, is_mean):
    a, b = uncorrelated(2)
    pool = pool_of(a=100 * a, b=b, z=((100 * a + b) / 2 + intercept).round())
    equation = fit_equation(pool, "z", [pool.term("a"), pool.term("b")])
    assert bool(equation and "b" in equation.sources) == is_mean


def test_counts_are_not_rounded_to_excuse_fitted_weights(rng):
    a, b, c = rng.poisson([[12], [6], [3]], (3, 3_000)) * rng.integers(1, 4, 3_000)
    z = (a + b + 0.9 * c + rng.normal(0, 0.5, 3_000)).round()
    assert not equations({"a": a, "b": b, "c": c, "z": z})


@threshold("rivals.MOST_FITTED_IF_TYPOS", yes=2, no=3)
def test_a_rounded_sum_with_exceptions_has_few_long_coefficients(value, expected):
    parts = 100 * amounts(value, ROWS)
    z = ([0.7319, 1.3743, 2.1937][:value] @ parts).round(2) + 500 * first_rows(6)
    assert bool(equations({**dict(zip("abc", parts, strict=False)), "z": z})) == expected


def test_a_formula_that_lacks_a_small_part_is_not_to_rounding(rng):
    tries, walks = rng.integers(15, 40, 3_000), rng.integers(0, 6, 3_000)
    at_bat = tries - walks - (rng.random(3_000) < 0.06)
    hits = rng.binomial(at_bat, rng.uniform(0.2, 0.7, 3_000))
    frame = {"tries": tries, "walks": walks, "hits": hits, "average": (hits / at_bat).round(2)}
    assert not any(one.startswith("average =") for one in equations(frame))


def test_a_fitted_line_with_near_misses_is_not_to_rounding_for_having_decimals(rng):
    steps = rng.integers(1_000, 14_000, 400)
    miles = 0.000567 * steps - 0.09 - 0.12 * (rng.random(400) < 0.08)
    assert not equations({"steps": steps, "z": miles.round(1)})


def test_two_clocks_are_no_rounded_copies(rng):
    ticks = 501_822 + 1_000_000 * np.arange(90)
    assert not equations({"sent": ticks, "received": (ticks / 1e6 + 17 + rng.normal(0, 0.02, 90)).round(6)})


def test_a_point_of_a_smooth_profile_is_no_mean_of_its_neighbours(rng):
    height, slope, bend = rng.normal([[130], [0], [0]], [[20], [2], [0.4]], (3, 90))
    assert not equations({"a": (height - slope).round(), "b": (height + slope).round(), "z": (height + bend).round()})


def test_a_fitted_factor_does_not_make_a_product_of_whole_numbers(rng):
    rate, percent = rng.lognormal(3, 0.9, 200), rng.uniform(30, 70, 200)
    male = 1.1 * rate * rng.normal(1, 0.01, 200)
    frame = {"male": male.round(), "percent": percent.round(), "z": (rate * percent / 100).round()}
    assert not equations(frame)


def test_a_flag_is_no_part_of_a_sum_that_fails_where_it_is_set():
    a, flag = (10 * amounts(1, 100)[0]).round(), 1 * first_rows(11, 100)
    extra = np.concatenate([[49] * 5, [20, 31, 44, 60, 72, 85], np.zeros(89)])
    pool = pool_of(a=a, flag=flag, z=a + extra)
    guess = Equation(left="z", terms=(pool.term("a"), pool.term("flag")), coefficients=(1.0, 49.0))
    assert score(guess.conclude(guess.summarise(pool.rows)), pool, 3) is None


@threshold("pool.ROWS_PER_VALUE", yes=4, no=2)
def test_a_fee_needs_several_rows_for_each_level(value, expected):
    key, a = np.arange(20).repeat(value), amounts(1, 20 * value)[0]
    pool = pool_of(key=key, a=a, z=a + key % 7)
    assert bool(rates._fit(pool, rates.Guess("z", pool.term("a"), is_rate=False), "key")) == expected


# Fits.


@threshold("wording.MOST_SOURCES_OF_SHOWN_FIT", yes=2, no=3)
def test_only_a_short_fit_shows_its_formula(value, expected):
    factors = amounts(value, ROWS)
    frame = pd.DataFrame(factors.T).add_prefix("x").assign(z=factors.prod(axis=0) * (1 + noise(0.005, ROWS)))
    finding = only(frame)
    assert "not an equation" in finding.message
    assert ("×" in finding.message) == expected


def test_a_fit_with_an_intercept_does_not_show_its_formula():
    frame = base(ROWS)[["signed"]].assign(z=lambda rows: rows.signed.abs() + 0.3 + noise(0.01, ROWS))
    assert only(frame).message.startswith("z can be predicted from signed (a fit")


# The shortest form.


def test_an_exact_sum_keeps_the_parts_that_are_rounded_shares_of_others(rng):
    frame = pd.DataFrame({"gross": rng.integers(2e6, 9e6, 1_000), "tax": rng.integers(1e5, 9e5, 1_000)})
    frame["health"], frame["local"] = np.floor(0.03545 * frame.gross), np.floor(frame.tax / 10)
    frame["net"] = frame.gross - frame.tax - frame.health - frame.local
    assert equations(frame) == [
        "health = 0.03545 × gross, to rounding, on all 1,000 rows",
        "local = tax / 10, to rounding, on all 1,000 rows",
        "net = gross − health − local − tax on all 1,000 rows",
    ]


def test_a_part_of_a_sum_is_not_replaced_by_a_plane_through_its_factors(rng):
    goals, tries, share = rng.normal([[41], [26], [0.75]], [[2], [3], [0.012]], (3, 1_400))
    frame = pd.DataFrame({"goals": goals, "tries": tries, "hits": tries * share, "z": 2 * goals + tries * share})
    pool = pool_of(**frame.round(1).assign(share=share.round(3)))
    plane = fit_equation(pool, "z", [pool.term(name) for name in ("goals", "share", "tries")])
    assert sums._plainer_sum(pool, plane).right.text() == "2 × goals + hits"


def test_a_column_with_two_values_may_be_a_divisor(rng):
    games = np.where(np.arange(450) < 30, 48, 82)
    goals, points = rng.binomial(10 * games, rng.uniform(0.2, 0.4, (2, 450)))
    frame = {"games": games, "goals": goals, "points": points}
    assert equations(frame | {"y": (goals / games).round(2), "z": (points / games / 2).round(3)}) == [
        "y = goals / games, to rounding, on all 450 rows",
        "z = points / games / 2, to rounding, on all 450 rows",
    ]


def test_two_rates_are_no_power_of_a_code(rng):
    code, a = rng.integers(1, 3, 400), amounts(1)[0]
    assert not any("^" in one for one in equations({"code": code, "a": a, "z": a * np.where(code == 1, 0.7, 1.9)}))


def test_shares_of_one_total_are_not_stated_through_each_other(rng):
    cells, shares = rng.lognormal(1.7, 0.3, 700), 100 * rng.dirichlet([18, 9, 3, 4], 700).T[:3]
    frame = {"cells": cells.round(1)}
    for name, share in zip("abc", shares, strict=True):
        frame |= {f"{name}1": share.round(1), f"{name}2": (cells * share / 100).round(2)}
    findings = [finding for finding in found(pd.DataFrame(frame)) if "expression" in finding.evidence]
    assert [len(finding.columns) for finding in findings if "cells" in finding.columns] == [3, 3, 3]
    assert len(findings) == 3


@threshold("power_laws.SHORTER_R2", yes=0.03, no=0.25)
def test_a_pair_that_may_replace_a_long_product_must_be_close(value, expected):
    a, b, c = uncorrelated(3)
    pool = pool_of(a=a, b=b, c=c, z=a + b + noise(value * 1.5, ROWS))
    assert bool(power_laws.best_pairs(pool, "z", ["a", "b", "c"], least_r2=power_laws.SHORTER_R2)) == expected


@threshold("power_laws.LEAST_OWN_EXPONENT", yes=0.9, no=0.6)
def test_a_factor_that_adds_little_must_have_an_exponent_of_its_own(value, expected):
    a, b, c = uncorrelated(3)
    logs = np.array([a, b, 0.022 * c / value, a + b + 0.022 * c + noise(0.01, ROWS)])
    chosen, _ = power_laws._real_factors(logs, noise=0.016)
    assert (2 in chosen) == expected


@pytest.mark.parametrize(("fit", "count"), [(Closeness.EXACT, 2), (Closeness.ALL_ROUNDED, 1)])
def test_a_rounded_sum_with_weights_is_no_second_split(fit, count):
    def weighted(names, merit):
        terms = tuple(Expr("column", name=name) for name in names)
        equation = Equation(left="z", terms=terms, coefficients=(0.3,) * len(terms), fit=fit)
        return Scored(equation, RelationScore(merit, is_strong=True))

    assert len(choose([weighted("ab", 100), weighted("cdef", 50)]).relations) == count


# Constants.


def test_a_factor_gets_the_digits_that_leave_no_exceptions(rng):
    metres = rng.lognormal(17, 1.6, 3_600).round()
    (equation,) = equations({"metres": metres, "z": (metres / 2_589_988.11).round(2)})
    assert equation.endswith("to rounding, on all 3,600 rows")


@threshold("equation_fit.MOST_FACTORS_TRIED", yes=1.230004, no=1.23000004)
def test_a_factor_gets_only_a_few_more_digits(value, expected):
    a = 1e6 * amounts(1, ROWS)[0]
    pool = pool_of(a=a, z=value * a)
    estimate = estimate_coefficients(a[None], value * a)
    guess = Equation(left="z", terms=(pool.term("a"),), coefficients=(1.23,))
    assert (_with_best_factor(pool, guess, estimate).coefficients == (value,)) == expected


@pytest.mark.parametrize("seed", range(4))
def test_a_reciprocal_keeps_its_short_constant(seed):
    turns = np.random.default_rng(seed).lognormal(2, 1.3, 55)
    (equation,) = equations({"turns": turns.round(2), "days": (365 / turns).round(2)})
    assert " = 365 / " in equation


def test_a_tax_that_is_cut_off_on_a_few_rows_has_no_exceptions(rng):
    tax = 10 * rng.integers(1e3, 1e5, 2_000) + (rng.random(2_000) < 0.1) * rng.integers(1, 10, 2_000)
    assert equations({"tax": tax, "z": tax // 10}) == ["z = tax / 10, to rounding, on all 2,000 rows"]


@pytest.mark.parametrize("formula", ["a / (1 - a)", "3 / (1.25 - a)"])
def test_a_curve_with_a_pole_above_its_values(rng, formula):
    frame = pd.DataFrame({"a": rng.uniform(0.02, 0.95, 500).round(4)}).assign(z=lambda rows: rows.eval(formula))
    np.testing.assert_allclose(frame.eval(only(frame).evidence["expression"]), frame.z)


# Sums whose parts are blank for zero.


def payroll(rng):
    parts = rng.lognormal(8, 1, (900, 4)).round(2)
    return pd.DataFrame(np.where(rng.random((900, 4)) < [0.97, 0.4, 0.2, 0.05], parts, np.nan), columns=list("abcd"))


def test_a_total_of_parts_that_are_blank_for_zero(rng):
    frame = payroll(rng).assign(z=lambda rows: rows.sum(axis=1))
    (finding,) = [one for one in found(frame) if "expression" in one.evidence]
    assert finding.message == "z = a + b + c + d (with missing values as 0) on all 900 rows"
    np.testing.assert_allclose(frame.eval(finding.evidence["expression"]), frame.z)


def test_parts_that_are_really_missing_are_not_taken_for_zero():
    frame = base()[["a", "b", "c"]].assign(z=lambda rows: rows.sum(axis=1))
    frame.loc[:9, "a"] = np.nan
    assert equations(frame) == ["z = a + b + c on all 390 rows that have the values"]


# Imitations.


def test_a_parabola_does_not_pass_for_a_power_law_with_a_shift(rng):
    metres = rng.uniform(42, 76, 340).round(2)
    assert not [one for one in equations({"m": metres, "z": np.floor(10.14 * (metres - 7) ** 1.08)}) if "²" in one]


@pytest.mark.parametrize(("beyond", "is_line"), [(0, True), (4, False)])
def test_a_line_through_three_bands_has_no_typos_in_the_last(beyond, is_line):
    count = np.repeat([5, 5.5, 6, 6.5], [300, 200, 200, beyond])
    pool = pool_of(z=count, grade=np.minimum(0.4 * count - 1.8, 0.6).round(1))
    line = fit_equation(pool, "z", [pool.term("grade")])
    assert line.right.text() == "2.5 × grade + 4.5"
    assert bool(score(line, pool, 2)) == is_line


def test_bands_that_hold_one_row_each_are_only_a_note(rng):
    current = np.concatenate([rng.normal(0.5, 0.3, 30), [31, 55, 57, 59, 60.5], rng.uniform(62, 80, 500)])
    speed = np.concatenate([np.zeros(30), [5, 15, 25, 35, 45], np.full(500, 53.3)])
    frame = pd.DataFrame({"current": current.round(2), "speed": speed}).sample(frac=1, random_state=0)
    assert [one.severity for one in found(frame, "note") if " cut at " in one.message] == ["note"]
