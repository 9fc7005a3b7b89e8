"""An unsupervised step, such as scaling, used the validation or test rows.

Imputers, scalers, principal components and variance filters learn from the features alone. Fitted on held-out rows,
they give the model information that it will not have in use. The effect on the score is often small, so this is a
warning. It grows with few rows, outliers, or drift over time.

Steps that learn nothing from other rows, such as a logarithm or a one-hot encoding, are left alone.

## Fails

```toml
data = "data.csv"
target = "y"

[[steps]]
method = "standardize"
fit_on = "all"

[validation]
method = "kfold"
```

```python script
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

table = pd.read_csv("data.csv")
X = StandardScaler().fit_transform(table.drop(columns="y"))
X_train, X_test, y_train, y_test = train_test_split(X, table["y"])
print(Ridge().fit(X_train, y_train).score(X_test, y_test))
```

## Passes

```toml
data = "data.csv"
target = "y"

[[steps]]
method = "standardize"
fit_on = "train"

[validation]
method = "kfold"
```

```python script
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

table = pd.read_csv("data.csv")
X_train, X_test, y_train, y_test = train_test_split(table.drop(columns="y"), table["y"])
scaler = StandardScaler().fit(X_train)
model = Ridge().fit(scaler.transform(X_train), y_train)
print(model.score(scaler.transform(X_test), y_test))
```

## Fix

Split first. Fit the step on the training rows and only transform the others, which a pipeline does for you.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings

from ._shared.leaking_fits import judge_leaks
from ._shared.procedure_findings import Fault, named


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    return judge_leaks(audit, "preprocessing", _message)


def _message(fault: Fault) -> str:
    fit = fault.fits[0]
    return f"{fit.name} was fitted on {fit.rows}; {named(fault.evaluation)} then scores those rows"


RULE = Rule(
    name="preprocessing-leak",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose(
        "The model is scored with statistics of the very rows that it is tested on, which it will not have in use."
    ),
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
)
