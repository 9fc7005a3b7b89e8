"""Whatever rules ask for, in whatever order, the recorded drops and their sentences agree."""

import re

import numpy as np
import pytest

from colsel_lint.relations.keep import advice_text, record, settle
from colsel_lint.result import Drop

COLUMNS = [f"c{place}" for place in range(6)]


def random_advice(rng):
    column, *others = rng.permutation(COLUMNS).tolist()
    drop = Drop(column, tuple(others[: rng.integers(3)]), "a reason", rng.choice(["near-duplicate", "nested-category"]))
    return drop, rng.permutation(COLUMNS)[: rng.integers(3)].tolist()


@pytest.mark.parametrize("seed", range(5))
def test_no_sentence_keeps_or_cites_a_dropped_column(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        advice = [random_advice(rng) for _ in range(rng.integers(1, 8))]
        drops = {}
        for drop, _ in advice:
            record(drops, [drop])
        for drop in settle(drops):
            assert drops.keys().isdisjoint(drop.kept)
            assert bool(drop.kept) == bool(drops[drop.column].kept)
        for drop, keeps in advice:
            text = advice_text([drop], keeps, drops)
            kept = " ".join(re.findall(r"(?:Keep|computed from|is in) ([^.]*)", text))
            dropped = " ".join(re.findall(r"(?:Drop|drops) ([^.:]*)", text))
            assert drops.keys().isdisjoint(re.findall(r"c\d", kept))
            assert drops.keys() >= set(re.findall(r"c\d", dropped))


def test_a_column_is_computed_only_through_exact_drops():
    band, bmi = Drop("band", ("bmi",), "", "nested-category"), Drop("bmi", ("kg", "m"), "", "nonlinear-redundancy")
    drops = {"band": band, "bmi": bmi}
    assert advice_text([band], [], drops) == "Drop band: it can be computed from kg and m."
    drops["kg"] = Drop("kg", ("waist",), "", "near-duplicate")
    assert advice_text([band], [], drops) == "Drop band: most of its information is in waist and m."
    assert advice_text([], ["kg", "m"], drops) == "Keep m. Another finding drops kg."
