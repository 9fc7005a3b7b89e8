"""Which columns the screens nominate."""

import numpy as np
import pytest
from search_samples import amounts, count_calls, noise, numbered, random, scope_of, sides

from colsel_lint.relations import scope as scope_module


@sides(0.35, 0.65)
def test_a_key_is_nominated_if_its_neighbours_disagree_half_as_often_as_any_rows(value, expected):
    key, is_random = np.arange(2_000) % 20, random().random(2_000) < 1 - (1 - value) ** 0.5
    scope = scope_of(key=key, z=np.where(is_random, random(1).integers(2, size=2_000), key % 2))
    assert bool(scope.determined["z"]) == expected


@pytest.mark.parametrize(("columns", "rows"), [(700, 408), (1_400, 128)])
def test_neighbours_are_compared_on_fewer_rows_in_a_wider_table(monkeypatch, columns, rows):
    screens = count_calls(monkeypatch, scope_module, "Disagreement")
    monkeypatch.setattr(scope_module.Scope, "_keys_with_ranks", lambda *_: ())
    assert not any(scope_of(**numbered(amounts(columns, 450))).determined.values())
    assert screens[0][0].shape == (columns, rows)


def partners_of_z(**columns):
    scope = scope_of(**columns)
    return dict(scope.linear_partners(scope.names, scope.pool.value_units, 100)).get("z", [])


@sides(3.4, 2.2)
def test_a_partial_correlation_nominates_from_28_standard_errors(value, expected):
    a, b, errors = np.linalg.qr(np.column_stack([np.ones(400), *amounts(3)]))[0].T[1:]
    assert ("b" in partners_of_z(a=a, b=b, z=a + errors + value / 20 * b)) == expected


@pytest.mark.parametrize(("columns", "partners"), [(350, 30), (450, 12)])
def test_a_long_sum_gets_all_its_parts_at_once_only_among_fewer_columns(columns, partners):
    values = amounts(columns, 1_300)
    assert len(partners_of_z(**numbered(values), z=values[:30].sum(axis=0))) == pytest.approx(partners, abs=3)


def test_a_formula_gets_at_most_five_partners():
    values = amounts(9, 2_000)
    assert len(dict(scope_of(**numbered(values), z=values.sum(axis=0) + noise(1, 2_000)).loose_partners)["z"]) == 5
