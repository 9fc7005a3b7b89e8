"""Patterns that fit every row, and yet show too little for a drop."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only

import colsel_lint


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def dropped(frame):
    return {drop.column for drop in colsel_lint.check(frame).tables[0].drops}


def nested(frame):
    (finding,) = found(frame, "note", only=["nested-category"])
    return finding


def test_a_state_that_changes_once_in_a_log_is_no_cut_of_the_clock(rng):
    log = base().assign(millis=np.cumsum(rng.uniform(900, 1_100, 400)), door=np.repeat(["shut", "open"], [173, 227]))
    assert nested(log).severity == "note"
    assert dropped(log) == set()
    assert dropped(log.sample(frac=1, random_state=0)) == {"door"}


@pytest.mark.parametrize(("cut", "is_dropped"), [(5, True), (5.37, False)])
def test_a_round_cut_shows_a_definition_in_a_file_sorted_by_the_number(cut, is_dropped):
    frame = base(2_000).sort_values("a")
    assert dropped(frame.assign(high=frame.a > cut)) == ({"high"} if is_dropped else set())


@pytest.mark.parametrize(("swings", "is_dropped"), [(4, False), (7, True)])
def test_a_reading_must_cross_a_cut_often_enough(rng, swings, is_dropped):
    level = np.sin(np.linspace(0, 2 * np.pi * swings, 400)) + rng.normal(0, 0.001, 400)
    assert dropped(base().assign(level=level, pump=level > 0.317)) == ({"pump"} if is_dropped else set())


@pytest.mark.parametrize(("rows", "is_dropped"), [(5, False), (9, True)])
def test_each_cut_needs_rows_away_from_the_commonest_level(rows, is_dropped):
    frame = base()
    rank = frame.a.rank(method="first")
    frame["steer"] = np.select([rank <= rows, rank > 400 - rows], ["left", "right"], "straight")
    assert dropped(frame) == ({"steer"} if is_dropped else set())


@pytest.mark.parametrize(("values", "is_dropped"), [(8, False), (24, True)])
def test_a_repeated_measurement_counts_once(rng, values, is_dropped):
    score = rng.choice(np.linspace(0.113, 0.931, values).round(3), 400)
    assert dropped(base().assign(score=score, label=score > 0.43)) == ({"label"} if is_dropped else set())


@pytest.mark.parametrize(("gap", "is_dropped"), [(0.05, True), (3, False)])
def test_two_clusters_are_not_defined_by_the_cut_between_them(gap, is_dropped):
    frame = base()
    frame["large"] = frame.a > 5.37
    frame["a"] += gap * frame.large
    assert dropped(frame) == ({"large"} if is_dropped else set())


@pytest.mark.parametrize(("rows_each", "severity"), [(1, "note"), (3, "warning")])
def test_a_key_must_recur_away_from_its_commonest_value(rng, rows_each, severity):
    days = np.concatenate([np.zeros(2_000, int), np.repeat(np.arange(1, 201), rows_each), np.arange(1, 61)])
    frame = pd.DataFrame({"days": days, "stays": np.append(0, rng.integers(1, 4, 200))[days]})
    assert nested(frame.sample(frac=1, random_state=0)).severity == severity


def test_attributes_that_tell_a_few_units_apart_do_not_replace_their_label(rng):
    truck = rng.integers(0, 12, 600)
    make = np.array(list("aaabbbccddee"))[truck]
    size = np.array(list("pqrpstquvrus"))[truck]
    frame = base(600).assign(truck_id=[f"t{number}" for number in truck], make=make, size=size)
    assert only(frame).fix.startswith("Keep make and size.")


def test_a_column_that_joins_two_others_follows_from_them(rng):
    frame = base().assign(roof=rng.choice(["flat", "tiled", "tin"], 400))
    assert only(frame.assign(both=frame.kind + frame.roof)).fix.startswith("Drop both")


@pytest.mark.parametrize(("is_log", "advice"), [(True, "plan's time"), (False, "plan's group")])
def test_a_timestamp_is_no_unit(rng, is_log, advice):
    tick = np.repeat(np.arange(100), 4)
    frame = base().assign(gps_time=[f"t{number}" for number in tick], fix=rng.choice(list("pqr"), 100)[tick])
    assert advice in only(frame if is_log else frame.sample(frac=1, random_state=0)).fix


@pytest.mark.parametrize(("name", "advice"), [("year", "Keep host."), ("year_built", "Drop host")])
def test_what_follows_from_the_year_stays(rng, name, advice):
    games = rng.integers(0, 20, 400)
    frame = base().assign(host=rng.choice(list("pqrstu"), 20)[games], **{name: 1990 + games})
    assert only(frame).fix.startswith(advice)


@pytest.mark.parametrize(("share", "is_dropped"), [(0.03, True), (0.08, False)])
def test_a_column_stays_if_its_source_is_often_missing(share, is_dropped):
    frame = base()
    frame["band"] = np.where(frame.a > 5, "high", "low")
    frame.loc[: 400 * share, "a"] = np.nan
    expected = "Drop band" if is_dropped else "Keep band. band has values on rows where a is missing."
    assert only(frame).fix.startswith(expected)


@pytest.mark.parametrize(("rows", "is_dropped"), [(5, True), (10, False)])
def test_a_column_stays_if_its_source_is_missing_for_a_whole_level(rows, is_dropped):
    frame = base()
    frame["band"] = np.where(frame.a > 5, "high", "low")
    frame.loc[: rows - 1, ["a", "band"]] = np.nan, "abroad"
    assert dropped(frame) == ({"band"} if is_dropped else set())


def shared_level(rng, rows, level_rows):
    is_shared = np.arange(rows) < level_rows
    frame = pd.DataFrame({name: np.where(is_shared, "none", rng.choice(["yes", "no"], rows)) for name in "pq"})
    return frame.astype(object)


@pytest.mark.parametrize(
    ("rows", "level_rows", "severity"), [(2_000, 20, "note"), (2_000, 30, "warning"), (700, 20, "warning")]
)
def test_a_rare_shared_level_is_a_note(rng, rows, level_rows, severity):
    (finding,) = found(shared_level(rng, rows, level_rows), "note", only=["exact-collinearity"])
    assert finding.severity == severity


@pytest.mark.parametrize(("missing", "is_shared"), [(40, True), (80, False)])
def test_a_level_is_not_shared_if_the_other_factor_is_often_missing_there(rng, missing, is_shared):
    frame = shared_level(rng, 2_000, 200)
    frame.loc[[*range(missing), *range(1_000, 1_100)], "q"] = None
    frame.loc[1_999, "p"] = "none"
    true = 'p is "none" and q is "none" on the same 160 of 1,860 complete rows, and only 1 row sets them apart'
    assert [finding.message for finding in found(frame, only=["exact-collinearity"])] == ([true] if is_shared else [])
