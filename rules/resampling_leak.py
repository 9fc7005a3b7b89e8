"""Rows were resampled before the split.

Oversampling before the split puts a row among the training rows and its copy, or a blend of it, among the held-out
ones. A flexible model then scores well from memory. Undersamplers that clean the classes, such as Tomek links, remove
the rows that are hard to classify, so the held-out rows are easier than new ones.

Random undersampling leaks nothing, but it changes the mix of classes in the held-out rows. In code it gets a note if
the score depends on that mix, as accuracy, precision and F1 do. ROC AUC and recall do not. Resampling only the training
rows is fine.

## Fails

```toml
data = "data.csv"
target = "y"

[[steps]]
method = "oversample"
fit_on = "all"

[validation]
method = "stratified"
```

```python script
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

table = pd.read_csv("data.csv")
X, y = SMOTE().fit_resample(table.drop(columns="y"), table["y"])
print(cross_val_score(RandomForestClassifier(), X, y))
```

## Passes

```toml
data = "data.csv"
target = "y"

[[steps]]
method = "oversample"
fit_on = "train"

[validation]
method = "stratified"
```

```python script
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

table = pd.read_csv("data.csv")
X, y = table.drop(columns="y"), table["y"]
print(cross_val_score(make_pipeline(SMOTE(), RandomForestClassifier()), X, y))
```

## Fix

Resample inside imbalanced-learn's `Pipeline`, which does so only while fitting. Class weights often serve as well,
and add no rows.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings

from ._shared.leaking_fits import judge_leaks
from ._shared.procedure_findings import Fault, named


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    return judge_leaks(audit, "resampling", _message, _fix_in_code)


def _message(fault: Fault) -> str:
    fit, score = fault.fits[0], named(fault.evaluation)
    if fit.undersamples:
        return (
            f"{fit.name} changed the mix of classes in {fit.rows}; "
            f"the result of {score} holds for that mix, and not for the real one"
        )
    return f"{fit.name} resampled {fit.rows}; {score} then scores those rows"


def _fix_in_code(fault: Fault) -> str:
    if fault.evaluation.kind == "cv":
        return "Put it in an imblearn.pipeline.Pipeline and cross-validate that."
    return "Split first, and resample the training rows only."


RULE = Rule(
    name="resampling-leak",
    check=check,
    severity=ByPurpose("error"),
    why=ByPurpose("The held-out rows no longer stand for new rows: they hold copies of training rows, or another mix."),
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
)
