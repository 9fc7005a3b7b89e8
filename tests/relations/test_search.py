"""The search does bounded work on hard kinds of table, and still names what stands apart from them."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found

import colsel_lint
from colsel_lint.relations import equation_fit
from colsel_lint.relations.algebra import solved_for
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr, apply

RNG = np.random.default_rng(0)
WALK = pd.Series(RNG.normal(size=440)).ewm(alpha=0.1).mean().round(3)
CROWDS = {
    "low rank": (RNG.gamma(5, 2, (400, 5)) @ RNG.uniform(0, 1, (5, 90))).round(3),
    "dummies": np.eye(60)[RNG.integers(60, size=400)],
    "windows": np.column_stack([f(w) for w in range(2, 22) for f in (WALK.shift, lambda w: WALK.rolling(w).mean())])[
        40:
    ],
}


@pytest.mark.parametrize(("crowd", "most_fits"), [("low rank", 60), ("dummies", 20), ("windows", 900)])
def test_a_crowd_of_related_columns_takes_few_fits_and_gives_few_findings(monkeypatch, crowd, most_fits):
    fits, term_values = [], equation_fit.term_values
    monkeypatch.setattr(equation_fit, "term_values", lambda *args: fits.append(args) or term_values(*args))
    frame = pd.DataFrame(CROWDS[crowd]).add_prefix("c").join(base()[["a", "b"]].assign(z=lambda rows: rows.a + rows.b))
    findings = found(frame)
    assert ("z", "a", "b") in [finding.columns for finding in findings]
    assert 0 < len(fits) <= most_fits and len(findings) <= 8


def test_a_block_of_low_rank_is_named_with_its_rank_even_without_enough_rows():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(80, 9)) @ rng.normal(size=(9, 120))).add_prefix("c").round(4)
    (finding,) = found(frame, only=["high-vif"])
    assert (len(finding.columns), finding.evidence["rank"]) == (120, 9)


def test_a_few_totals_are_named_one_by_one_and_are_no_block():
    frame = pd.DataFrame(np.random.default_rng(2).integers(0, 99, (300, 6))).add_prefix("p")
    frame = frame.assign(**{f"total{one}": frame[f"p{one}"] + frame[f"p{one + 1}"] for one in range(5)})
    assert [finding.columns[0] for finding in found(frame)] == [f"total{one}" for one in range(5)]


def test_a_search_says_that_it_stopped_only_if_it_was_still_finding():
    rng = np.random.default_rng(3)
    noisy = np.repeat(rng.normal(size=(300, 60)), 2, axis=1) + rng.normal(0, 0.2, (300, 120))
    assert not colsel_lint.check(pd.DataFrame(noisy).add_prefix("c")).tables[0].limits
    sources = rng.uniform(1, 9, (100, 110)).round(2)
    (limit,) = colsel_lint.check(pd.DataFrame(np.hstack([sources, sources**2])).add_prefix("c")).tables[0].limits
    assert "likeliest candidates were tried for curves" in limit


A, B, C, Z = (Expr("column", name=name) for name in "abcz")


@pytest.mark.parametrize("term", [A * B / C, (A + B) / C, A / B**2, C * (A - B), apply("log", A) * B, (A * B) ** 0.5])
def test_an_equation_solved_for_a_source_gives_that_source(term):
    values = dict(zip("abc", np.random.default_rng(4).uniform(2, 9, (3, 50)), strict=True))
    values["z"] = term.compute(values)
    for name in term.columns:
        terms = solved_for(Equation(left="z", terms=(term,), coefficients=(1.0,)), name, Z)
        design = np.column_stack([np.ones(50), *(one.compute(values) for one in terms)])
        np.testing.assert_allclose(design @ np.linalg.lstsq(design, values[name], rcond=None)[0], values[name])


def test_a_source_that_occurs_twice_cannot_be_solved_for():
    assert solved_for(Equation(left="z", terms=(A / (A + B),), coefficients=(1.0,)), "a", Z) is None
