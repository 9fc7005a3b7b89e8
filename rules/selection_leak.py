"""Feature selection or target encoding used the validation or test rows.

Selectors, target encoders and weight-of-evidence encoders learn from the target. One that has seen the validation or
test rows has picked whatever happens to fit them. With many columns and few rows, pure noise can then score well.

Only the reported score counts: choosing on all non-test rows is fine when the result is the test score. So is a step
that was fitted on other data, and a final refit after scoring. In code, an unknown class or function gets a warning if
it is given the target and returns features.

## Fails

```toml
data = "data.csv"
target = "y"

[[steps]]
method = "correlation"
k = 5
fit_on = "all"

[validation]
method = "kfold"
```

```python script
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

table = pd.read_csv("data.csv")
X, y = table.drop(columns="y"), table["y"]
best = SelectKBest(k=5).fit_transform(X, y)
print(cross_val_score(LogisticRegression(), best, y))
```

## Passes

```toml
data = "data.csv"
target = "y"

[[steps]]
method = "correlation"
k = 5
fit_on = "train"

[validation]
method = "kfold"
```

```python script
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

table = pd.read_csv("data.csv")
X, y = table.drop(columns="y"), table["y"]
print(cross_val_score(make_pipeline(SelectKBest(k=5), LogisticRegression()), X, y))
```

## Fix

Put the step and the model in one pipeline, and cross-validate the pipeline. `colsel-lint suggest PLAN` prints that
code, and `--measure` shows how much of the score the leak accounts for.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings

from ._shared.leaking_fits import judge_leaks
from ._shared.procedure_findings import Fault, named


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    return judge_leaks(audit, "selection", _message)


def _message(fault: Fault) -> str:
    fit = fault.fits[0]
    return f"{fit.name} saw the targets of {fit.rows}; {named(fault.evaluation)} then scores those rows"


RULE = Rule(
    name="selection-leak",
    check=check,
    severity=ByPurpose("error"),
    why=ByPurpose(
        "The held-out rows helped to shape the model that is scored on them, so the score promises more than new "
        "rows will give."
    ),
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
)
