"""Rows were resampled before the split.

Oversampling first puts a row among the training rows and its copy, or a blend of it, among the held-out ones. A
flexible model then scores well by remembering. The held-out rows also no longer have the mix of classes that the
model will meet.

Undersamplers that clean the classes, such as Tomek links, count too: they remove the rows that are hard to classify,
so the held-out rows are easier than new ones. Random undersampling is fine, and so is resampling each training part on
its own.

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


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    return judge_leaks(audit, "resampling", lambda fit: f"{fit.name} resampled {fit.rows}")


RULE = Rule(
    name="resampling-leak",
    check=check,
    severity=ByPurpose("error"),
    why=ByPurpose("Copies of a row land on both sides of the split, so the score measures memory and not prediction."),
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
)
