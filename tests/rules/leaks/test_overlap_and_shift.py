"""Test and serving rows against the training rows."""

import numpy as np
import pandas as pd
import pytest

import colsel_lint

TEST_PLAN = '[validation]\nmethod = "none"\ntest_data = "other.csv"\n[reporting]\nscore = "test"\n'


@pytest.fixture
def compare(tmp_path):
    def findings(rule, training, other=None, plan=TEST_PLAN, **options):
        training.to_csv(tmp_path / "data.csv", index=False)
        if other is not None:
            other.to_csv(tmp_path / "other.csv", index=False)
        (tmp_path / "colsel.toml").write_text(f'data = "data.csv"\ntarget = "y"\n{plan}')
        result = colsel_lint.check(tmp_path / "colsel.toml", only=[rule], **options)
        assert not result.problems
        return list(result.findings)

    return findings


@pytest.fixture
def rows(plain, rng):
    return plain.assign(y=rng.integers(0, 2, len(plain)))


def test_copies_with_new_identifiers_and_in_single_precision(rows, compare):
    test = rows[940:].astype({"a": "float32"}).assign(order_id=range(5_000, 5_260))
    (finding,) = compare("train-test-overlap", rows[:1_000].assign(order_id=range(1_000)), test)
    assert (finding.severity, finding.evidence["rows"]) == ("error", 60)
    assert compare("train-test-overlap", rows[:1_000], rows[1_000:]) == []


def test_rows_that_were_repeated_before_the_split(rows, compare):
    repeated = rows.sample(2_000, replace=True, random_state=0)
    (finding,) = compare("train-test-overlap", repeated[:1_600], repeated[1_600:])
    assert finding.evidence["rows"] == repeated.index[1_600:].isin(repeated.index[:1_600]).sum()
    (finding,) = compare("train-test-overlap", repeated, plan='[validation]\nmethod = "kfold"')
    assert (finding.severity, finding.evidence["rows"]) == ("error", repeated.duplicated().sum())


@pytest.mark.parametrize("levels", [2, 4, 8])
def test_rows_of_few_categories_are_equal_by_chance(rng, compare, levels):
    frame = pd.DataFrame(rng.integers(0, levels, (2_000, 5)), columns=[*"abcd", "y"])
    assert compare("train-test-overlap", frame[:1_500], frame[1_500:]) == []


def test_units_on_both_sides(rows, rng, compare):
    unit = rng.integers(0, 200, len(rows))
    frame = rows.assign(code=[f"u{one}" for one in unit], y=rng.integers(0, 2, 200)[unit])
    (finding,) = compare("train-test-overlap", frame[:900], frame[900:])
    assert (finding.severity, finding.columns) == ("warning", ("code",))
    assert compare("target-leak", frame[:900], frame[900:]) == []  # the same cause
    assert compare("train-test-overlap", frame[unit < 150], frame[unit >= 150]) == []
    later = frame.assign(day=pd.date_range("2020-01-01", periods=len(frame)))
    assert compare("train-test-overlap", later[:900], later[900:]) == []
    unrelated = frame.assign(y=rows.y)
    assert compare("train-test-overlap", unrelated[:900], unrelated[900:]) == []


def test_a_mean_over_both_tables_is_an_error_and_over_the_training_rows_a_note(rows, rng, compare):
    frame = rows.assign(zip=rng.integers(0, 150, len(rows)))
    both = frame.assign(f=frame.groupby("zip").y.transform("mean").round(4))
    assert [one.severity for one in compare("target-leak", both[:900], both[900:])] == ["error"]
    training = frame.assign(f=frame.zip.map(frame[:900].groupby("zip").y.mean()).round(4))
    assert [one.severity for one in compare("target-leak", training[:900], training[900:])] == ["note"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("a * 1000", "1,000 times as large"),
        ("a / 2.54", "1/2.54 as large"),
        ("a * 1.8 + 32", "°F in place of °C"),
        ("a.where(b > 5)", "it is missing on"),
        ("a + 4", "its median is"),
    ],
)
def test_a_shift_and_its_cause(rows, compare, change, words):
    serving = rows[800:].assign(a=rows.eval(change).round(3))
    (finding,) = compare("serving-shift", rows[:800], serving, 'serving_data = "other.csv"')
    assert (finding.severity, finding.columns) == ("warning", ("a",))
    assert words in finding.message


def test_the_index_is_the_usual_one(rows, compare):
    training, serving = rows[:800], rows[800:].assign(signed=rows.signed + 1.5)
    bins = [-np.inf, *training.signed.quantile(np.arange(1, 10) / 10), np.inf]
    expected, seen = (pd.cut(one.signed, bins).value_counts(normalize=True, sort=False) for one in (training, serving))
    (finding,) = compare("serving-shift", training, serving)
    assert finding.evidence["psi"] == pytest.approx(((seen - expected) * np.log(seen / expected)).sum(), rel=0.05)


def test_new_spellings_of_a_category(rows, compare):
    (finding,) = compare("serving-shift", rows[:800], rows[800:].assign(kind=rows.kind + "x"))
    assert "100% of the rows have a level" in finding.message


def test_many_shifts_are_one_finding(rows, compare):
    moved = rows[800:].assign(**{name: rows[name] + 3.3 for name in ("a", "b", "c", "signed")})
    (finding,) = compare("serving-shift", rows[:800], moved)
    assert len(finding.columns) == 4


def test_few_rows_or_few_groups_differ_by_chance(rows, rng, compare):
    assert compare("serving-shift", rows[:1_000], rows[1_000:1_020]) == []
    patient = np.arange(len(rows)) // 30
    frame = rows.assign(patient=patient, height=rng.normal(170, 9, 40).round(1)[patient])
    assert compare("serving-shift", frame[:900], frame[900:], f'group = "patient"\n{TEST_PLAN}') == []


def test_a_sample_of_the_test_rows_is_compared_with_all_training_rows(rows, compare):
    (finding,) = compare("train-test-overlap", rows[:1_100], rows[1_000:], max_rows=200)
    assert finding.evidence["rows"] == 100
