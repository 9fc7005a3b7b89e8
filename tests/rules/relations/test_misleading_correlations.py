"""High correlations between columns that do not measure one thing."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("noise", "advice"), [(0.2, "Drop"), (0.7, "Keep fuel and power. They differ")])
def test_columns_that_agree_only_in_their_tails_both_stay(rng, noise, advice):
    fuel = rng.lognormal(0, 1, 1_000)
    fuel[:80] = rng.uniform(10, 100, 80)
    frame = pd.DataFrame({"fuel": fuel, "power": fuel + rng.normal(0, noise, 1_000)}).sample(frac=1, random_state=0)
    assert only(frame).fix.startswith(advice)


def test_two_clusters_do_not_make_columns_alike(rng):
    is_on = rng.random(400) < 0.45
    frame = pd.DataFrame({name: 30 * is_on + rng.normal(0, 1, 400) for name in ("flow", "heat")})
    assert only(frame).fix.startswith("Keep flow and heat")


@pytest.mark.parametrize(("grades", "advice"), [(4, "Drop"), (5, "Keep")])
def test_ties_alone_may_lower_the_correlation_of_ranks(rng, grades, advice):
    grade = rng.choice([0, 0, 0, 0, 1, 2, 30, 31][: grades + 3], 400)
    frame = pd.DataFrame({"grade": grade, "reading": grade + rng.normal(0, 1.2, 400)})
    (finding,) = found(frame, only=["near-duplicate"])
    assert finding.fix.startswith(advice)


@pytest.mark.parametrize(("rows", "is_reported"), [(1, False), (12, True)])
def test_a_column_must_vary_on_several_rows_to_stand_in(rng, rows, is_reported):
    current = np.zeros(120)
    current[:rows] = rng.uniform(200, 300, rows)
    frame = pd.DataFrame({"current": current, "heat": 25 + current + rng.normal(0, 1, 120)})
    assert bool(found(frame, only=["near-duplicate"])) == is_reported


@pytest.mark.parametrize(("slope", "is_trend"), [(0.3, True), (0, False)])
def test_series_that_rise_through_a_log_share_a_trend(rng, slope, is_trend):
    shared = 20 * np.cos(np.linspace(0, 4 * np.pi, 400)) + slope * np.arange(400)
    frame = pd.DataFrame({name: shared + np.convolve(rng.normal(0, 0.5, 409), np.ones(10), "valid") for name in "pq"})
    assert only(frame).fix.startswith("Keep p and q" if is_trend else "Drop")


def test_a_trend_is_one_finding_with_the_close_pairs_inside_it(rng):
    frame = pd.DataFrame({name: np.cumsum(rng.normal(0.5, 1, 400)) for name in ("east", "heat")})
    frame["north"] = frame.east + np.cumsum(rng.normal(0, 0.1, 400))
    assert only(frame).message.startswith("east, heat and north share a trend")


def test_the_same_trend_for_each_share_is_one_finding(rng):
    frame = pd.DataFrame()
    for share, sign in (("acme", 1), ("bolt", -1)):
        level = np.linspace(0, 300, 400) + sign * 50 * np.sin(np.linspace(0, 4 * np.pi, 400))
        for price in ("open", "close"):
            frame[f"{price} {share}"] = level + np.cumsum(rng.normal(0, 1, 400))
    assert "share a trend within 2 groups" in only(frame, only=["near-duplicate"]).message


@pytest.mark.parametrize(("other", "advice"), [("gene_end", "Replace one of them"), ("marker", "Drop")])
def test_a_start_does_not_stand_in_for_an_end(rng, other, advice):
    start = rng.uniform(0, 1_000, 400)
    assert only(pd.DataFrame({"gene_start": start, other: start + rng.exponential(20, 400)})).fix.startswith(advice)


def with_far_rows(sizes):
    frame = base()[["signed", "other"]]
    frame.iloc[: len(sizes)] = np.outer(sizes, [1, 1.1])
    (finding,) = found(frame, "note", only=["outlier-correlation"])
    return finding


def test_rows_beyond_a_gap_may_be_typos():
    finding = with_far_rows([8, 12, 25, 100])
    assert (finding.severity, finding.fix) == ("warning", "Look at that row for a placeholder or a typo.")


@pytest.mark.parametrize(
    ("sizes", "severity"), [([8, 12, 25, 50, 100], "note"), ([8, 12, 25, 50, 100, 200], "warning")]
)
def test_rows_that_continue_a_tail_are_real(sizes, severity):
    finding = with_far_rows(sizes)
    assert finding.severity == severity
    assert "long tail" in finding.fix


def test_a_relation_that_holds_for_each_year_is_one_finding(rng):
    frame = pd.DataFrame()
    for ending in ("2021", "2022", "latest"):
        frame[[f"debt_{ending}", f"assets_{ending}"]] = rng.uniform(10, 99, (300, 2)).round(1)
        frame[f"ratio_{ending}"] = (frame[f"debt_{ending}"] / frame[f"assets_{ending}"]).round(4)
    assert only(frame).fix.startswith("Drop ratio_2021, ratio_2022 and ratio_latest")


def test_relations_among_numbered_columns_stay_apart():
    frame = base().rename(columns={"a": "x1", "b": "x2"})
    assert len(found(frame.assign(x3=2 * frame.x1, x4=3 * frame.x2))) == 2
