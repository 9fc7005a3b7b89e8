"""Calls of code that is neither in the project nor in the table of libraries. Unknown is not taken for harmless."""

import re
from dataclasses import dataclass, field

from colsel_lint.code.operations import derived, estimators, scoring
from colsel_lint.code.state.combine import flat, mix
from colsel_lint.code.state.fit_sets import untagged
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import Rows, is_traced, new_rows, was_read
from colsel_lint.code.state.traced_values import (
    Estimator,
    Function,
    TracedStep,
    Value,
    is_text,
    labels,
    spelling,
    unknown,
)
from colsel_lint.libraries.entries import MODEL
from colsel_lint.libraries.packages import SAMPLE_PACKAGES, is_trusted

MISSING = "?"  # the package of a name that should be in the project, and was not found there
SOUNDS_LIKE_SCORE = re.compile(
    r"score|accura|eval|metric|error|rmse|auc|report|confusion|from_estimator", re.IGNORECASE
)


@dataclass(eq=False, slots=True)
class Returned(Value):
    """What unknown code made of several tables. If it is unpacked into as many, they are taken for the same ones."""

    tables: list[Value] = field(default_factory=list)


def function(call: Call) -> Value:
    """It may build a model, score one, pick columns, or clean a table."""
    operands = call.operands()
    result = mix(operands)
    if not is_trusted(call.package):
        call.journal.frameworks |= {value.node: call.name for value in operands if isinstance(value, Function)}
    if call.package in SAMPLE_PACKAGES:
        return Value(result.rows or new_rows(), result.fits, form="row")
    is_class = call.name[:1].isupper()
    if is_class and not was_read(result.rows):
        return estimators.build(MODEL, call)
    tables = [table for table in map(flat, operands) if table.rows and not isinstance(table, Estimator)]
    scoring.hand_over(operands, call)
    result = _predictions(tables, call) or result
    if result.prediction:
        return scoring.metric(call, [result]) if len(tables) > 1 and SOUNDS_LIKE_SCORE.search(call.name) else result
    if len(tables) == 2 and tables[1].label and not is_class:
        # It is given columns and a target. If the result is used to pick columns, this was a selector.
        result.choices |= {TracedStep(call.name, "select", True, tables[0].rows, call.site, inferred=True)}
    result.fits = derived.doubtful(result.fits)
    may_pick_columns = len(operands) > len(tables) or not is_trusted(call.package)
    if may_pick_columns and len(result.columns or ()) > 1:
        result.columns = None
    if not is_trusted(call.package):
        result.fits |= untagged(_lost(call, tables, result.rows))
        result.order = None
    if len(tables) > 1:
        new_fits = result.fits - mix(tables).fits
        tables = [table.with_fits(table.fits | new_fits) for table in tables]
        return Returned(result.rows, result.fits, result.choices, result.form, result.label, tables=tables)
    if result.rows or result.choices:
        return result
    return unknown().with_fits(result.fits)


def _predictions(tables: list[Value], call: Call) -> Value | None:
    """A function that is given a fitted model is taken to predict the last features that it is given."""
    model = next((value for value in call.operands() if isinstance(value, Estimator) and value.training), None)
    if not model or not tables or model.entry.kind not in ("model", "pipeline", "search"):
        return None
    features = tables[-2] if len(tables) > 1 else tables[0]  # their targets come last
    return estimators.predict(model, call.with_args(features))


def _lost(call: Call, data: list[Value], rows: Rows) -> list[TracedStep]:
    """The step that marks where the trace is lost. A missing module may even be where the table comes from."""
    if call.package == MISSING:
        rows = rows if data else ()
    elif not any(is_traced(table.rows) for table in data):
        return []
    # It is given the target as a column beside the features, or by its name.
    about = labels(data) if len(data) > 1 else frozenset()
    about |= {spelling(value) for value in call.operands() if is_text(value)}
    return [TracedStep(call.name or "a function", "lost", False, rows, call.site, about=about)]
