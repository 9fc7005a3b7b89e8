"""The split trains on the future.

`time` declares that the model will be used on later rows. Any split that is not by time, one by group included, lets
it learn from rows that come after those that score it. Folds whose score is not the reported one get a warning. With
`test_data`, the rule counts the test rows that come before the table's last row.

`TimeSeriesSplit` and `shuffle=False` go by position, not by date. So the rule also fires if a live estimator's rows are
out of order, or if code sorts them by a unit first, as in `sort_values(["store", "date"])`.

In code that declares no time, a lag of the target shows that the rows are a time series. The rule then warns about a
split that shuffles them.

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
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.plan.workflow import Evaluation, TargetFeature, UnitOrder

from ._shared.procedure_findings import named, places
from ._shared.split_findings import in_both_tables, judge_declared, judge_undeclared, test_table_finding

_FIX_SPLIT_AT_DATE = (
    "Split at a date: train on earlier dates and score later ones. "
    "TimeSeriesSplit and shuffle=False do that only if the rows are sorted by date alone."
)


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    column = audit.roles.time
    if column is None:
        yield from judge_undeclared(audit, _is_time_series, _describe_undeclared, "no time column is declared")
        return
    is_live = bool(audit.procedure and audit.procedure.live)
    has_order = _has_order(audit, column)
    is_unsorted = is_live and has_order and _is_out_of_order(audit, column)

    def is_wrong(evaluation: Evaluation) -> bool:
        return evaluation.split != "time" or is_unsorted or evaluation.unit_order is not None

    def describe(evaluation: Evaluation) -> Observation:
        message = f"{evaluation.name} trains on rows with a later {column} than those that it scores"
        fix = f"Sort the rows by {column} and split with TimeSeriesSplit."
        if evaluation.split == "time":
            message += ", because the rows are not in that order"
        elif evaluation.basis == "declared" and not is_live:
            fix = 'Train on earlier rows and score on later ones: method = "time".'
        observation = Observation(message=message, fix=fix, columns=(column,), evidence={"split": evaluation.split})
        return replace(observation, basis=evaluation.unit_order.basis) if evaluation.unit_order else observation

    times = in_both_tables(audit, column) if has_order else None
    yield from judge_declared(audit, "time", is_wrong, describe, tables_compared=times is not None)
    if times is None:
        return
    table = audit.data.table
    if early_rows := int((times.test < table.columns[column].high).sum()):
        problem = f"have an earlier {column} than the last row of {table.path}"
        yield test_table_finding(audit, column, early_rows, problem, f"Divide the two tables at one {column}.")


def _first_lag(evaluation: Evaluation) -> TargetFeature | None:
    return next((feature for feature in evaluation.target_features if feature.reads == "earlier"), None)


def _is_time_series(evaluation: Evaluation) -> bool:
    return bool(_first_lag(evaluation) or evaluation.unit_order)


def _describe_undeclared(evaluation: Evaluation) -> Observation | None:
    lag = _first_lag(evaluation)
    if evaluation.unit_order:
        return _describe_unit_order(evaluation, evaluation.unit_order)
    if lag and (evaluation.shuffled or evaluation.trains_on_later):
        return _describe_lag(evaluation, lag)
    return None


def _describe_unit_order(evaluation: Evaluation, order: UnitOrder) -> Observation:
    unit = order.unit or "a unit"
    return Observation(
        message=f"the rows are sorted by {unit} first and then split by position, "
        f"so {named(evaluation)} scores dates that the model was trained on",
        fix=_FIX_SPLIT_AT_DATE,
        basis="inferred" if order.basis == "inferred" else evaluation.basis,
        key=evaluation.key,
        locations=places((order.location, "sorted here"), (evaluation.location, "scored here")),
        evidence={"split": evaluation.split, "sorted_by": order.unit},
        at_most="warning",
    )


def _describe_lag(evaluation: Evaluation, lag: TargetFeature) -> Observation:
    if evaluation.shuffled:
        problem = "scores a shuffled split of them, which trains on the future"
    else:
        problem = f"scores a model that was trained on rows with a later {evaluation.trains_on_later}"
    return Observation(
        message=f"{lag.column or 'a feature'} holds earlier targets, so the rows are a time series; "
        f"{named(evaluation)} {problem}",
        fix=_FIX_SPLIT_AT_DATE,
        basis=evaluation.basis,
        key=lag.key,
        locations=places((lag.location, "lagged here"), (evaluation.location, "scored here")),
        evidence={"split": evaluation.split, "step": lag.operation},
        at_most="warning",
    )


def _has_order(audit: Audit, column: str) -> bool:
    """Labels such as "Jan" or "Q1" have codes in the order of the alphabet, not of time."""
    return audit.measurements is not None and audit.data.table.columns[column].kind in ("date", "numeric")


def _is_out_of_order(audit: Audit, column: str) -> bool:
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
