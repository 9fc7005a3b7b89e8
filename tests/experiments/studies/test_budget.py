"""The cuts that keep a large replay within its budget."""

import pytest
from experiments.replays import inside, plan_of

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.studies import budget
from colsel_lint.experiments.studies.fit_costs import Size


def affordable(trees, candidates):
    model = {"method": "random_forest", "trees": trees, "max_depth": list(range(20, 20 + candidates))}
    procedure = plan_of(inside("standardize"), model=model).procedure
    workload = budget.Workload(procedure.steps_and_model, [False], splits=5, inner_splits=5)
    size = workload.affordable_size(Size(rows=20_000, width=30, classes=2, candidates=candidates))
    return size.rows, size.candidates


def test_rows_are_cut_first_then_candidates_then_rows_again():
    assert affordable(trees=1, candidates=2) == (20_000, 2)
    rows, candidates = affordable(trees=1, candidates=12)
    assert budget.ROWS_AFTER_FIRST_CUT < rows < 20_000 and candidates == 12
    rows, candidates = affordable(trees=10, candidates=12)
    assert rows == budget.ROWS_AFTER_FIRST_CUT and budget.FEWEST_CANDIDATES < candidates < 12
    assert affordable(trees=100, candidates=12) == (budget.FEWEST_ROWS, budget.FEWEST_CANDIDATES)


def test_what_is_too_large_after_every_cut_is_refused():
    with pytest.raises(CannotMeasure, match="even on 800 rows"):
        affordable(trees=10_000, candidates=12)
