"""Features that give the target away."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only
from sklearn.datasets import load_iris
from sklearn.metrics import roc_auc_score

import colsel_lint


@pytest.mark.parametrize("formula", ["2 * a + 1", "a + b - c", "a * b", "log(a)", "a > 5"])
def test_a_target_computed_from_features_is_an_error(formula):
    finding = only(base().assign(y=lambda rows: rows.eval(formula)), target="y")
    assert (finding.rule, finding.severity, finding.columns[0]) == ("target-leak", "error", "y")


def test_a_feature_computed_from_the_target_is_found_too():
    frame = base().rename(columns={"a": "y"})
    assert set(only(frame.assign(each=frame.y / frame.b), target="y").columns) == {"y", "each", "b"}
    assert set(only(frame.assign(band=(frame.y // 3).map("v{}".format)), target="y").columns) == {"y", "band"}


def test_strength_alone_is_a_warning_with_the_right_auc():
    frame = base(2_000).assign(y=lambda rows: rows.signed + np.random.default_rng(1).normal(0, 0.25, 2_000) > 0)
    finding = only(frame, target="y")
    assert finding.severity == "warning"
    assert finding.evidence["auc"] == pytest.approx(roc_auc_score(frame.y, frame.signed))


@pytest.mark.parametrize("blank", [np.nan, 0.0])
def test_gaps_or_zeros_that_pick_out_a_rare_class(blank):
    frame = base(30_000).assign(y=lambda rows: rows.index % 1_000 == 0)
    frame["refund"] = np.where(frame.y, frame.a.to_numpy()[::-1], blank)
    finding = only(frame, target="y")
    assert (finding.rule, set(finding.columns)) == ("target-leak", {"refund", "y"})


def test_one_easy_class_is_no_leak():
    assert found(load_iris(as_frame=True).frame, target="target", categorical=["target"], only=["target-leak"]) == []


def test_a_leak_advises_no_drop():
    frame = base().assign(y=lambda rows: rows.a + rows.b)
    assert colsel_lint.check(frame, target="y").tables[0].drops == ()


def test_repeated_rows_are_counted_as_pandas_counts_them():
    frame = pd.concat([base(), base().head(25)], ignore_index=True)
    assert only(frame).evidence["repeats"] == frame.duplicated().sum()
