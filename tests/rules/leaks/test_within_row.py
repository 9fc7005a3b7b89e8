"""Features that give the target away within its own row, and the advice on them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.metrics import roc_auc_score

import colsel_lint


@pytest.mark.parametrize("formula", ["2 * a + 1", "a + b - c", "a * b", "log(a)", "a > 5"])
def test_a_target_computed_from_features_is_an_error(plain, leaks, formula):
    (finding,) = leaks(plain.assign(y=plain.eval(formula)))
    assert finding.severity == "error"


def test_a_feature_computed_from_the_target(plain, leaks):
    frame = plain.rename(columns={"a": "y"})
    (ratio,) = leaks(frame.assign(each=frame.y / np.hypot(frame.y, frame.b)))
    assert set(ratio.columns) == {"y", "each", "b"}
    (band,) = leaks(frame.assign(band=(frame.y // 3).map("v{}".format)))
    assert set(band.columns) == {"y", "band"}


@pytest.mark.parametrize(
    ("rule", "words"), [("any", "y is 1 exactly when any of"), ("all", "y is 0 exactly when any of")]
)
def test_any_or_all_of_some_flags(plain, rng, leaks, rule, words):
    flags = pd.DataFrame(rng.random((1_200, 9)) < (0.06 if rule == "any" else 0.9)).add_prefix("flag").astype(int)
    (finding,) = leaks(plain.join(flags).assign(y=flags.iloc[:, :5].agg(rule, axis=1).astype(int)))
    assert finding.message.startswith(words)
    assert (finding.severity, finding.columns) == ("error", ("y", *flags.columns[:5]))


def test_a_comparison_of_two_prices_that_say_nothing_alone(plain, rng, leaks):
    frame = plain.assign(open=100 * plain.a, close=(100 * plain.a + rng.normal(size=1_200)).round(2))
    (finding,) = leaks(frame.assign(y=np.where(frame.close > frame.open, "up", "down")))
    assert finding.severity == "error"
    assert set(finding.columns) == {"y", "open", "close"}


def test_a_comparison_with_three_outcomes(plain, rng, leaks):
    frame = plain.assign(home=rng.poisson(1.5, 1_200), away=rng.poisson(1.1, 1_200))
    (finding,) = leaks(frame.assign(y=np.sign(frame.home - frame.away).map({1: "H", 0: "D", -1: "A"})))
    assert '"H" exactly when away < home' in finding.message


@pytest.mark.parametrize(("elsewhere", "severity"), [("0", "error"), ("b * 30", "error"), ("y * b / 10", "warning")])
def test_a_copy_on_many_rows(plain, rng, leaks, elsewhere, severity):
    frame = plain.assign(y=rng.lognormal(5, 1, 1_200).round(2))
    is_copied = rng.random(1_200) < 0.6
    (finding,) = leaks(frame.assign(z=frame.y.where(is_copied, frame.eval(elsewhere))))
    assert (finding.severity, finding.message) == (severity, f"z equals y on {is_copied.sum()} of 1,200 rows")


@pytest.mark.parametrize("blank", [np.nan, 0.0, -1.0])
def test_a_column_that_is_filled_in_for_a_rare_class(rng, leaks, blank):
    y = np.arange(30_000) % 1_000 == 0
    frame = pd.DataFrame(
        {"x": rng.normal(size=30_000), "refund": np.where(y, rng.uniform(1, 9, 30_000), blank), "y": y}
    )
    (finding,) = leaks(frame)
    assert set(finding.columns) == {"refund", "y"}


def test_a_note_that_is_written_for_one_class(plain, rng, leaks):
    y = pd.Series(rng.random(1_200) < 0.2)
    (finding,) = leaks(plain.assign(y=y, note=[f"ticket {row}" if one else None for row, one in y.items()]))
    assert f"on all {y.sum()} rows where note is filled in" in finding.message


def test_one_class_among_several_is_given_away(plain, rng, leaks):
    y = rng.choice(["paid", "late", "lost"], 1_200)
    desk = np.where(y == "lost", rng.choice(["legal", "agency", "court"], 1_200), rng.choice(list("nsw"), 1_200))
    (finding,) = leaks(plain.assign(y=y, desk=desk))
    assert 'desk alone gives whether y is "lost" on 1,200 of 1,200' in finding.message


def test_a_code_that_nearly_fixes_the_class(plain, rng, leaks):
    code = rng.integers(0, 25, 1_200)
    y = np.where(rng.random(1_200) < 0.05, rng.integers(0, 4, 1_200), code % 4)
    (finding,) = leaks(plain.assign(y=[f"class {one}" for one in y], code=[f"k{one}" for one in code]))
    assert (finding.severity, set(finding.columns)) == ("warning", {"code", "y"})


def test_many_columns_that_are_zero_together_are_one_finding(rng, leaks):
    frame = pd.DataFrame(rng.uniform(1, 50, (600, 9)).round(1), columns=[*"abcdefgh", "y"])
    (finding,) = leaks(frame.mul(rng.random(600) < 0.7, axis=0))
    assert len(finding.columns) == 9


def test_strength_alone_is_a_warning_with_the_right_auc(plain, rng, leaks):
    frame = plain.assign(y=plain.signed + rng.normal(0, 0.25, 1_200) > 0)
    (finding,) = leaks(frame)
    assert finding.severity == "warning"
    assert finding.evidence["auc"] == pytest.approx(roc_auc_score(frame.y, frame.signed))


@pytest.mark.parametrize("rule", ["(a > 4) & (b < 7) | (c > 9)", "a + 1.7 * b - 0.6 * c + 1.3 * signed > 11"])
def test_features_that_together_predict_perfectly(rng, leaks, rule):
    frame = pd.DataFrame(rng.uniform(1, 10, (3_000, 6)).round(1), columns=[*"abcde", "signed"])
    (finding,) = leaks(frame.assign(y=frame.eval(rule)))
    assert {"a", "b", "c"} <= set(finding.columns)
    assert "e" not in finding.columns


def test_a_note_names_the_column_that_supplies_most_of_the_score(plain, rng, leaks):
    (note,) = leaks(plain.assign(y=2 * plain.a + 0.5 * plain.b + rng.normal(0, 2, 1_200)), least="note")
    assert (note.severity, note.columns) == ("note", ("a", "y"))
    assert note.evidence["held_out_r2"] == pytest.approx(28.7 / 32.7, abs=0.03)  # from the variances of the terms
    assert note.evidence["held_out_r2_without"] == pytest.approx(1.7 / 32.7, abs=0.05)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_easy_classes_are_no_leak(leaks, load):
    assert leaks(load(as_frame=True).frame.rename(columns={"target": "y"}), categorical=["y"]) == []


def test_independent_leaks_show_in_one_run_with_their_advice(plain, rng):
    y = plain.a + plain.b
    frame = plain.assign(y=y, total=y.cumsum(), estimate=y * rng.normal(1, 0.01, 1_200), doubled=2 * y)
    (table,) = colsel_lint.check(frame, target="y").tables
    assert {drop.column for drop in table.drops if drop.rule == "target-leak"} == {"total", "doubled"}
    assert {one.column for one in table.undecided} == {"a", "b", "estimate"}
    assert not {"total", "doubled"} & {name for drop in table.drops for name in drop.kept}


def test_a_leaking_column_that_must_be_kept_needs_a_decision(plain):
    (table,) = colsel_lint.check(plain.assign(y=2 * plain.a), target="y", keep=["a"]).tables
    assert (table.drops, [one.column for one in table.undecided]) == ((), ["a"])


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_missing_values_that_were_filled_in_by_class(plain, rng, leaks, statistic):
    y = pd.Series(rng.random(1_200) < 0.35)
    insulin = pd.Series(rng.gamma(3, 40 + 20 * y)).round().where(rng.random(1_200) < 0.7)
    (finding,) = leaks(plain.assign(y=y, insulin=insulin.fillna(insulin.groupby(y).transform(statistic))))
    assert (finding.severity, finding.evidence["statistic"]) == ("error", statistic)
    assert finding.evidence["rows"] == pytest.approx(insulin.isna().sum(), abs=12)
    assert leaks(plain.assign(y=y, insulin=insulin.fillna(insulin.agg(statistic)))) == []


def test_the_dummies_of_the_target_are_one_finding(plain, rng, leaks):
    y = pd.Series(rng.integers(1, 7, 1_200))
    (finding,) = leaks(plain.assign(y=y).join(pd.get_dummies(y, prefix="is", dtype=int)))
    assert len(finding.columns) == 7


def test_codes_that_occur_once_say_nothing_about_classes_of_equal_size(rng, leaks):
    assert leaks(pd.DataFrame({"amount": rng.choice(9_000, 48, replace=False), "y": rng.permutation(48) < 24})) == []


def test_a_threshold_on_a_skewed_amount_that_is_measured_in_steps(rng, leaks):
    rain = (rng.exponential(2, 3_000) * (rng.random(3_000) < 0.5) * 5).round() / 5
    rain[::500] += 0.1
    (finding,) = leaks(pd.DataFrame({"rain": rain.round(1), "y": rain > 1.05}))
    assert finding.severity == "error"


def test_bands_of_the_target_are_an_error(plain, leaks):
    frame = plain.rename(columns={"a": "y"})
    (finding,) = leaks(frame.assign(band=pd.qcut(frame.y, 4, labels=list("pqrs"))))
    assert (finding.severity, set(finding.columns)) == ("error", {"band", "y"})


def test_a_target_that_is_too_small_to_move_a_cut_has_no_part_in_it(plain, rng, leaks):
    year = rng.integers(1930, 2020, 1_200)
    assert leaks(plain.assign(year=year, era=np.digitize(year, [1966, 1999]), y=rng.normal(12, 0.1, 1_200))) == []
