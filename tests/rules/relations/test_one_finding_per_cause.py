"""One cause gets one error or warning. What only repeats it is a note, or part of the same finding."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only

import colsel_lint


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_many_sets_of_dummies_leave_a_sum_in_view(rng):
    factors = pd.DataFrame(rng.integers(4, size=(400, 12))).add_prefix("f").astype(str)
    frame = pd.get_dummies(factors, dtype=int).join(base()[["a", "b"]]).assign(z=lambda rows: rows.a + rows.b)
    result = colsel_lint.check(frame)
    dummies, total = sorted(result.findings, key=lambda finding: finding.message)
    assert dummies.message.startswith("12 sets of dummies") and total.message == "z = a + b on all 400 rows"
    assert len(result.drop) == 13


def test_dummies_beside_their_category_are_one_warning():
    frame = base().assign(kind=np.resize(list("pqrs"), 400))
    assert only(frame.join(pd.get_dummies(frame.kind, dtype=int))).rule == "nested-category"


def test_a_correlation_with_a_dropped_column_is_a_note(rng):
    frame = base()[["a", "b"]].assign(z=lambda rows: rows.a * rows.b)
    findings = found(frame.assign(guess=frame.z + rng.normal(0, 3, 400)), "note", skip=["high-vif"])
    severities = {finding.rule: finding.severity for finding in findings}
    assert (severities["nonlinear-redundancy"], severities["near-duplicate"]) == ("warning", "note")


def test_the_ends_of_a_chain_of_near_duplicates_get_no_vif_finding(rng):
    steps = np.vstack([rng.normal(size=500), rng.normal(0, 0.16, (4, 500))])
    assert only(pd.DataFrame(steps.cumsum(axis=0).T, columns=list("pqrst"))).rule == "near-duplicate"


def test_the_parts_of_a_date_are_one_warning_and_all_stay(rng):
    dates = pd.Timestamp("2019") + pd.to_timedelta(rng.integers(1_400, size=800), "D")
    frame = pd.DataFrame({"date": dates, "month": dates.month, "week": dates.isocalendar().week.to_numpy(int)})
    frame = frame.assign(year=dates.year, x=rng.normal(size=800))
    assert only(frame).fix.startswith("Keep month, week and year.") and not colsel_lint.check(frame).drop


def test_a_unit_number_that_copies_a_name_is_reported_once(rng):
    player = rng.integers(60, size=900)
    frame = pd.DataFrame({"player": [f"p{code}" for code in player], "player_id": 7 * player + 100})
    assert only(frame.assign(x=rng.normal(size=900))).rule == "duplicate-column"


def test_a_category_that_follows_on_few_rows_is_a_note():
    frame = base().assign(backed=lambda rows: np.where(rows.a > 5, "yes", "no"))
    frame.loc[60:, "backed"] = None
    result = colsel_lint.check(frame)
    assert [finding.severity for finding in result.findings] == ["note"] and not result.drop


def test_a_list_of_inflated_columns_names_a_cause_that_is_not_in_it(rng):
    state = rng.integers(20, size=600)
    places = rng.normal(size=(20, 2))[state] + rng.normal(0, 0.15, (600, 2))
    frame = pd.DataFrame(places, columns=["lat", "long"]).assign(state=[f"s{code}" for code in state])
    assert only(frame).message.endswith("moves with state")


@pytest.mark.parametrize(("points", "dropped"), [(8, 7), (20, 0)])
def test_the_points_of_a_curve_are_combined_and_a_few_near_duplicates_dropped(rng, points, dropped):
    curves = rng.normal(100, 30, (400, 1)) + rng.normal(0, 2.5, (400, points))
    result = colsel_lint.check(pd.DataFrame(curves).add_prefix("x"), only="near-duplicate")
    (finding,) = result.findings
    assert (finding.severity, len(result.drop), "PCA" in finding.fix) == ("error", dropped, not dropped)
