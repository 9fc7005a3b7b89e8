"""The columns of a very wide table among which relations are sought."""

import numpy as np
from search_samples import numbered, pool_of, random

from colsel_lint.relations.search_shortlist import most_connected


def test_every_square_and_radius_is_kept_among_thousands_of_columns():
    values = random().normal(size=(5_000, 200))
    squares = {f"square{place}": values[place] ** 2 for place in range(20)}
    radii = {f"radius{place}": np.hypot(values[place], values[place + 20]) for place in range(20, 40)}
    pool = pool_of(**numbered(values), **squares, **radii)
    assert {*squares, *radii} <= set(most_connected(pool, pool.features))
