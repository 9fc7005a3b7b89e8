"""On how many rows a relation may fail, in the table and in the serving rows."""

import numpy as np
from colsel_lint.rules.broken_relation import _fails_more_often
from relations.thresholds.probes import ROWS, first_rows, has_equation, threshold
from search_samples import amounts

from colsel_lint.relations.relation import Support


def is_enough(failing, rows):
    return Support(rows=rows, failing=failing, informative=rows, informative_failing=failing).is_enough


@threshold("relation.USUAL_SHARE", yes=5_300, no=8_600)
def test_a_long_table_may_have_some_typos(value, expected):
    assert is_enough(failing=value, rows=100_000) == expected


@threshold("relation.SHARE_SLACK", yes=36, no=42)
def test_a_shorter_table_may_have_more_by_chance(value, expected):
    assert is_enough(failing=value, rows=400) == expected


@threshold("relation.LEAST_SHARE", yes=3, no=4)
def test_even_a_tiny_table_must_mostly_hold(value, expected):
    assert is_enough(failing=value, rows=25) == expected


@threshold("relation.LEAST_INFORMATIVE_SHARE", yes=14, no=21)
def test_a_sparse_copy_must_hold_on_its_unusual_rows(value, expected):
    a = np.where(first_rows(100), amounts(1, ROWS)[0], 0)
    assert has_equation({"a": a, "z": a + 3 * first_rows(value)}) == expected


@threshold("equation_fit.LEAST_DEFINED", yes=0.23, no=0.4)
def test_a_ratio_must_have_a_value_on_most_rows(value, expected):
    a, b, other = amounts(3, ROWS)
    is_undefined = first_rows(value * ROWS)
    columns = {"a": a, "b": np.where(is_undefined, 0, b), "z": np.where(is_undefined, other, a / b)}
    assert has_equation(columns) == expected


def is_broken(in_serving, in_training):
    return _fails_more_often(Support(rows=10**6, failing=in_serving), Support(rows=10**6, failing=in_training))


@threshold("broken_relation.EXCESS_RATIO", yes=29_000, no=15_500)
def test_many_exceptions_must_double_in_serving(value, expected):
    assert is_broken(in_serving=value, in_training=10_000) == expected


@threshold("broken_relation.EXCESS_DEVIATIONS", yes=18, no=14)
def test_a_few_exceptions_must_grow_beyond_chance(value, expected):
    assert is_broken(in_serving=value, in_training=4) == expected
