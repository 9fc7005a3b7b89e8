"""The model is scored on rows that it was fitted on.

It is an error when at least `share` of the test rows are copies of training rows, and a warning when fewer are. Under a
random split, it is an error when at least `repeats` of the rows repeat another. Rows that are equal by chance are left
alone. In code, it fires on a model that is fitted on the rows that then score it.

With no `group`, it warns about a column such as a customer number whose values are on both sides of the split, if the
rows of one value have much the same target. It does not if the test rows are later in time.

## Fails

```python frame
frame = pd.DataFrame(rng.normal(size=(300, 4)).round(3), columns=["a", "b", "c", "y"])
serving = frame.tail(60)
```

```toml
data = "data.csv"
target = "y"

[validation]
method = "none"
test_data = "serving.csv"

[reporting]
score = "test"
```

## Passes

```python frame
frame = pd.DataFrame(rng.normal(size=(300, 4)).round(3), columns=["a", "b", "c", "y"])
frame, serving = frame.head(240), frame.tail(60)
```

```toml
data = "data.csv"
target = "y"

[validation]
method = "none"
test_data = "serving.csv"

[reporting]
score = "test"
```

## Fix

Remove repeated rows before splitting, and fit the model on the training rows only. Keep all rows of one unit on one
side: name its column as the `group`, and split by it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Reading, Rule, Settings, Skipped
from colsel_lint.figures import Bars, Series
from colsel_lint.plan.workflow import Evaluation
from colsel_lint.result import Severity
from colsel_lint.words import count

from ._shared.procedure_findings import (
    Fault,
    in_code,
    measured_in_run,
    named,
    route,
    why_code_unjudged,
    with_measurement,
    workflows,
)
from ._shared.unit_overlap import place_of_test_data, random_split, shared_unit

if TYPE_CHECKING:
    from colsel_lint.table.table import Table

MOST_LISTED_ROWS = 10


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    refitted = list(_fitted_on_scored_rows(audit))
    yield from refitted
    at_random = random_split(audit)
    if audit.measurements is None or not (audit.test or at_random):
        if not refitted and (reason := _why_nothing_was_judged(audit)):
            raise reason
        return
    # Copies that an oversampler made are reported by resampling-leak.
    exposed = [fit for workflow in workflows(audit) for one in workflow.evaluations for fit in one.exposed]
    if refitted or any(fit.role == "resample" and not fit.undersamples for fit in exposed):
        return
    if audit.test:
        copies = list(_copies_in_test(audit, audit.test, settings["share"]))
    else:
        assert at_random
        copies = list(_copies_across_folds(audit, at_random, settings["repeats"]))
    yield from copies
    if not any(isinstance(one, Observation) for one in copies) and (unit := shared_unit(audit)):
        yield unit


def _fitted_on_scored_rows(audit: Audit) -> Iterator[Observation]:
    """One finding for each line that fits a model on the rows that then score it."""
    found: dict[str, Observation] = {}
    for workflow in audit.code:
        for evaluation in workflow.evaluations:
            for fit in evaluation.exposed:
                if fit.role == "model":
                    fault = Fault(workflow, evaluation, (fit,))
                    observation = measured_in_run(audit, fault, in_code(audit, workflow, _word_model(fault)))
                    found.setdefault(str(fit.location), observation)
    yield from found.values()


def _word_model(fault: Fault) -> Observation:
    fit, evaluation = fault.fits[0], fault.evaluation
    return Observation(
        message=f"{fit.name} was fitted on {fit.rows}; {named(evaluation)} then scores some of those rows as new",
        fix="Fit the model on the training rows only. Refit it on all rows after it has been scored.",
        basis=fault.basis,
        key=fit.key,
        locations=route(fit, evaluation),
        evidence={"step": fit.name, "fitted_on": fit.rows, "score": evaluation.kind},
    )


def _why_nothing_was_judged(audit: Audit) -> Skipped | None:
    if audit.code:
        return why_code_unjudged(audit)
    if audit.measurements is None:
        return Skipped(Audit.NO_TABLE)
    return Inapplicable("no test_data or random split is declared")


def _compared_columns(audit: Audit, other: Table) -> list[str]:
    """Identifiers would hide every copy that was given a new one."""
    data, roles = audit.data, audit.roles
    texts = [name for name, unfit in data.unfit.items() if unfit.kind == "text"]
    names = [*sorted([*data.usable, *texts]), *filter(None, (roles.group, roles.time, roles.target))]
    return [name for name in names if name in other.columns and other.columns[name].missing < other.rows]


def _copies_in_test(audit: Audit, test: Table, threshold: float) -> Iterator[Observation | Reading]:
    from colsel_lint.leaks.repeated_rows import find_overlap

    names = _compared_columns(audit, test)
    if not names:
        raise Skipped(f"{test.path} has none of the features")
    training = (audit.train or audit.data.table).unsampled  # a sample would hold few of the rows that were copied
    rows = find_overlap(training, test, names, audit.roles.target).tolist()
    yield Reading("share of test rows that are copies of training rows", len(rows) / test.rows, threshold)
    if rows:
        message = f"{len(rows):,} of the {count(test.rows, 'test row')} in {test.path} are also training rows"
        fix = "Remove repeated rows before the split, so that the two sides share none."
        at_most = _severity(audit) if len(rows) >= threshold * test.rows else "warning"
        observation = _word_copies(audit, message, rows, test.rows, fix)
        yield replace(observation, key="test_data", locations=place_of_test_data(audit), at_most=at_most)


def _copies_across_folds(audit: Audit, split: Evaluation, threshold: float) -> Iterator[Observation | Reading]:
    from colsel_lint.leaks.repeated_rows import find_repeated

    table = audit.data.table
    names = _compared_columns(audit, table)
    rows = find_repeated(table, names, audit.roles.target).tolist() if names else []
    yield Reading("share of rows that are copies of an earlier row", len(rows) / table.rows, threshold)
    if rows and len(rows) >= threshold * table.rows:
        message = (
            f"{named(split)} splits at random, so copies fall on both sides: "
            f"{len(rows):,} of {count(table.rows, 'row')} repeat an earlier row"
        )
        fix = "Remove the repeats before splitting, or keep them together with a group."
        yield replace(_word_copies(audit, message, rows, table.rows, fix), key="repeats", locations=(split.location,))


def _word_copies(audit: Audit, message: str, rows: list[int], total: int, fix: str) -> Observation:
    where = "" if audit.words.redact else f" ({audit.words.rows(rows, len(rows))})"
    figure = Bars(
        caption="A model can score the copies from memory.",
        names=["new rows", "copies"],
        series=[Series(label="", values=[total - len(rows), len(rows)])],
        axis_label="rows",
    )
    observation = Observation(
        message=f"{message}{where}, far more than chance explains",
        fix=fix,
        evidence={"rows": len(rows), "share": len(rows) / total},
        private={"copied_rows": rows[:MOST_LISTED_ROWS]},
        figures=(figure,),
        size=len(rows) / total,
    )
    if audit.measure_run and (of_run := audit.measure_run(None, ())):
        return with_measurement(observation, of_run)
    return with_measurement(observation, audit.lab.scores("copies")) if audit.lab and audit.procedure else observation


def _severity(audit: Audit) -> Severity:
    """Test rows whose score is not the reported one mislead nobody yet."""
    return "error" if audit.procedure is None or audit.procedure.reporting.score == "test" else "warning"


RULE = Rule(
    name="train-test-overlap",
    check=check,
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
    judges_code=True,
    severity=ByPurpose("error"),
    settings={"share": ByPurpose(0.01), "repeats": ByPurpose(0.05)},
    why=ByPurpose("The score rewards the model for remembering rows, which it cannot do for new ones."),
)
