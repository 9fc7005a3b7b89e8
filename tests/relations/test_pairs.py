"""Correlations against SciPy, and the guards on them."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import found, only
from scipy import stats

import colsel_lint


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("rows", [300, 30_000])
def test_pearson_is_taken_on_all_shared_rows(rng, rows):
    frame = pd.DataFrame({"a": rng.normal(size=rows)}).assign(b=lambda f: -f.a + rng.normal(0, 0.1, rows))
    frame.loc[::7, "a"] = frame.loc[::5, "b"] = np.nan
    shared, evidence = frame.dropna(), only(frame).evidence
    assert (evidence["pearson"], evidence["rows"]) == (
        pytest.approx(stats.pearsonr(shared.a, shared.b)[0]),
        len(shared),
    )


@pytest.mark.parametrize("rows", [300, 30_000])
def test_spearman_ranks_the_shared_rows(rng, rows):
    level = rng.normal(size=rows)
    frame = pd.DataFrame({"a": level.round(1), "b": np.exp(2 * (level + rng.normal(0, 0.12, rows)))})
    frame.loc[frame.b > 20, "a"] = np.nan
    shared = frame.dropna()
    assert only(frame).evidence["spearman"] == pytest.approx(stats.spearmanr(shared.a, shared.b)[0])


def test_a_chain_keeps_its_hub(rng):
    hub = rng.normal(size=2_000)
    frame = pd.DataFrame({"a": hub + rng.normal(0, 0.17, 2_000), "m": hub, "z": hub + rng.normal(0, 0.17, 2_000)})
    assert {drop.column: drop.kept for drop in colsel_lint.check(frame).tables[0].drops} == {"a": ("m",), "z": ("m",)}


def test_shared_zeros_are_not_a_near_duplicate(rng):
    used = rng.random(2_000) < 0.15
    frame = pd.DataFrame({name: used * rng.lognormal(size=2_000) for name in "ab"})
    assert stats.spearmanr(frame.a, frame.b)[0] > 0.98 and found(frame, "note") == []


def test_a_placeholder_outside_the_sample_is_pointed_at(rng):
    frame = pd.DataFrame(rng.normal(size=(50_000, 2)), columns=["a", "b"])
    frame.loc[44_443] = 4321
    finding = only(frame)
    assert (finding.rule, finding.evidence["outlier_rows"]) == ("outlier-correlation", [44_444])


def test_extremes_that_meet_by_chance_among_many_skewed_columns_are_only_a_note(rng):
    assert found(pd.DataFrame(rng.lognormal(0, 1.2, (24, 300))).add_prefix("g")) == []


def test_a_real_pair_is_found_among_more_columns_than_are_searched(rng):
    frame = pd.DataFrame(rng.normal(size=(40, 2_100))).add_prefix("g")
    frame["z"] = 2 * frame.g7 + 1
    assert only(frame).message == "z = 2 × g7 + 1 on all 40 rows"


def test_rare_flags_that_match_on_a_few_rows_are_only_a_note(rng):
    frame = pd.DataFrame({"x": rng.normal(size=1_000), "p": 0, "q": 0})
    frame.loc[[5, 50, 500], ["p", "q"]] = 1
    assert [(one.rule, one.severity) for one in found(frame, "note") if one.rule == "duplicate-column"] == [
        ("duplicate-column", "note")
    ]
    assert found(frame) == []


def test_a_placeholder_on_many_rows_is_no_near_duplicate(rng):
    frame = pd.DataFrame(rng.normal(size=(500, 2)), columns=["a", "b"])
    frame.loc[::8] = 4321
    assert only(frame).rule == "outlier-correlation"


def three_pairs(rng, names, link):
    """Three pairs of near-duplicates, of which each correlates with the next at `link`."""
    level, columns = rng.normal(size=500), []
    for _ in range(3):
        columns += [level, level + rng.normal(0, 0.12, 500)]
        level = link * level + rng.normal(0, (1 - link**2) ** 0.5, 500)
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


@pytest.mark.parametrize("pattern", ["{}", "sales_{}", "Y{} (t)"])
def test_neighbouring_years_are_one_error_that_keeps_a_column_of_each_pair(rng, pattern):
    years = [pattern.format(year) for year in range(1997, 2003)]
    result = colsel_lint.check(three_pairs(rng, years, 0.85), only=["near-duplicate"])
    (finding,) = result.findings
    assert (finding.severity, sorted(finding.columns)) == ("error", years)
    assert finding.message.startswith("6 columns are nearly the same within 3 groups")
    cited = sorted(sorted([drop.column, *drop.kept]) for drop in result.tables[0].drops)
    assert cited == [years[:2], years[2:4], years[4:]]


@pytest.mark.parametrize(("names", "link"), [([f"x{place}" for place in range(6)], 0.5), ("abcdef", 0.85)])
def test_pairs_stay_apart_unless_both_names_and_values_make_a_series(rng, names, link):
    assert len(found(three_pairs(rng, names, link), only=["near-duplicate"])) == 3
