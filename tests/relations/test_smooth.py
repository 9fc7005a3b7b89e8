"""When a smooth fit without a formula counts as a relation."""

import numpy as np
import pytest
from search_samples import amounts, noise, pool_of, sides

from colsel_lint.relations.smooth import fit_smooth


def smooth(sources, unexplained, rows=400, is_sorted=False, shift=0.0):
    x = amounts(sources, rows)
    if is_sorted:
        x.sort()
    z = np.log(x).sum(axis=0)
    z += noise(z.std() * unexplained**0.5, rows)
    z[0] += shift * z.std()
    names = list("abc"[:sources])
    pool = pool_of(**dict(zip(names, x, strict=True)), z=z)
    return fit_smooth(pool, "z", names), pool


@pytest.mark.parametrize(
    ("sources", "unexplained", "is_found"),
    [(1, 0.007, True), (1, 0.018, False), (2, 0.006, True), (2, 0.014, False), (3, 0.0005, True), (3, 0.0014, False)],
)
def test_three_sources_must_fit_more_closely(sources, unexplained, is_found):
    assert bool(smooth(sources, unexplained)[0]) == is_found


@sides(0.7e-6, 1.5e-6)
def test_in_a_sorted_file_only_an_all_but_exact_curve_counts(value, expected):
    assert bool(smooth(1, value, is_sorted=True)[0]) == expected


@sides(45, 35)
def test_it_needs_forty_points(value, expected):
    assert bool(smooth(1, 1e-9, rows=value)[0]) == expected


@sides(0.4, 0.22)
def test_a_row_fails_beyond_three_tenths_of_the_spread(value, expected):
    assert bool(smooth(1, 1e-6, shift=value)[0].support.failing) == expected


def test_a_closer_fit_than_a_twentieth_of_the_margin_saves_nothing():
    fitted, pool = smooth(1, 1e-9)
    assert fitted.uncertainty(pool.rows) == pytest.approx(fitted.margin / 20)
