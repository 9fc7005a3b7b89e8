"""The declared score is the program's, and the corrected one is what scikit-learn gives on the same folds."""

from contextlib import chdir
from pathlib import Path

import pytest
from observe.observed_programs import audit, sections, source_of

from colsel_lint.observe.recording import recording_limits

PROGRAMS = dict(sections(Path(__file__).with_name("corrected_programs.txt")))
PICKED = "X, y = noise()\npicked = SelectKBest(k=10).fit_transform(X, y)\n"
LOOP = f"""{PICKED}scores = []
for train, test in StratifiedKFold(5).split(picked, y):
    scores.append(LogisticRegression().fit(picked[train], y[train]).score(picked[test], y[test]))
print(np.mean(scores))
"""


def leak(tables, body):
    result, _ = audit(tables, body, measure=True)
    (finding,) = [one for one in result.findings if one.rule == "selection-leak"]
    return finding


@pytest.mark.parametrize("title", PROGRAMS)
def test_the_corrected_score_is_that_of_the_program_without_its_leak(title, tables, capsys):
    program, _, reference = PROGRAMS[title].partition("---\n")
    result, _ = audit(tables, program, measure=True)
    printed = float(capsys.readouterr().out)
    variables = {"expected": None}
    if reference:
        with chdir(tables):
            exec(source_of(program + reference), variables)

    measured = [finding for finding in result.findings if "declared_score" in finding.evidence]
    assert measured, result
    for finding in measured:
        assert finding.evidence["declared_score"] == pytest.approx(printed)
        assert finding.evidence["honest_score"] == pytest.approx(variables["expected"]), finding.measured


def test_the_rounds_that_are_not_followed_still_count_in_the_declared_score(tables, capsys, monkeypatch):
    monkeypatch.setattr(recording_limits, "MAX_SNAPSHOTS_PER_SITE", 3)
    found = leak(tables, LOOP)
    assert found.evidence["declared_score"] == pytest.approx(float(capsys.readouterr().out))
    assert "first 3 of 5 folds" in found.measured


@pytest.mark.parametrize(
    "own_code",
    [
        "class Own(SelectKBest):\n    def fit(self, X, y):\n        print('ran')\n        return super().fit(X, y)\n"
        "print(cross_val_score(LogisticRegression(), Own(k=5).fit(*noise()).transform(noise()[0]), noise()[1]).mean())",
        "def strength(X, y):\n    print('ran')\n    return f_classif(X, y)\nX, y = noise()\n"
        "print(cross_val_score(LogisticRegression(), SelectKBest(strength, k=5).fit_transform(X, y), y).mean())",
        f"{PICKED}def hits(a, b):\n    print('ran')\n    return (a == b).mean()\n"
        "folds = [(np.arange(70), np.arange(70, 100))]\n"
        "print(cross_val_score(LogisticRegression(), picked, y, cv=folds, scoring=make_scorer(hits)).mean())",
    ],
    ids=["class", "score function", "scorer"],
)
def test_the_programs_own_code_is_not_run_again(own_code, tables, capsys):
    found = leak(tables, own_code)
    *runs, score = capsys.readouterr().out.split()
    assert runs == ["ran"]
    assert found.evidence["declared_score"] == pytest.approx(float(score))
    assert found.evidence["honest_score"] is None
    assert "no corrected score, since" in found.measured


def test_oversampling_of_noise_is_corrected_to_chance(tables):
    result, _ = audit(
        tables,
        "X, y = rare()\nrows = [*y.index, *y.index[y == 1].repeat(8)]\n"
        "a, b, ya, yb = train_test_split(X.loc[rows].values, y[rows].values, random_state=0)\n"
        "print(roc_auc_score(yb, RandomForestClassifier(10, random_state=0).fit(a, ya).predict_proba(b)[:, 1]))",
        measure=True,
    )
    (found,) = [one for one in result.findings if one.severity != "note"]
    low, high = found.evidence["honest_interval"]
    assert low < 0.5 < high < 0.97 < found.evidence["declared_score"]


def test_a_split_that_ignores_the_given_time_is_corrected_by_it(tables):
    body = (
        "frame = pd.read_csv('sales.csv').assign(day=range(490))\n"
        "X, y = frame[['day', 'promotion']], frame.sold.sub(118).cumsum()\n"
        "print(cross_val_score(DecisionTreeRegressor(), X, y, cv=KFold(shuffle=True, random_state=0)).mean())"
    )
    result, _ = audit(tables, body, measure=True, time="day")
    (found,) = [one for one in result.findings if one.rule == "split-ignores-time"]
    assert found.evidence["honest_score"] < 0.5 < 0.8 < found.evidence["declared_score"]


def test_a_split_that_ignores_the_given_groups_is_corrected_to_chance(tables):
    body = (
        "frame = pd.read_csv('visits.csv')\n"
        "print(cross_val_score(SVC(), frame[SOUNDS], frame.ill, cv=KFold(shuffle=True, random_state=0)).mean())"
    )
    result, _ = audit(tables, body, measure=True, group="patient")
    (found,) = [one for one in result.findings if one.rule == "split-ignores-groups"]
    low, high = found.evidence["honest_interval"]
    assert low < 0.5 < high < found.evidence["declared_score"]
