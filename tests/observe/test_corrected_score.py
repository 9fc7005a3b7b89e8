"""The declared score is the program's, and the corrected one is what scikit-learn gives on the same folds."""

import pandas as pd
import pytest
from observe.observed_programs import audit
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from colsel_lint.observe.recording import recording_limits

PICKED = "X, y = noise()\npicked = SelectKBest(k=10).fit_transform(X, y)\n"


@pytest.fixture
def noise(tables):
    frame = pd.read_csv(tables / "noise.csv")
    return frame.drop(columns="y"), frame["y"]


def leak(tables, body):
    result, _ = audit(tables, body, measure=True)
    (finding,) = [one for one in result.findings if one.rule == "selection-leak"]
    return finding


def test_cross_validation_is_repeated_on_the_folds_that_were_drawn(tables, noise, capsys):
    folds = "StratifiedKFold(4, shuffle=True)"
    found = leak(
        tables, f"{PICKED}np.random.seed(5)\nprint(cross_val_score(LogisticRegression(), picked, y, cv={folds}).mean())"
    )
    pipeline = make_pipeline(SelectKBest(k=10), LogisticRegression())
    expected = cross_val_score(pipeline, *noise, cv=StratifiedKFold(4, shuffle=True, random_state=5)).mean()
    assert found.evidence["declared_score"] == pytest.approx(float(capsys.readouterr().out))
    assert found.evidence["honest_score"] == pytest.approx(expected)


def test_a_test_score_keeps_its_metric_and_the_steps_after_the_leak(tables, noise, capsys):
    found = leak(
        tables,
        f"{PICKED}a, b, ya, yb = train_test_split(picked, y, random_state=2)\n"
        "model = make_pipeline(StandardScaler(), LogisticRegression(fit_intercept=False)).fit(a, ya)\n"
        "print(log_loss(yb, model.predict_proba(b)))",
    )
    a, b, ya, yb = train_test_split(*noise, random_state=2)
    model = make_pipeline(SelectKBest(k=10), StandardScaler(), LogisticRegression(fit_intercept=False)).fit(a, ya)
    assert found.evidence["metric"] == "neg_log_loss"
    assert found.evidence["declared_score"] == pytest.approx(-float(capsys.readouterr().out))
    assert found.evidence["honest_score"] == pytest.approx(-log_loss(yb, model.predict_proba(b)))


LOOP = f"""{PICKED}scores = []
for train, test in StratifiedKFold(5).split(picked, y):
    scores.append(LogisticRegression().fit(picked[train], y[train]).score(picked[test], y[test]))
print(np.mean(scores))
"""


def test_a_loop_is_one_score(tables, noise, capsys):
    found = leak(tables, LOOP)
    expected = cross_val_score(make_pipeline(SelectKBest(k=10), LogisticRegression()), *noise).mean()
    assert found.evidence["declared_score"] == pytest.approx(float(capsys.readouterr().out))
    assert found.evidence["honest_score"] == pytest.approx(expected)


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


def test_a_leak_that_only_the_trace_shows_is_never_left_in_a_corrected_score(tables):
    body = (
        "frame = pd.read_csv('noise.csv')\nX, y = frame.drop(columns='y'), frame['y']\n"
        "best = X.corrwith(y).abs().nlargest(20).index[::2]\n"
        "print(cross_val_score(LogisticRegression(), StandardScaler().fit_transform(X[best]), y).mean())"
    )
    result, _ = audit(tables, body, measure=True)
    leaks = [one for one in result.findings if one.rule.endswith("-leak") and one.severity != "note"]
    assert [(one.basis, one.evidence["honest_score"]) for one in leaks] == [("code", None), ("observed", None)]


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
