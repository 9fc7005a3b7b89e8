"""Random undersampling before the split leaks nothing, but it changes the scores that depend on the mix of classes."""

import pytest

import colsel_lint

LOAD = 'import numpy as np, pandas as pd\ndf = pd.read_csv("fraud.csv")\n'
SPLIT = 'a, b, c, d = train_test_split(df.drop(columns="y"), df["y"])\n'
PREDICT = "predicted = Ridge().fit(a, c).predict(b)\n"


def findings(tmp_path, code):
    (tmp_path / "train.py").write_text(LOAD + code)
    return [(finding.rule, finding.severity) for finding in colsel_lint.check(tmp_path / "train.py").findings]


@pytest.mark.parametrize(
    "undersample",
    [
        'df, _ = RandomUnderSampler().fit_resample(df, df["y"])',
        "df = pd.concat([df[df.y == 0].sample(500), df[df.y == 1]])",
        'df = df.groupby("y").sample(n=500)',
        "df = df.loc[np.append(np.random.choice(df[df.y == 0].index, 500, replace=False), df[df.y == 1].index)]",
    ],
)
def test_a_note_only_where_the_metric_depends_on_the_mix(tmp_path, undersample):
    code = f"{undersample}\n{SPLIT}{PREDICT}"
    assert findings(tmp_path, code + "print(precision_score(d, predicted))") == [("resampling-leak", "note")]
    assert findings(tmp_path, code + "print(roc_auc_score(d, predicted), recall_score(d, predicted))") == []


@pytest.mark.parametrize(("scoring", "count"), [('"f1"', 1), ('"roc_auc"', 0), ('["recall", "precision"]', 1)])
def test_the_scoring_of_a_cross_validation_decides(tmp_path, scoring, count):
    code = f"X, y = RandomUnderSampler().fit_resample(df, df.y)\ncross_validate(Ridge(), X, y, scoring={scoring})"
    assert len(findings(tmp_path, code)) == count


@pytest.mark.parametrize(
    "code",
    [
        f"{SPLIT}a, c = RandomUnderSampler().fit_resample(a, c)\n",
        f"df = df.sample(5000)\n{SPLIT}",
        f'df = df[df.country == "DE"].sample(5000)\n{SPLIT}',
        f'df = df.groupby("y").sample(frac=0.1)\n{SPLIT}',
    ],
)
def test_the_mix_of_the_scored_rows_is_kept(tmp_path, code):
    assert findings(tmp_path, f"{code}{PREDICT}print(f1_score(d, predicted))") == []


def test_with_oversampling_it_is_one_finding(tmp_path):
    code = "df, _ = RandomUnderSampler().fit_resample(*SMOTE().fit_resample(df, df.y))\n"
    assert findings(tmp_path, f"{code}{SPLIT}{PREDICT}print(f1_score(d, predicted))") == [("resampling-leak", "error")]
