"""Tables from the benchmark's generator that are at the edge of what the search finds.

Each is lost if the threshold beside it is doubled or halved.
"""

from importlib import import_module

import pytest
from search_samples import searched
from support import ROOT

from colsel_lint.relations.relation import columns_of

HARD_TABLES = {
    "MOST_DISAGREEMENT": ("curve", 15),
    "MOST_LOOSE_PARTNERS, fewer": ("mix", 7),
    "MOST_LOOSE_PARTNERS, more": ("mix", 87),
    "LEADING_PARTNERS": ("mix", 209),
    "TRAVEL_PER_TERM": ("no-formula", 58),
    "HOPELESS": ("no-formula", 22),
    "FACTOR_CORRELATION": ("mix", 175),
    "CLIPPED_SHARE": ("weighted-sum", 33),
    "RESIDUAL_Z": ("weighted-sum", 237),
    "OUTLIER_ERRORS": ("absolute-difference", 72),
    "CONCENTRATION_STEPS": ("absolute-difference", 306),
}


@pytest.mark.parametrize("threshold", HARD_TABLES)
def test_the_planted_relation_is_found(monkeypatch, threshold):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    planted = import_module("accuracy_planted").planted_table(*HARD_TABLES[threshold])
    found = [set(columns_of(one)) for one in searched(**planted.frame).relations]
    assert any(set(planted.columns) <= columns and len(columns) <= len(planted.columns) + 1 for columns in found)
