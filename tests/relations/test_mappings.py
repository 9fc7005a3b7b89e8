"""Categories that follow from other columns, and strong associations that must not pass for that."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only

import colsel_lint


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_region_follows_from_the_state_and_not_from_the_town(rng):
    town = rng.integers(0, 24, 600)
    frame = pd.DataFrame({"town": town, "state": town % 6, "region": town % 2}).map("v{}".format)
    result = colsel_lint.check(frame)
    assert {finding.columns for finding in result.findings} == {("state", "town"), ("region", "state")}
    assert {drop.column: drop.kept for drop in result.tables[0].drops} == {"state": ("town",), "region": ("town",)}


def test_cuts_come_from_all_rows_and_not_from_the_sample(rng):
    frame = pd.DataFrame({"bmi": rng.normal(26, 5, 30_000)})
    frame["band"] = pd.cut(frame.bmi, [-99, 18.5, 25, 30, 99], labels=list("abcd"))
    assert only(frame).message == "band is bmi cut at 18.5, 25 and 30 on all 30,000 rows"


def test_a_category_fixed_by_two_others_with_no_trace_in_either(rng):
    frame = pd.DataFrame(rng.integers(0, 3, (500, 4)), columns=list("pqrs"))
    frame["z"] = ((frame.p + frame.q) % 3).map("v{}".format)
    assert set(only(frame).columns) == {"p", "q", "z"}


def test_a_comparison_of_two_numbers():
    frame = base().assign(z=lambda rows: rows.a > rows.b)
    assert only(frame).columns[0] == "z" and set(only(frame).columns) == {"z", "a", "b"}


def test_scattered_typos_are_named_in_order(rng):
    store = rng.integers(0, 12, 1_000)
    region = store % 3
    region[5::25] = (region[5::25] + 1) % 3
    finding = only(pd.DataFrame({"store": store, "region": region}).map("v{}".format))
    assert finding.evidence["failing"] == 40 and finding.evidence["failing_rows"][:3] == [6, 31, 56]


def test_exceptions_that_crowd_into_one_level_are_only_an_association(rng):
    day = rng.choice(list("abcd"), 600, p=[0.3, 0.3, 0.3, 0.1])
    lunch = (day == "a") | ((day == "d") & (rng.random(600) < 0.4))
    assert "nested-category" not in [one.rule for one in found(pd.DataFrame({"day": day, "lunch": lunch}))]


def test_a_noisy_threshold_is_not_a_binning(rng):
    x = rng.normal(size=2_000)
    assert found(pd.DataFrame({"x": x, "flag": x + rng.normal(0, 0.12, 2_000) > 0})) == []


def test_a_nearly_unique_category_predicts_nothing(rng):
    frame = pd.DataFrame({"batch": rng.integers(0, 140, 300), "colour": rng.integers(0, 2, 300)}).map("v{}".format)
    assert found(frame) == []


def test_dummies_are_explained_by_their_code_and_not_as_a_weighted_sum(rng):
    frame = pd.DataFrame({"year": rng.choice([1994, 1996, 1998, 2000], 400)})
    frame = frame.assign(**{f"y{year}": 1 * (frame.year == year) for year in (1996, 1998, 2000)})
    assert "y1996 is 1 exactly when year is 1996" in only(frame).message


def test_a_level_that_factors_share_is_one_finding_and_drops_nothing(rng):
    online = rng.random(500) < 0.75
    frame = pd.DataFrame({name: np.where(online, rng.choice(["yes", "no"], 500), "offline") for name in "pqr"})
    result = colsel_lint.check(frame)
    (finding,) = result.findings
    assert (finding.rule, finding.columns) == ("exact-collinearity", ("p", "q", "r"))
    assert finding.evidence["rows_at_level"] == (~online).sum() and not result.tables[0].drops


def test_labels_of_a_many_level_category_stay_private(rng):
    person = rng.integers(0, 60, 900)
    frame = pd.DataFrame({"name": [f"secret{one}" for one in person], "mail": [f"hidden{one}" for one in person]})
    result = colsel_lint.check(frame)
    assert result.findings[0].rule == "duplicate-column"
    assert not any(word in f"{result.to_dict()}{result.findings[0].figures}" for word in ("secret", "hidden"))


def test_missing_values_do_not_hide_a_shared_level(rng):
    online = rng.random(500) < 0.7
    frame = pd.DataFrame({name: np.where(online, rng.choice(["yes", "no"], 500), "offline") for name in "pq"})
    frame.loc[::9, "q"] = None
    assert only(frame).message.startswith('p is "offline" and q is "offline" on the same')


def test_the_usual_levels_of_a_mostly_empty_factor_and_another_are_not_shared(rng):
    frame = pd.DataFrame({name: rng.choice(["usual", "odd"], 2_000, p=[0.95, 0.05]) for name in "pq"})
    frame.loc[100:, "q"] = None
    assert found(frame) == []


def test_an_attribute_that_changes_now_and_then_is_no_rule_with_typos(rng):
    player = np.repeat(np.arange(400), 4)
    league = (player + (rng.random(1_600) < 0.03)) % 2
    assert found(pd.DataFrame({"player": player, "league": league}).map("v{}".format)) == []


def test_all_attributes_of_one_unit_are_one_finding(rng):
    clinic = rng.integers(0, 200, 3_000)
    frame = pd.DataFrame({"clinic": clinic, "town": clinic % 90, "district": clinic % 45, "state": clinic % 5})
    assert set(only(frame.map("v{}".format)).columns) == set(frame)


def test_a_second_key_that_only_mops_up_exceptions_fixes_nothing(rng):
    kind, wall = rng.integers(0, 8, 3_000), rng.integers(0, 10, 3_000)
    style = np.where((kind == 0) & (wall < 6), 4, kind % 4)
    style = np.where((kind < 4) & (rng.random(3_000) < 0.07), 5, style)
    assert not found(
        pd.DataFrame({"kind": kind, "wall": wall, "style": style}).map("v{}".format), only=["nested-category"]
    )


def test_client_numbers_are_in_no_sentence_and_on_no_axis(rng):
    client = 770_000 + rng.integers(0, 80, 900)
    frame = pd.DataFrame(
        {"client_no": client, "branch": (client // 20).astype(str).astype(object) + "x", "twin": client * 2.5}
    )
    findings = found(frame.assign(branch=frame.branch.str[-2:]), "note")
    assert len(findings) > 1 and "7700" not in repr([(one.message, one.evidence, one.figures) for one in findings])
