"""Following the advice costs the declared model nothing, and never keeps a leak."""

import re

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import colsel_lint

MODELS = {
    "ols": LinearRegression(),
    "random_forest": ExtraTreesRegressor(15, min_samples_leaf=3, random_state=0),
    "knn": make_pipeline(StandardScaler(), KNeighborsRegressor()),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def planned(tmp_path):
    def check(frame, model="ols", top="", rest=""):
        frame.to_csv(tmp_path / "data.csv", index=False)
        target = 'target = "y"' if "y" in frame else ""
        model = f'[model]\nmethod = "{model}"' if model else ""
        (tmp_path / "colsel.toml").write_text(f'data = "data.csv"\n{target}\n{top}\n{model}\n{rest}\n')
        return colsel_lint.check(tmp_path / "colsel.toml")

    return check


def dropped(result):
    return {drop.column for drop in result.tables[0].drops}


def errors(result):
    return [finding.message for finding in result.findings if finding.severity == "error"]


def table_with_signal(seed, rows=400):
    """Redundant columns of every kind, and a target that rests on the derived ones."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.lognormal(1, 0.5, (3, rows)).round(3)
    town, year = rng.integers(9, size=rows), rng.integers(12, size=rows)
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "town": [f"t{one}" for one in town], "inches": a / 2.54})
    derived = {
        "total": a + b,
        "product": a * c,
        "ratio": (b / c).round(3),
        "square": (b - 3) ** 2,
        "log": np.log(c),
        "hinge": np.maximum(a - 3, 0) ** 3,
        "large": 1.0 * (c > 3),
        "altitude": rng.normal(size=9).round(2)[town],
        "inflation": rng.normal(size=12).round(2)[year],
        "growth": rng.normal(size=12).round(2)[year],
        "adjuster": a + c + rng.normal(0, 0.6, rows),
        "remeasured": b + rng.normal(0, 0.05, rows),
    }
    frame = frame.assign(**{name: derived[name] for name in rng.choice(list(derived), 6, replace=False)})
    carriers = frame.iloc[:, 5:]
    signal = ((carriers - carriers.mean()) / carriers.std()) @ rng.choice([-1, 1], 6)
    return frame.assign(y=signal + rng.normal(0, 0.7, rows))


@pytest.mark.parametrize("seed", range(12))
def test_the_advised_drops_do_not_lower_the_declared_models_score(planned, seed):
    frame, model = table_with_signal(seed), list(MODELS)[seed % 3]
    gone = dropped(planned(frame, model, top=f'purpose = "{("predict", "interpret")[seed % 2]}"'))

    def scores(without):
        features = pd.get_dummies(frame.drop(columns=["y", *without]), drop_first=True)
        return cross_val_score(MODELS[model], features, frame.y, cv=KFold(5, shuffle=True, random_state=0))

    losses = scores(()) - scores(gone)
    assert gone and losses.mean() < 0.02 + 2 * losses.std(ddof=1) / np.sqrt(len(losses))


def test_measurements_that_change_once_a_year_are_no_labels(rng):
    yearly = pd.DataFrame(rng.normal(3, 1, (11, 3)).round(2), columns=["rate", "growth", "index"])
    result = colsel_lint.check(yearly.iloc[rng.integers(11, size=500)], purpose="interpret", skip=["duplicate-rows"])
    assert not result.findings


def test_the_attributes_of_a_subject_stay(rng):
    people = pd.DataFrame(
        {"patient": range(20), "age": rng.permutation(50)[:20] + 20, "male": rng.integers(2, size=20)}
    )
    result = colsel_lint.check(people.iloc[rng.integers(20, size=600)])
    assert result.findings and not dropped(result)
    assert not any({"age", "male"} == set(finding.columns) for finding in result.findings)


def test_a_ratio_goes_and_its_counts_stay(rng):
    tries = rng.integers(20, 900, 800)
    frame = pd.DataFrame({"tries": tries, "hits": rng.binomial(tries, rng.normal(0.27, 0.02, 800))})
    assert dropped(colsel_lint.check(frame.assign(x=(frame.hits / frame.tries).round(3)))) == {"x"}


@pytest.mark.parametrize("in_order", [False, True])
def test_a_spline_basis_stays_in_a_linear_model(planned, rng, in_order):
    age = rng.uniform(20, 80, 600).round(1)
    age = np.sort(age) if in_order else age
    frame = pd.DataFrame({"age": age} | {f"s{knot}": np.maximum(age - knot, 0) ** 3 for knot in (30, 45, 60)})
    result = planned(frame.assign(y=rng.normal(size=600)), top='purpose = "interpret"')
    assert not dropped(result) and not errors(result)


def test_a_product_stays_in_a_linear_model_and_centring_is_advised_where_it_helps(planned, rng):
    frame = pd.DataFrame({"p": rng.normal(50, 4, 400), "q": rng.normal(20, 2, 400), "y": rng.normal(size=400)})
    far = planned(frame.assign(pq=frame.p * frame.q), top='purpose = "interpret"')
    assert not dropped(far) and not errors(far) and "Centre p and q" in far.findings[0].fix
    frame -= frame.mean()
    assert "Centre" not in planned(frame.assign(pq=frame.p * frame.q)).findings[0].fix


def test_a_design_matrix_keeps_its_intercept_and_its_interaction():
    frame = base()[["a", "b"]].assign(const=1.0)
    assert not dropped(colsel_lint.check(frame.assign(ab=frame.a * frame.b)))
    assert not dropped(colsel_lint.check(frame[["a", "b"]].assign(**{"a:b": frame.a * frame.b})))


@pytest.mark.parametrize("noise", [0.3, 0.05])
def test_no_adjuster_is_dropped_when_coefficients_are_effects(planned, rng, noise):
    severity = rng.normal(size=500)
    frame = pd.DataFrame({"severity": severity, "dose": severity + rng.normal(0, noise, 500)})
    frame["y"] = severity + rng.normal(size=500)
    result = planned(frame, top='purpose = "interpret"', rest='[reporting]\ncoefficients = "effects"')
    assert errors(result) and not dropped(result)


def series(rng, rows=200):
    return pd.DataFrame({name: rng.gamma(2, 1, rows).cumsum().round(2) for name in ("prices", "users")})


def test_series_that_only_rise_share_a_trend(rng):
    frame = series(rng)
    finding = only(frame)
    assert (finding.severity, "share a trend" in finding.message) == ("warning", True)
    assert finding.evidence["correlation_of_changes"] == pytest.approx(frame.diff().corr().iloc[0, 1])
    assert not dropped(colsel_lint.check(frame))


def test_a_trend_in_shuffled_rows_needs_the_declared_time(rng):
    frame = (series(rng) + rng.normal(0, 4, (200, 2))).assign(t=np.arange(200) + 0.5).sample(frac=1, random_state=0)
    assert only(frame, time="t", only=["near-duplicate"]).severity == "warning"
    assert only(frame, exclude=["t"]).severity == "error"


def test_series_whose_changes_agree_too_are_near_duplicates(rng):
    frame = series(rng)
    frame["users"] = (frame.prices.diff().fillna(0) * rng.normal(1, 0.05, 200)).cumsum()
    assert only(frame).severity == "error"


def test_two_dates_a_few_days_apart_get_their_difference(rng):
    ordered = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(900, size=500), "D")
    frame = pd.DataFrame({"ordered": ordered, "sent": ordered + pd.to_timedelta(rng.integers(1, 9, 500), "D")})
    finding = only(frame, skip=["duplicate-rows"])
    assert finding.severity == "warning" and "difference" in finding.fix and not dropped(colsel_lint.check(frame))


def test_a_step_that_combines_near_duplicates_settles_them(planned):
    frame = base().assign(z=lambda rows: rows.a + rows.signed / 30, y=lambda rows: rows.other).iloc[:, [0, 1, -2, -1]]
    assert errors(planned(frame)) and not errors(planned(frame, rest='[[steps]]\nmethod = "pca"\nfit_on = "train"'))


def test_two_near_duplicates_do_not_both_stand_in_for_their_difference(rng):
    frame = base()[["a"]].assign(b=lambda rows: rows.a + rng.normal(0, 0.1, 400))
    frame["gap"] = (frame.a - frame.b).abs()
    assert dropped(colsel_lint.check(frame)) == {"gap"}


def test_a_leak_never_stands_in_for_another_column(rng):
    frame = base()[["a", "b"]].assign(y=lambda rows: rows.a + rng.normal(size=400))
    frame = frame.assign(billed=1.2 * frame.y, rest=1.2 * frame.y - frame.b)
    drops = colsel_lint.check(frame, target="y").tables[0].drops
    assert not any("billed" in drop.kept for drop in drops)


def test_no_drop_names_a_column_that_is_dropped(rng):
    frame = pd.DataFrame({"kg": rng.normal(75, 12, 500).round(1), "m": rng.normal(1.7, 0.1, 500).round(2)})
    frame["bmi"] = (frame.kg / frame.m**2).round(1)
    result = colsel_lint.check(frame.assign(band=pd.cut(frame.bmi, [0, 20, 25, 30, 99], labels=list("pqrs"))))
    band = next(drop for drop in result.tables[0].drops if drop.column == "band")
    fix = next(finding.fix for finding in result.findings if "band" in finding.columns)
    assert dropped(result) == {"band", "bmi"} and set(band.kept) == {"kg", "m"} and "bmi" not in band.reason + fix


@pytest.mark.parametrize(
    ("rule", "formula"),
    [
        ("duplicate-column", "2 * a"),
        ("exact-collinearity", "a + b"),
        ("near-duplicate", "a + signed / 30"),
        ("near-duplicate", "log(a + 20)"),
        ("nonlinear-redundancy", "(a + 20) * (b + 20)"),
    ],
)
def test_a_waived_finding_does_not_come_back_under_another_rule(planned, rule, formula):
    frame = base().assign(z=lambda rows: rows.eval(formula)).drop(columns="signed")
    assert [finding.rule for finding in found(frame, purpose="interpret")] == [rule]
    result = planned(frame, None, 'purpose = "interpret"', f'[[waivers]]\nrule = "{rule}"\nreason = "It is meant"')
    assert len(result.waived) == 1 and not result.findings


def test_a_series_with_a_trend_is_not_dropped_for_another_near_duplicate(rng):
    frame = series(rng).assign(estimate=lambda rows: rows.users + rng.normal(0, 3, 200))
    assert dropped(colsel_lint.check(frame)) == {"estimate"}


def rolling_means(rng, stores=8, days=200):
    store = np.repeat(np.arange(stores), days)
    sales = pd.Series(rng.lognormal(5, 0.6, stores)[store] * rng.normal(1, 0.1, len(store)))
    earlier = sales.groupby(store).shift().groupby(store)
    means = {f"roll_{window}": earlier.rolling(window).mean().to_numpy() for window in (3, 7, 28)}
    return pd.DataFrame(means).assign(y=sales).dropna()


@pytest.mark.parametrize("known_by", ["names", "order"])
def test_rolling_means_of_a_declared_model_are_a_warning_and_stay(planned, rng, known_by):
    frame = rolling_means(rng)
    frame = frame.sample(frac=1, random_state=0) if known_by == "names" else frame.set_axis([*"pqry"], axis=1)
    result = planned(frame, "random_forest")
    assert [one.severity for one in result.findings if one.rule == "near-duplicate"] == ["warning"]
    assert not dropped(result) and errors(planned(frame, None))


@pytest.mark.parametrize("sorted_by", ["a", "related"])
def test_sorting_the_rows_makes_no_series_of_near_duplicates(planned, rng, sorted_by):
    a = rng.normal(50, 10, 1_000)
    frame = pd.DataFrame({"a": a, "b": rng.normal(a, 1), "related": rng.normal(a, 2), "y": rng.normal(size=1_000)})
    assert errors(planned(frame.sort_values(sorted_by).drop(columns="related"), "random_forest"))


def test_an_attribute_that_goes_as_a_near_duplicate_is_not_said_to_stay(rng):
    firms = pd.DataFrame({"firm": [f"f{place}" for place in range(60)], "a": rng.normal(size=60)})
    firms["b"] = firms.a + rng.normal(0, 0.12, 60)
    frame = pd.concat([firms] * 15, ignore_index=True).assign(x=rng.normal(size=900))
    fixes = {finding.rule: finding.fix for finding in found(frame)}
    assert fixes["near-duplicate"] == "Drop b: most of its information is in a."
    assert fixes["nested-category"].startswith("Keep a. Another finding drops b.")


@pytest.mark.parametrize("seed", range(16))
def test_the_fixes_agree_with_the_list_of_drops(planned, seed):
    """A low threshold lets near-duplicate drop columns that other findings would keep."""
    frame = table_with_signal(seed)
    model, purpose = [None, *MODELS][seed % 4], ("predict", "interpret")[seed // 4 % 2]
    result = planned(frame, model, f'purpose = "{purpose}"', "[rules.near-duplicate]\nthreshold = 0.8")
    fixes = " ".join(finding.fix for finding in result.findings)

    def columns_after(words):
        return set(frame.columns) & set(re.findall(r"\w+", " ".join(re.findall(rf"(?:{words}) ([^.:]*)", fixes))))

    assert columns_after("Keep|computed from|information is in").isdisjoint(dropped(result))
    assert columns_after("Drop") == dropped(result) != set()


def test_neither_a_rank_nor_a_column_that_switches_now_and_then_is_a_trend(rng):
    score = np.sort(rng.normal(size=300).round(2))
    ranked = pd.DataFrame({"score": score, "score_rank": pd.Series(score).rank(method="min")})
    state = np.repeat(rng.uniform(size=(30, 1)) + rng.normal(0, 0.03, (30, 2)), 60, axis=0)
    for frame in (ranked, pd.DataFrame(state, columns=["p", "q"])):
        assert not any("trend" in finding.message for finding in found(frame, "note"))


def test_a_number_that_rises_with_a_date_has_a_trend_and_stays(rng):
    months = np.arange(400)
    level = 0.13 * months + 2 * np.sin(months / 2) + rng.normal(0, 1, 400)
    result = colsel_lint.check(pd.DataFrame({"date": pd.date_range("1980", periods=400, freq="MS"), "level": level}))
    (finding,) = result.findings
    assert (finding.severity, "trend" in finding.message, dropped(result)) == ("warning", True, set())
