"""What is called an equation is one, with the digits shown and the derived column first."""

import re

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only

import colsel_lint
from colsel_lint.relations.equation_fit import fit_equation
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.score import score
from colsel_lint.table.open import open_table


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def equations(frame):
    return [finding.message for finding in found(frame, "note") if "expression" in finding.evidence]


@pytest.mark.parametrize(
    ("weights", "noise", "decimals"),
    [([1, 1, 1, 1], 0.55, 5), ([4, 1, 2, 1], 0.6, 3), ([0.7, 1.3, 2.1, 0.9], 0.6, 0), ([3, 3, 3, 3], 0.5, 4)],
)
def test_a_regression_on_counts_is_not_to_rounding(rng, weights, noise, decimals):
    frame = pd.DataFrame(rng.integers(0, 100, (800, 4)), columns=list("abcd"))
    frame["z"] = (frame @ weights + rng.normal(0, noise, 800)).round(decimals)
    assert only(frame).rule == "high-vif"


def test_a_regression_on_coarse_measurements_is_not_to_rounding(rng):
    frame = pd.DataFrame(rng.normal(10, 1, (200, 4)), columns=list("abcd"))
    frame["z"] = frame @ [0.73, -1.37, 2.19, 0.41] + rng.normal(0, 0.05, 200)
    assert not equations(frame.round(1))


def test_noise_that_rounding_cannot_explain_is_not_rounding(rng):
    frame = pd.DataFrame(rng.uniform(0, 50, (800, 8))).add_prefix("p")
    frame["z"] = frame.sum(axis=1)
    assert only(frame.round(1)).message.endswith("to rounding, on all 800 rows")
    assert not equations(frame.assign(z=frame.z + rng.normal(0, 0.1, 800)).round(1))


def test_whole_parts_may_have_been_rounded_with_their_whole_total(rng):
    frame = pd.DataFrame(rng.uniform(0, 900, (500, 3)), columns=list("abc")).assign(z=lambda rows: rows.sum(axis=1))
    assert only(frame.round()).message == "z = a + b + c, to rounding, on all 500 rows"


def test_counts_that_sometimes_differ_by_one_are_no_rounded_copy(rng):
    frame = pd.DataFrame({"a": rng.integers(0, 40, 900)}).assign(b=lambda rows: rows.a + (rng.random(900) < 0.2))
    assert not equations(frame)


@pytest.mark.parametrize("decimals", [2, 4, 9])
def test_a_file_may_mix_precisions(rng, decimals):
    frame = pd.DataFrame(rng.normal(2, 1, (1_000, 2)), columns=["a", "b"]).assign(z=lambda rows: rows.a + rows.b)
    frame[:400] = frame[:400].round(decimals)
    finding = only(frame)
    assert (finding.columns[0], finding.evidence["failing"]) == ("z", 0)


@pytest.mark.parametrize("formula", ["a + 7654321.125", "1.37035999 * a", "a / 1.609344", "0.000137035999 * a * b + 5"])
def test_constants_are_true_as_printed(formula):
    frame = base()[["a", "b"]].assign(z=lambda rows: rows.eval(formula))
    left, right = re.fullmatch(r"(\w+) = (.*) on all 400 rows", only(frame).message).groups()
    np.testing.assert_allclose(frame.eval(right.replace("×", "*").replace("−", "-")), frame[left], rtol=1e-8)


@pytest.mark.parametrize(
    ("formula", "statement"),
    [
        ("(a + b + c) / d", "z = (a + b + c) / d"),
        ("a * b / (c + d)", "z = a × b / (c + d)"),
        ("(a + b) / c * 90", "z = 90 × (a + b) / c"),
        ("a * (b + c)", "z = a × (b + c)"),
        ("a / (a + b)", "z = a / (a + b)"),
        ("0.007184 * a**0.425 * b**0.725 * 100", "z = 0.7184 × a^0.425 × b^0.725"),
    ],
)
def test_the_derived_column_comes_first_in_its_natural_form(rng, formula, statement):
    frame = pd.DataFrame(rng.uniform(1, 10, (600, 4)).round(2), columns=list("abcd"))
    assert only(frame.assign(z=frame.eval(formula).round(3))).message.startswith(f"{statement}, to rounding")


def test_names_only_break_ties_and_only_as_whole_words(rng):
    frame = pd.DataFrame({"consumption": rng.integers(0, 5_000, 400), "savings": rng.integers(0, 5_000, 400)})
    assert only(frame.assign(income=frame.sum(axis=1))).columns[0] == "income"
    x = rng.uniform(1, 9, 400)
    assert only(pd.DataFrame({"network": 2 * x, "pay": x})).columns[0] == "pay"
    assert only(pd.DataFrame({"net_pay": 2 * x, "pay": x})).columns[0] == "net_pay"


@pytest.mark.parametrize(("operation", "word"), [("*", "rate"), ("+", "fee")])
def test_a_rate_or_a_fee_that_depends_on_a_category(rng, operation, word):
    frame = base()[["a"]].assign(zone=rng.choice(list("pqr"), 400))
    constants = frame.zone.map({"p": 1.19, "q": 1.07, "r": 2.5})
    frame["z"] = (frame.a * constants if operation == "*" else frame.a + constants).round(3)
    finding = only(frame)
    assert f'{word}(zone), where the {word} is 1.19 for "p", 1.07 for "q" and 2.5 for "r"' in finding.message
    np.testing.assert_allclose(frame.eval(finding.evidence["expression"]), frame.z, atol=0.001)
    hidden = only(frame, redact=True)
    assert "1.19" not in hidden.message and "expression" not in hidden.evidence


@pytest.mark.parametrize(
    ("formula", "statement"),
    [
        ("a / b > 0.8", "z is true exactly when a / b > 0.8"),
        ("a + b - c > 5", "z is true exactly when a + b − c > 5"),
        ("(a * b < 10) | (a * b > 40)", "z is a × b cut at 10 and 40"),
        ("(a - b > 2) & (c < 4)", "z is true exactly when c < 4 and a − b > 2"),
    ],
)
def test_a_category_from_a_threshold_on_a_formula(formula, statement):
    assert only(base(2_000).assign(z=lambda rows: rows.eval(formula))).message.startswith(statement)


def test_two_distinct_classes_are_no_threshold_on_a_formula(rng):
    size, kind = rng.uniform(1, 9, 300), rng.integers(2, size=300)
    frame = pd.DataFrame({"a": size * rng.normal(1 + 2 * kind, 0.25), "b": size, "kind": kind})
    assert not found(frame, only=["nonlinear-redundancy"])


@pytest.mark.parametrize("seconds", [1, 60])
def test_the_time_of_day(rng, seconds):
    stamps = pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(0, 90 * 1_440, 600), "min")
    frame = pd.DataFrame({"stamp": stamps, "z": (stamps - stamps.normalize()).total_seconds() / seconds})
    np.testing.assert_allclose(frame.eval(only(frame).evidence["expression"]), frame.z)


def test_a_total_that_is_split_in_two_ways_comes_first_in_both(rng):
    frame = pd.DataFrame(rng.integers(500, 900, (400, 2)), columns=["north", "south"])
    frame["total"] = frame.north + frame.south
    frame["web"] = (frame.total * rng.uniform(0.4, 0.6, 400)).round()
    frame["shop"] = frame.total - frame.web
    result = colsel_lint.check(frame)
    assert sorted(finding.message[:21] for finding in result.findings) == [
        "total = north + south",
        "total = shop + web on",
    ]
    rest = frame.drop(columns=[drop.column for drop in result.tables[0].drops])
    assert rest.shape[1] == np.linalg.matrix_rank(frame) == np.linalg.matrix_rank(rest)


@pytest.mark.parametrize("baseline", [0.005, 0.03])
def test_a_rare_baseline_level_is_no_typo(rng, baseline):
    for levels in (2, 4):
        drawn = rng.choice(levels + 1, 2_000, p=[baseline, *[(1 - baseline) / levels] * levels])
        assert not found(pd.get_dummies(drawn, prefix="level", dtype=int).iloc[:, 1:], "note", purpose="interpret")


def test_rare_dummies_belong_to_their_set(rng):
    shares = 1 / np.arange(1, 41) ** 1.5
    frames = [pd.get_dummies(rng.choice(40, 1_500, p=shares / shares.sum()), dtype=int) for _ in range(2)]
    frame = pd.concat(frames, axis=1)
    frame.columns = [f"c{number}" for number in rng.permutation(frame.shape[1])]
    assert sorted(len(one.columns) for one in found(frame)) == sorted(part.shape[1] for part in frames)


def test_repeated_rows_are_no_further_evidence():
    few = pd.DataFrame({"x": [0.31, 1.72, 2.15, 3.94, 5.08, 6.47], "grade": list("pppqqq")})
    assert not found(pd.concat([few] * 60), only=["nested-category", "nonlinear-redundancy"])


def test_variation_in_the_last_digits_is_no_evidence():
    frame = base()[["a"]].assign(margin=lambda rows: (1.05 * rows.a - rows.a) / rows.a)
    assert frame.margin.nunique() > 1 and only(frame).rule == "constant-column"


def test_a_mostly_empty_column_is_no_copy_of_a_full_one():
    frame = base().assign(refund=lambda rows: rows.a.where(rows.b > 8))
    result = colsel_lint.check(frame)
    assert [finding.severity for finding in result.findings] == ["note"] and not result.tables[0].drops


def test_a_zero_may_stand_where_a_rate_or_a_logarithm_has_no_value(rng):
    tries = rng.integers(1, 600, 900) * (rng.random(900) < 0.55)
    frame = pd.DataFrame({"tries": tries, "hits": rng.binomial(tries, rng.uniform(0.1, 0.5, 900))})
    assert equations(frame.assign(z=(frame.hits / frame.tries).fillna(0).round(3)))[0].startswith("z = hits / tries")
    assert equations(frame[["tries"]].assign(z=np.log(np.maximum(tries, 0.5)) * (tries > 0)))[0].startswith("z = log(")


def test_a_count_may_be_the_exact_total_of_rounded_shares(rng):
    counts = rng.integers(5, 300, 500)
    frame = pd.DataFrame(rng.dirichlet([2, 2, 2], 500) * counts[:, None], columns=list("abc")).round(2)
    finding = only(frame.assign(z=counts))
    assert (set(finding.columns), finding.evidence["fit"], finding.evidence["failing"]) == ({*"abcz"}, "to rounding", 0)


def test_a_curve_that_only_imitates_a_line_is_not_stated(rng):
    frame = pd.DataFrame({"a": rng.lognormal(-3, 0.5, 500) * np.where(np.arange(500) < 3, 150, 1)})
    frame["z"] = np.where(rng.random(500) < 0.05, rng.permutation(frame.a), 0.032 - frame.a)
    assert all("exp" not in message for message in equations(frame))


def test_values_that_were_cut_off_keep_their_round_constant(rng):
    frame = pd.DataFrame({"balls": rng.integers(20, 500, 150)})
    frame["runs"] = (frame.balls * rng.uniform(0.7, 1.9, 150)).round()
    assert equations(frame.assign(z=np.floor(10_000 * frame.runs / frame.balls) / 100)) == [
        "z = 100 × runs / balls, to rounding, on all 150 rows"
    ]


def test_grades_that_mostly_agree_are_no_formula_of_each_other(rng):
    grades = rng.integers(0, 9, 3_000)
    frame = pd.DataFrame({name: grades + rng.choice([-1, 0, 1, 3], 3_000, p=[0.1, 0.76, 0.1, 0.04]) for name in "abc"})
    assert not equations(frame)


def test_a_coarse_ratio_with_a_few_near_misses_gets_no_fitted_factor_to_rounding(rng):
    frame = pd.DataFrame({"revenue": rng.integers(2e6, 8e6, 200), "sales": rng.integers(2e5, 3.5e5, 200)})
    frame["z"] = (frame.revenue / frame.sales * rng.normal(1.03, 0.008, 200)).round()
    assert not any("to rounding" in message for message in equations(frame))


@pytest.mark.parametrize("factor", [0.97, 0.997])
def test_a_factor_near_one_that_the_digits_show_is_stated(rng, factor):
    frame = pd.DataFrame({"price": rng.lognormal(4, 0.5, 500).round(2), "units": rng.integers(1, 30, 500)})
    message = only(frame.assign(z=(factor * frame.price * frame.units).round(2))).message
    assert message.startswith(f"z = {factor} × price × units, to rounding")


def test_a_ratio_that_was_cut_off_gets_no_term_to_patch_its_errors(rng):
    frame = pd.DataFrame({"wickets": rng.integers(1, 25, 90)})
    frame["runs"] = (frame.wickets * rng.uniform(15, 45, 90)).round()
    frame["z"] = np.floor(100 * frame.runs / frame.wickets + 1e-9) / 100
    assert equations(frame) == ["z = runs / wickets, to rounding, on all 90 rows"]


@pytest.mark.parametrize("to_whole", [np.floor, np.round])
def test_an_age_is_the_time_between_two_dates(rng, to_whole):
    born = pd.Timestamp("1950") + pd.to_timedelta(rng.integers(18_000, size=900), "D")
    seen = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(1_500, size=900), "D")
    frame = pd.DataFrame({"born": born, "seen": seen, "age": to_whole((seen - born).days / 365.25)})
    assert only(frame).message == "age = (seen − born) / 365.25, to rounding, on all 900 rows"


def test_the_day_of_one_month_is_no_line_through_the_date(rng):
    dates = pd.Timestamp("2004-03-01") + pd.to_timedelta(rng.integers(31, size=500), "D")
    assert equations(pd.DataFrame({"date": dates, "z": dates.day})) == ["z = day(date) on all 500 rows"]


def test_a_rate_is_derived_from_a_count_that_was_rounded_to_fives(rng):
    frame = pd.DataFrame({"adults": 5 * rng.integers(300, 9_000, 150)})
    frame["votes"] = (frame.adults * rng.uniform(0.2, 0.45, 150)).round()
    assert equations(frame.assign(z=(frame.votes / frame.adults).round(4)))[0].startswith("z = votes / adults")


def test_a_name_shows_the_rate_where_every_column_was_rounded(rng):
    tries = rng.lognormal(1.6, 0.6, 1_000)
    percent = rng.normal(44, 6, 1_000)
    frame = pd.DataFrame({"tries": tries, "hits": tries * percent / 100, "hit_pct": percent}).round(2)
    assert equations(frame)[0].startswith("hit_pct = 100 × hits / tries")


def test_a_count_of_yes_answers_is_linear(rng):
    answers = pd.DataFrame(rng.choice(["Yes", "No"], (300, 4)), columns=list("pqrs"))
    finding = only(answers.assign(z=answers.eq("Yes").sum(axis=1)), skip=["duplicate-rows"])
    assert (finding.rule, finding.columns[0]) == ("exact-collinearity", "z")


def test_a_fitted_line_with_many_near_misses_is_not_to_rounding(rng):
    longitude = rng.uniform(-86, -80, 2_000)
    grid = (10 * longitude + 843 + rng.normal(0, 0.17, 2_000)).round()
    assert not equations(pd.DataFrame({"longitude": longitude, "grid": grid}))


def test_sparse_columns_that_are_often_equal_are_no_minimum(rng):
    shared = np.where(np.arange(3_000) < 200, rng.uniform(0.1, 5, 3_000).round(2), 0)
    frame = pd.DataFrame({name: shared + (rng.random(3_000) < 0.1) * rng.uniform(1, 3, 3_000) for name in "ab"})
    frame["z"] = frame.min(axis=1).where(frame.index % 7 > 0, 2 * frame.min(axis=1))
    assert not any("min(" in message for message in equations(frame))


def test_a_source_that_is_at_its_usual_value_wherever_the_formula_holds_is_not_in_it(rng):
    frame = pd.DataFrame({"a": rng.integers(10, 60, 2_000), "b": rng.integers(10, 60, 2_000)})
    frame["periods"] = np.where(rng.random(2_000) < 0.05, rng.integers(5, 8, 2_000), 4)
    frame["z"] = frame.a + frame.b + (frame.periods > 4) * rng.integers(-9, -3, 2_000)
    pool = Pool(open_table(frame, shown="t"), list(frame))
    a, b, periods = map(pool.term, ["a", "b", "periods"])
    assert score(fit_equation(pool, "z", [(a + b) / periods]), pool, 4) is None
    assert score(fit_equation(pool, "z", [a, b]), pool, 4).is_strong


def test_a_curve_with_decimals_may_be_off_by_a_step_on_some_rows(rng):
    density = rng.normal(1.055, 0.019, 300).round(4)
    slips = (np.arange(300) < 15) * np.resize([0.2, -0.2], 300)
    frame = pd.DataFrame({"density": density, "z": (457 / density - 414.2 + slips).round(1)})
    assert "to rounding, on 285 of 300 rows" in equations(frame)[0]


def births(rng, rows=300):
    return pd.DataFrame({"born": pd.Timestamp("1955-01-01") + pd.to_timedelta(rng.integers(0, 14_000, rows), "D")})


def test_an_age_may_be_counted_from_the_year_of_birth(rng):
    frame = births(rng).assign(age=lambda rows: 2020 - rows.born.dt.year)
    assert only(frame).message == "age = 2020 − year(born) on all 300 rows"


def test_an_age_on_a_fixed_day_is_a_line_through_the_date_of_birth(rng):
    frame = births(rng).assign(age=lambda rows: (pd.Timestamp("2020-12-05") - rows.born).dt.days // 365.25)
    finding = only(frame)
    assert finding.message.startswith("age = 50.") and finding.message.endswith("to rounding, on all 300 rows")


def test_a_result_follows_from_the_sign_of_a_difference(rng):
    frame = pd.DataFrame({"lead": rng.normal(0, 15, 400).round()})
    frame["result"] = np.sign(frame.lead).map({-1: "lost", 0: "draw", 1: "won"})
    assert only(frame).message == "result follows from the sign of lead on all 400 rows"


def test_a_share_near_a_half_is_no_power_law_beside_near_duplicates_of_its_parts(rng):
    minutes = rng.gamma(2, 300, 900) + 100
    won, lost = rng.poisson(minutes * rng.lognormal(0, 0.08, (2, 900)))
    frame = pd.DataFrame({"won": won, "lost": lost, "z": (100 * won / (won + lost)).round(1)})
    frame = frame.assign(won_clean=rng.binomial(won, 0.75), lost_clean=rng.binomial(lost, 0.75))
    assert "z = 100 × won / (lost + won), to rounding, on all 900 rows" in equations(frame)


@pytest.mark.parametrize(("to_whole", "direction"), [(np.floor, "down"), (np.ceil, "up")])
def test_a_half_that_stands_for_the_way_of_rounding_is_not_printed(rng, to_whole, direction):
    stock = rng.uniform(1, 1_000, 2_000).round(2)
    sold = np.floor(stock * rng.uniform(0, 1, 2_000))
    finding = only(pd.DataFrame({"stock": stock, "sold": sold, "left": to_whole(stock - sold)}))
    assert finding.message == f"left = stock − sold (rounded {direction}), to rounding, on all 2,000 rows"


def test_a_flag_shows_its_values_whatever_it_is_called(rng):
    status = rng.choice(["married", "single", "widowed"], 300)
    finding = only(pd.DataFrame({"status": status, "MarriedID": 1 * (status == "married")}))
    assert finding.message.startswith('MarriedID is 1 exactly when status is "married"')


@pytest.mark.parametrize("decimals", range(1, 11))
@pytest.mark.parametrize("compute", [np.add, np.multiply])
def test_the_only_rounded_column_is_the_result_however_fine_its_digits(rng, compute, decimals):
    frame = pd.DataFrame({"a": rng.normal(50, 10, 800), "b": rng.normal(20, 5, 800)})
    frame["z"] = compute(frame.a, frame.b).round(decimals)
    assert only(frame).message.startswith("z = a")
