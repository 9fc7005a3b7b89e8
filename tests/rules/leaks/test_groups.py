"""Statistics of the target by group, and ranks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import TargetEncoder


@pytest.fixture
def loans(rng):
    zips = rng.zipf(1.15, 3_000) % 250
    rate = rng.beta(3, 6, 250)[zips]
    frame = pd.DataFrame({"zip": [f"z{one}" for one in zips], "x": rng.normal(size=3_000).round(2), "rate": rate})
    return frame.assign(y=(rng.random(3_000) < rate) * 1, term=rng.choice(["short", "long", "open"], 3_000))


def encode(frame, formula, key="zip"):
    by = frame.groupby(key).y
    return eval(formula, {"y": frame.y, "total": by.transform("sum"), "n": by.transform("size"), "np": np})


@pytest.mark.parametrize(
    ("formula", "name"),
    [
        ("total / n", "mean"),
        ("100 * total / n", "mean"),
        ("total", "sum"),
        ("(total + 20 * y.mean()) / (n + 20)", "smoothed"),
        ("(total + 1) / (n + 2)", "smoothed"),
        ("y.mean() + (total / n - y.mean()) / (1 + np.exp((20 - n) / 10))", "sigmoid"),
        ("(total - y) / (n - 1)", "leave-one-out"),
        ("np.log((n - total + 0.5) / (total + 0.5))", "woe"),
    ],
)
def test_a_target_encoding_is_named_with_its_key(loans, leaks, formula, name):
    (finding,) = leaks(loans.assign(f=encode(loans, formula).round(4)))
    assert (finding.severity, finding.evidence["formula"], finding.evidence["by"]) == ("error", name, ["zip"])


def test_scikit_learns_encoder_leaks_only_without_its_cross_fitting(loans, leaks):
    encoder = TargetEncoder()
    assert leaks(loans.assign(f=encoder.fit_transform(loans[["zip"]], loans.y))) == []
    (finding,) = leaks(loans.assign(f=encoder.transform(loans[["zip"]])))
    assert finding.evidence["formula"] == "empirical-bayes"


def test_a_key_of_two_columns_or_a_part_of_a_date(loans, sales, leaks):
    (finding,) = leaks(loans.assign(f=encode(loans, "total / n", ["zip", "term"]).round(4)))
    assert sorted(finding.evidence["by"]) == ["term", "zip"]
    (finding,) = leaks(sales.assign(f=encode(sales, "total / n", ["store", sales.date.dt.day_of_week]).round(2)))
    assert sorted(finding.evidence["by"]) == ["store", "weekday of date"]


def test_the_key_need_not_be_in_the_table(loans, leaks):
    (finding,) = leaks(loans.assign(f=encode(loans, "total / n").round(4)).drop(columns=["zip", "rate"]))
    assert (finding.severity, finding.evidence["by"]) == ("error", [])


def test_the_share_of_one_of_several_classes(loans, leaks):
    frame = loans.assign(y=loans.term).drop(columns="term")
    (finding,) = leaks(frame.assign(f=(frame.y == "open").groupby(frame.zip).transform("mean").round(3)))
    assert 'the mean of (y is "open") by zip' in finding.message


def test_a_mean_that_was_taken_before_the_split_is_a_warning(loans, leaks):
    (finding,) = leaks(loans.assign(f=encode(loans, "total / n").round(4)).sample(frac=0.75, random_state=0))
    assert (finding.severity, finding.columns) == ("warning", ("f", "y"))
    assert finding.evidence["ratio"] == pytest.approx(0.25, abs=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_rates_from_other_data_are_silent(loans, leaks, seed):
    last_year = loans.assign(y=np.random.default_rng(seed + 1).random(len(loans)) < loans.rate)
    assert leaks(loans.assign(f=encode(last_year, "total / n").round(2), rate=loans.rate.round(2))) == []


def test_a_coarse_rate_of_large_groups_matches_by_chance(rng, leaks):
    region = rng.integers(0, 8, 40_000)
    rate = (region + 1) / 10
    assert (
        leaks(pd.DataFrame({"region": region % 4, "side": region // 4, "f": rate, "y": rng.random(40_000) < rate}))
        == []
    )


def test_the_size_of_a_field_with_one_winner(rng, leaks):
    race = pd.Series(np.repeat(np.arange(300), rng.integers(4, 15, 300)))
    winner = pd.Series(rng.random(len(race))).groupby(race).rank() == 1
    assert leaks(pd.DataFrame({"race": race, "f": 1 / race.groupby(race).transform("size"), "y": winner})) == []


@pytest.mark.parametrize("key", [None, "date"])
@pytest.mark.parametrize("options", [{}, {"method": "first", "ascending": False}, {"method": "dense"}, {"pct": True}])
def test_ranks(sales, leaks, key, options):
    frame = sales.sample(frac=1, random_state=0)
    (finding,) = leaks(frame.assign(f=(frame.groupby(key).y if key else frame.y).rank(**options).round(4)))
    assert (finding.severity, finding.evidence["by"]) == ("error", [key] if key else [])
    assert "rank of y" in finding.message


def test_the_age_of_a_machine_is_no_rank_of_its_remaining_life(rng, leaks):
    unit = pd.Series(np.repeat(np.arange(30), rng.integers(40, 90, 30)))
    by_unit = unit.groupby(unit)
    frame = pd.DataFrame({"unit": unit, "cycle": by_unit.cumcount() + 1, "y": by_unit.cumcount(ascending=False)})
    assert leaks(frame) == []


@pytest.mark.parametrize(("frequency", "unit"), [("W", "week"), ("Q", "quarter")])
def test_a_mean_by_store_and_calendar_period(sales, leaks, frequency, unit):
    sales["y"] += sales.date.dt.day_of_year
    (finding,) = leaks(sales.assign(f=encode(sales, "total / n", ["store", sales.date.dt.to_period(frequency)])))
    assert sorted(finding.evidence["by"]) == sorted(["store", f"{unit} of date"])


@pytest.mark.parametrize(
    ("target", "encoded", "words"), [("y", "np.log(y)", "log(y)"), ("np.log1p(y)", "y", "expm1(y)")]
)
def test_a_mean_on_another_scale_than_the_target(loans, rng, leaks, target, encoded, words):
    names = {"y": pd.Series(rng.lognormal(3 + 3 * loans.rate, 0.5)).round(2), "np": np}
    frame = loans.assign(y=eval(target, names), f=eval(encoded, names).groupby(loans.zip).transform("mean").round(4))
    (finding,) = leaks(frame)
    assert finding.message.startswith(f"f is the mean of {words} by zip")


@pytest.mark.parametrize("encoding", ["mean.rank(method='dense')", "np.sqrt(mean)", "mean * noise"])
def test_an_encoding_that_orders_the_groups_as_their_means_do(loans, rng, leaks, encoding):
    names = {"noise": rng.normal(1, 0.005, len(loans)), "np": np}
    (finding,) = leaks(loans.assign(f=eval(encoding, {"mean": encode(loans, "total / n"), **names})))
    assert (finding.severity, finding.evidence["formula"], finding.evidence["by"]) == ("warning", "same order", ["zip"])
    last_year = loans.assign(y=rng.random(len(loans)) < loans.rate)
    assert leaks(loans.assign(f=eval(encoding, {"mean": encode(last_year, "total / n"), **names}))) == []


def test_whether_a_customer_ever_has_the_outcome(rng, leaks):
    frame = pd.DataFrame({"card": rng.integers(0, 600, 6_000), "y": (rng.random(6_000) < 0.05) * 1})
    (finding,) = leaks(frame.assign(f=frame.groupby("card").y.transform("max")))
    assert finding.message.startswith("f is the maximum of y by card")


def test_revenue_without_the_price_that_gave_it(sales, rng, leaks):
    product = rng.integers(0, 150, len(sales))
    price = rng.uniform(1, 30, 150).round(2)[product]
    frame = sales.assign(product=product, f=(sales.y * price).round(2))
    (finding,) = leaks(frame)
    assert finding.message.startswith("f is y times a factor that is constant by product")
    (finding,) = leaks(frame.assign(price=price))
    assert set(finding.columns) == {"f", "y", "price"}


def test_an_encoding_and_a_rank_among_hundreds_of_columns(sales, rng, leaks):
    noise = pd.DataFrame(rng.poisson(rng.uniform(0, 3, 300), (len(sales), 300))).add_prefix("x")
    frame = sales.assign(f=encode(sales, "total / n", "date"), g=sales.groupby("store").y.rank()).join(noise)
    assert [(one.columns[0], one.evidence["by"]) for one in leaks(frame)] == [("f", ["date"]), ("g", ["store"])]
