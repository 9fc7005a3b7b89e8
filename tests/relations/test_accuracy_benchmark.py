"""The benchmark's figures mean something only if its judge can say no."""

from importlib import import_module
from types import SimpleNamespace

import pandas as pd
import pytest
from support import ROOT


@pytest.fixture
def accuracy(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return import_module("accuracy")


def finding(columns, expression=None, rule="nonlinear-redundancy", severity="warning"):
    return SimpleNamespace(rule=rule, severity=severity, columns=tuple(columns), evidence={"expression": expression})


@pytest.mark.parametrize("seed", range(8))
def test_the_true_equation_passes_either_way_round_and_a_slightly_wrong_one_fails(accuracy, seed):
    planted = accuracy.planted_table("sum", seed)
    total, first, *rest = planted.columns
    terms = " + ".join([first, *rest])
    assert accuracy.objection(finding(planted.columns, terms), planted) is None
    assert accuracy.objection(finding([first, total, *rest], " - ".join([total, *rest])), planted) is None
    assert "holds on" in accuracy.objection(finding(planted.columns, f"1.05 * ({terms})"), planted)


def test_vague_findings_name_nothing(accuracy):
    planted = accuracy.planted_table("product", 0)
    others = [name for name in planted.frame if name not in planted.columns]
    assert accuracy.objection(finding([*planted.columns, others[0]]), planted) is None
    for vague in (
        finding([*planted.columns, *others[:2]]),
        finding(planted.columns[:-1]),
        finding(planted.columns, rule="high-vif"),
        finding(planted.columns, severity="note"),
        finding(planted.columns, "no_such_column"),
    ):
        assert accuracy.objection(vague, planted)


def test_a_seed_rebuilds_its_table(accuracy):
    pd.testing.assert_frame_equal(accuracy.planted_table("mix", 3).frame, accuracy.planted_table("mix", 3).frame)
    pd.testing.assert_frame_equal(accuracy.healthy_table(3).frame, accuracy.healthy_table(3).frame)
