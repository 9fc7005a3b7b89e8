"""The split trains on the future.

`time` declares that the model will be used on later rows. Any split that is not by time, one by group included, lets
it learn from rows that come after those it is scored on. Trends and passing conditions that it could not have known
then raise the score. Folds whose score is not the reported one get a warning.

`TimeSeriesSplit` goes by position, not by date. For a live estimator the rule therefore also checks that the rows are
in order. With `test_data`, it counts the test rows that come before the table's last row.

In code that declares nothing, it warns where a lag of the target is a feature and the split shuffles the rows.

## Fails

```toml
data = "data.csv"
target = "y"
time = "date"

[validation]
method = "kfold"
```

```python script
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

days = pd.read_csv("data.csv")
days["yesterday"] = days["y"].shift(1)
train, test = train_test_split(days.dropna())
print(Ridge().fit(train[["yesterday"]], train["y"]).score(test[["yesterday"]], test["y"]))
```

## Passes

```toml
data = "data.csv"
target = "y"
time = "date"

[validation]
method = "time"
```

```python script
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

days = pd.read_csv("data.csv")
days["yesterday"] = days["y"].shift(1)
train, test = train_test_split(days.dropna(), shuffle=False)
print(Ridge().fit(train[["yesterday"]], train["y"]).score(test[["yesterday"]], test["y"]))
```

## Fix

Sort the rows by time and score each block with a model trained on the blocks before it, as `TimeSeriesSplit` does.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.plan.workflow import Evaluation

from ._shared.procedure_findings import named, places
from ._shared.split_findings import across_files, in_test_file, judge_code_splits, judge_splits


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    column, live = audit.roles.time, audit.procedure and audit.procedure.live
    if column is None:
        yield from judge_code_splits(audit, _has_lags, _lags_shuffled, "no time column is declared")
        return
    unsorted = bool(live) and _has_order(audit, column) and _out_of_order(audit, column)

    def word(evaluation: Evaluation) -> Observation:
        message = f"{evaluation.name} trains on rows with a later {column} than those that it scores"
        fix = f"Sort the rows by {column} and split with TimeSeriesSplit."
        if evaluation.split == "time":
            message += ", because the rows are not in that order"
        elif evaluation.basis == "declared" and not live:
            fix = 'Train on earlier rows and score on later ones: method = "time".'
        return Observation(message=message, fix=fix, columns=(column,), evidence={"split": evaluation.split})

    times = across_files(audit, column) if _has_order(audit, column) else None
    yield from judge_splits(audit, "time", lambda each: each.split != "time" or unsorted, word, times is not None)
    if times and (early := int((times[1] < audit.data.table.columns[column].high).sum())):
        have = f"have an earlier {column} than the last row of {audit.data.table.path}"
        yield in_test_file(audit, column, early, have, f"Part the two tables at one {column}.")


def _has_lags(evaluation: Evaluation) -> bool:
    return any(feature.reads == "earlier" for feature in evaluation.target_features)


def _lags_shuffled(evaluation: Evaluation) -> Observation | None:
    lag = next(feature for feature in evaluation.target_features if feature.reads == "earlier")
    if not evaluation.shuffled:
        return None
    return Observation(
        message=f"{lag.column or 'a feature'} holds earlier targets, so the rows are a time series; "
        f"{named(evaluation)} scores a shuffled split of them, which trains on the future",
        fix="Split at a date: train on earlier dates and score later ones. "
        "TimeSeriesSplit and shuffle=False do that only if the rows are sorted by date alone.",
        basis=evaluation.basis,
        key=lag.key,
        locations=places((lag.location, "lagged here"), (evaluation.location, "scored here")),
        evidence={"split": evaluation.split, "step": lag.operation},
        at_most="warning",
    )


def _has_order(audit: Audit, column: str) -> bool:
    # Labels such as "Jan" or "Q1" have codes in the order of the alphabet, not of time.
    return audit.measurements is not None and audit.data.table.columns[column].kind in ("date", "numeric")


def _out_of_order(audit: Audit, column: str) -> bool:
    times = audit.data.table.column(column)
    return bool((times[1:] < times[:-1]).any())


RULE = Rule(
    name="split-ignores-time",
    check=check,
    severity=ByPurpose("error"),
    why=ByPurpose("The score shows how well the model fills in the past. In use it must reach into the future."),
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
)
