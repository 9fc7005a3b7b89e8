"""The search does bounded work on hard kinds of table, and still names what stands apart from them."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found
from search_samples import amounts, count_calls, noise, numbered, pool_of, random, scope_of, searched, sides, with_typos

import colsel_lint
from colsel_lint.plan.roles import Roles
from colsel_lint.relations import equation_fit, search, search_shortlist
from colsel_lint.relations.algebra import solved_for
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr, apply
from colsel_lint.relations.propose.sums import fit_sum
from colsel_lint.relations.search_budget import Budget, Proposals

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
    fits = count_calls(monkeypatch, equation_fit, "trimmed_fit")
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


@pytest.mark.parametrize(
    ("finds_at", "is_unfinished"), [([], False), ([14], False), ([17], True), ([0] * 80, False), ([0] * 100, True)]
)
def test_a_detector_is_unfinished_if_it_found_many_or_found_late(finds_at, is_unfinished):
    a, b = amounts(2)
    scope = scope_of(a=a, b=b, z=a + b)
    total = fit_sum(scope.pool, "z", ["a", "b"])

    def detector(scope):
        for failures in range(30):
            yield from [[total]] * finds_at.count(failures)
            yield [None]

    proposals = Proposals()
    proposals.add([Budget(detector, "sums", failures=20)], scope)
    assert bool(proposals.unfinished) == is_unfinished
    assert len({one.relation.left for one in proposals.candidates}) == len(proposals.candidates)


@sides(0.003, 0.008)
def test_a_column_with_very_few_exceptions_is_not_searched_further(value, expected):
    a, b = amounts(2, 1_000)
    total = fit_sum(pool_of(a=a, b=b, z=with_typos(a + b, value)), "z", ["a", "b"])
    assert search._is_final(total) == expected


def test_the_shortlist_of_a_wide_table_has_sums_squares_and_hierarchies():
    values = random().normal(size=(2_200, 120))
    codes = random(1).integers(12, size=120)
    a, b, c = values[-3:]
    linked = {
        "total": a + b,
        "square": c**2,
        "town": list(map(chr, 97 + codes)),
        "region": list(map(chr, 97 + codes // 3)),
    }
    pool = pool_of(**numbered(values), **linked)
    shortlist = search_shortlist.most_connected(pool, pool.features)
    assert len(shortlist) == 1_000 and {"c2197", "c2198", "c2199", *linked} <= set(shortlist)


def test_the_shortlist_has_every_square_and_sum_of_two_squares_among_thousands_of_columns():
    values = random().normal(size=(5_000, 200))
    squares = {f"square{place}": values[place] ** 2 for place in range(20)}
    radii = {f"radius{place}": np.hypot(values[place], values[place + 20]) for place in range(20, 40)}
    pool = pool_of(**numbered(values), **squares, **radii)
    assert {*squares, *radii} <= set(search_shortlist.most_connected(pool, pool.features))


def test_the_shortlist_for_a_target_has_the_feature_whose_square_it_is():
    values = random().normal(size=(2_200, 60))
    pool = pool_of(**numbered(values), y=values[-1] ** 2)
    assert "c2199" in search_shortlist.most_related(pool, "y", pool.features[:-1])


def test_dummies_beside_their_category_are_look_ups_and_no_weighted_sum():
    codes = random().integers(4, size=400)
    found = searched(**numbered(np.eye(4)[1:, codes]), code=codes)
    assert found.relations and all(one.sources == ("code",) for one in found.relations)


def test_eight_features_are_tried_as_formulas_of_the_target(monkeypatch):
    scopes = count_calls(monkeypatch, Proposals, "add")
    pool = pool_of(**numbered(noise(1) + amounts(20) / 9), y=noise(1))
    search.find_target_relations(pool, Roles(target="y"), "y", pool.features[:-1])
    assert len(scopes[-1][-1].lefts) == 8


def test_each_of_many_curves_of_the_target_is_named():
    y = amounts(1)[0]
    curves = numbered(np.log(y + shift) for shift in range(10))
    pool = pool_of(**curves, y=y)
    found = search.find_target_relations(pool, Roles(target="y"), "y", list(curves))
    assert {name for one in found for name in (one.left, *one.sources)} == {"y", *curves}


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
