"""Features computed along time. pandas is the reference for every formula."""

import numpy as np
import pandas as pd
import pytest

import colsel_lint

DECLARED = {"group": "store", "time": "date"}
FORMULAS = {
    "s.shift(-1)": "the value of y 1 row later for the same store",
    "s.shift(-7)": "the value of y 7 rows later",
    "s.diff()": "the change of y over the last row",
    "s.pct_change(7)": "the relative change of y over the last 7 rows",
    "np.log(s).diff()": "the change in the logarithm of y",
    "s.cumsum()": "the running total of y",
    "s.cummax()": "the running maximum of y",
    "s.expanding().mean()": "the running mean of y",
    "s.expanding().std()": "the running standard deviation of y",
    "s.rolling(2).std()": "the standard deviation of y over the last 2 rows",
    "s.rolling(7).mean()": "the mean of y over the last 7 rows of each store",
    "s.rolling(37, min_periods=1).sum()": "the sum of y over the last 37 rows",
    "s.rolling(28).min()": "the minimum of y over the last 28 rows",
    "s.rolling(5).median()": "the median of y over the last 5 rows",
    "s.rolling(6, center=True).mean()": "the mean of y over a centred window of 6 rows",
    "s.rolling(7).max().shift(-7)": "the maximum of y over the next 7 rows",
    "s - s.rolling(7).mean()": "the difference between y and its mean over the last 7 rows",
    "(s - s.rolling(20).mean()) / s.rolling(20).std()": "the z-score of y against the last 20 rows",
    "s.rolling(14).max() - s.rolling(14).min()": "the range of y over the last 14 rows",
    "s.ewm(span=14).mean()": "the exponentially weighted mean of y, with span 14",
    "s.ewm(halflife=11, adjust=False).mean()": "the exponentially weighted mean of y, with halflife 11",
    "s.ewm(alpha=0.3).std()": "the exponentially weighted standard deviation of y, with alpha 0.3",
}


def along(frame, formula):
    return frame.groupby("store").y.transform(lambda s: eval(formula, {"s": s, "np": np})).round(3)


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_is_named_and_its_fix_is_silent(sales, leaks, formula):
    frame = sales.assign(f=along(sales, formula))
    (finding,) = leaks(frame.sample(frac=1, random_state=0), **DECLARED)
    assert (finding.severity, finding.columns) == ("error", ("f", "y"))
    assert finding.message.startswith(f"f is {FORMULAS[formula]}")
    assert finding.evidence["failing"] == 0
    code = finding.fix.partition(": df")[2]
    fixed = eval(f"df{code}", {"df": frame, "np": np}) if code else along(sales, f"({formula}).shift()")
    assert fixed.notna().mean() > 0.5
    assert leaks(sales.assign(f=fixed.round(3)), **DECLARED) == []


def test_the_key_and_the_time_are_found_when_none_is_declared(sales, leaks):
    frame = sales.assign(f=along(sales, "s.rolling(7).mean()"), g=along(sales, "s.shift(-1)"))
    frame = frame.assign(store=frame.store.map(ord), date=frame.date.dt.day_of_year).sample(frac=1, random_state=0)
    window, lead = leaks(frame)
    assert (window.severity, window.evidence["by"], window.evidence["time"]) == ("error", ["store"], "date")
    assert lead.severity == "warning"  # a whole number could count backwards


def test_a_panel_of_two_keys(sales, leaks):
    frame = sales.assign(f=along(sales, "s.cumsum()"), item=sales.store.map(ord) % 2, store=sales.store.map(ord) % 3)
    (finding,) = leaks(frame.sample(frac=1, random_state=0))
    assert sorted(finding.evidence["by"]) == ["item", "store"]


def test_a_window_of_calendar_days_where_days_are_missing(sales, leaks):
    frame = sales.sample(frac=0.8, random_state=0).sort_index()
    frame["f"] = frame.groupby("store").rolling("10D", on="date").y.mean().to_numpy()
    (finding,) = leaks(frame, **DECLARED)
    assert "over the last 10 days" in finding.message
    frame["f"] = eval(f"df{finding.fix.partition(': df')[2]}", {"df": frame}).to_numpy()
    assert leaks(frame, **DECLARED) == []


@pytest.mark.parametrize(
    "formula", ["s.rolling(7).mean()", "s.cumsum()", "s.expanding().mean()", "s.ewm(span=30).mean()"]
)
def test_rows_that_were_removed_afterwards(sales, leaks, formula):
    frame = sales.assign(f=along(sales, formula))
    frame = frame[frame.date >= "2024-01-15"]
    (finding,) = leaks(frame.sample(frac=0.92, random_state=0) if "rolling" in formula else frame, **DECLARED)
    assert (finding.severity, finding.evidence["failing"]) == ("error", 0)


def test_a_standardised_window(sales, leaks):
    window = along(sales, "s.rolling(7).mean()")
    (finding,) = leaks(sales.assign(f=(window - window.mean()) / window.std()))
    assert finding.evidence["first"] == -6
    assert finding.evidence["scale"] == pytest.approx(1 / window.std(), rel=1e-3)


def test_a_total_that_starts_again_each_month(sales, leaks):
    (finding,) = leaks(sales.assign(f=sales.groupby(["store", sales.date.dt.month]).y.cumsum()))
    assert (finding.severity, finding.evidence["failing"]) == ("error", 18)


@pytest.mark.parametrize("change", ["s.pct_change()", "np.log(s).diff()", "(s.diff() > 0) * 1"])
def test_a_target_that_is_todays_change_of_a_price(rng, leaks, change):
    close = pd.Series(100 * np.exp(rng.normal(0, 0.01, 800).cumsum())).round(2)
    today = eval(change, {"s": close, "np": np})
    (finding,) = leaks(pd.DataFrame({"close": close, "y": today}))
    assert finding.severity == "error"
    assert leaks(pd.DataFrame({"close": close, "y": today.shift(-1)})) == []


def test_the_next_label_of_a_target_with_several_classes(sales, rng, leaks):
    frame = sales.assign(y=rng.choice(["low", "mid", "high", "none"], len(sales)))
    (finding,) = leaks(frame.assign(f=frame.groupby("store").y.shift(-1), g=frame.groupby("store").y.shift()))
    assert finding.columns == ("f", "y")


def test_lags_in_a_file_that_starts_with_the_newest_row(sales, leaks):
    frame = sales.assign(f=along(sales, "s.shift()"), g=along(sales, "s.shift().rolling(7).mean()"))
    frame["opening"] = along(sales, "s.shift().cumsum()")
    assert leaks(frame[::-1]) == []


def test_a_forecast_of_a_random_walk(rng, leaks):
    price = pd.Series(rng.normal(size=5_000).cumsum()).round(2)
    assert leaks(pd.DataFrame({"price": price, "mean": price.rolling(3).mean(), "y": price.shift(-2)})) == []


@pytest.mark.parametrize("formula", ["s.shift()", "s.shift(3)", "s.shift().rolling(4).max()", "s.shift().cummax()"])
def test_earlier_values_of_a_target_that_seldom_changes(sales, rng, leaks, formula):
    sales["y"] = pd.Series(rng.uniform(5, 50, 720).round(2)).where(rng.random(720) < 0.04).ffill()
    (finding,) = leaks(sales.assign(f=along(sales, formula), total=along(sales, "s.cumsum()")), **DECLARED)
    assert finding.columns == ("total", "y")


def test_an_equation_that_holds_only_while_the_target_does_not_change(sales, rng, leaks):
    sales["y"] = pd.Series(rng.uniform(5, 50, 720).round(2)).where(rng.random(720) < 0.05).ffill()
    past = {"total": along(sales, "s.shift().rolling(2).sum()"), "step": along(sales, "s.shift().diff()")}
    assert leaks(sales.assign(**past), **DECLARED) == []


def test_the_columns_of_a_sorted_design_are_no_windows(rng, leaks):
    design = pd.MultiIndex.from_product([range(1, 5)] * 4).to_frame(index=False, name=["y", "group", "age", "dose"])
    assert leaks(design) == []
    assert leaks(design.rename(columns={"y": "district"}).assign(y=rng.poisson(400 / design.y * design.age))) == []


@pytest.mark.parametrize(
    ("target", "feature", "words"), [("np.log1p(s)", "s", "expm1(y)"), ("s", "np.log(s)", "log(y)")]
)
def test_a_window_on_another_scale_than_the_target(sales, leaks, target, feature, words):
    frame = sales.assign(f=along(sales, f"{feature}.rolling(7).mean()"), y=along(sales, target))
    (finding,) = leaks(frame, **DECLARED)
    assert f"the mean of {words} over the last 7 rows" in finding.message
    assert leaks(frame.assign(f=eval(f"df{finding.fix.partition(': df')[2]}", {"df": frame, "np": np}))) == []


def test_a_leak_in_the_table_and_in_its_code_is_one_finding(sales, tmp_path):
    sales.assign(f=sales.y.rolling(7).mean()).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "train.py").write_text(
        "import pandas as pd\n"
        "from sklearn.linear_model import Ridge\n"
        "from sklearn.model_selection import cross_val_score\n"
        "df = pd.read_csv('data.csv')\n"
        "df['f'] = df['y'].rolling(7).mean()\n"
        "print(cross_val_score(Ridge(), df[['f', 'price']], df['y']))\n"
    )
    (tmp_path / "colsel.toml").write_text('data = "data.csv"\ntarget = "y"\ncode = ["train.py"]')
    (finding,) = colsel_lint.check(tmp_path / "colsel.toml", only=["target-leak"]).findings
    assert (finding.evidence["first"], finding.locations[0].line) == (-6, 5)


def test_a_window_among_hundreds_of_columns(sales, rng, leaks):
    noise = pd.DataFrame(rng.normal(size=(len(sales), 300)).round(2)).add_prefix("x")
    frame = sales.assign(f=along(sales, "s.shift(-2)"), g=along(sales, "s.rolling(60).mean()")).join(noise)
    assert [finding.columns for finding in leaks(frame)] == [("f", "y"), ("g", "y")]


@pytest.mark.parametrize("least_rows", [1, 7])
def test_no_ungrouped_code_is_advised_when_the_key_is_not_in_the_table(sales, leaks, least_rows):
    (finding,) = leaks(sales.assign(f=along(sales, f"s.rolling(7, {least_rows}).mean()"))[["f", "y"]])
    assert finding.severity == "error"
    assert "within the same groups" in finding.fix


@pytest.mark.parametrize(
    ("formula", "last"),
    [
        ("s.rolling(5).apply(lambda window: window @ np.arange(1, 6) / 15, raw=True)", 0),
        ("s.rolling(9, center=True, win_type='gaussian').mean(std=2)", 4),
        ("(s.shift() + s.shift(-1)) / 2", 1),
        ("s.ewm(span=12, adjust=False).mean() - s.ewm(span=26, adjust=False).mean()", 0),
    ],
)
def test_any_weighted_sum_of_nearby_targets(sales, leaks, formula, last):
    (finding,) = leaks(sales.assign(f=along(sales, formula)))
    assert (finding.severity, finding.evidence["formula"], finding.evidence["last"]) == ("error", "weighted sum", last)
    shifted = sales.assign(f=along(sales, f"({formula}).shift({last + 1})"))
    assert leaks(shifted) == leaks(shifted[::-1]) == leaks(shifted[::-1].drop(columns="date")) == []


def test_a_running_mean_that_starts_again_each_month(sales, leaks):
    by_month = sales.groupby(["store", sales.date.dt.month]).y
    (finding,) = leaks(sales.assign(f=by_month.transform(lambda s: s.expanding().mean()).round(2)))
    assert (finding.severity, finding.evidence["formula"]) == ("error", "step towards the target")
    assert leaks(sales.assign(f=by_month.transform(lambda s: s.shift().expanding().mean()).round(2))) == []


def test_a_counter_below_a_rising_target_is_no_running_mean(sales, rng, leaks):
    year = sales.groupby("store").cumcount()
    assert leaks(sales.assign(f=year, y=year + rng.gamma(1, 2, len(sales)) + 0.1), "error") == []


def test_a_line_whose_columns_have_unknown_names_is_one_finding_with_their_windows(sales, tmp_path):
    sales.assign(m3=sales.y.rolling(3).mean(), m7=sales.y.rolling(7).mean()).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "train.py").write_text(
        "import json, pandas as pd\n"
        "from sklearn.linear_model import Ridge\n"
        "from sklearn.model_selection import cross_val_score\n"
        "df = pd.read_csv('data.csv')\n"
        "for width in json.load(open('widths.json')):\n"
        "    df[f'm{width}'] = df['y'].rolling(width).mean()\n"
        "print(cross_val_score(Ridge(), df.drop(columns='y'), df['y']))\n"
    )
    (tmp_path / "colsel.toml").write_text('data = "data.csv"\ntarget = "y"\ncode = ["train.py"]')
    result = colsel_lint.check(tmp_path / "colsel.toml", only=["target-leak"])
    (finding,) = result.findings
    assert finding.locations[0].line == 6
    assert [drop.column for drop in result.tables[0].drops] == ["m3", "m7"]
