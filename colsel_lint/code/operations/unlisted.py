"""Calls of code that is neither in the project nor in the table of libraries. Unknown is not taken for harmless."""

import re
from dataclasses import dataclass, field, replace

from colsel_lint.code.operations import derived, estimators, scoring
from colsel_lint.code.state.combine import flat, mix
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import Rows, is_traced
from colsel_lint.code.state.values import Estimator, Step, Value, is_text, labels, spelling, unknown, untagged
from colsel_lint.libraries.entries import MODEL
from colsel_lint.libraries.packages import is_trusted

MISSING = "?"  # the package of a name that should be in the project, and was not found there
SOUNDS_LIKE_SCORE = re.compile(r"score|accura|eval|metric|error|rmse|auc|report|confusion", re.IGNORECASE)


@dataclass(eq=False, slots=True)
class Returned(Value):
    """What unknown code made of several tables. If it is unpacked into as many, they are taken for the same ones."""

    tables: list[Value] = field(default_factory=list)


def function(call: Call) -> Value:
    """It may build a model, score one, pick columns, or clean a table."""
    operands = call.operands()
    result = mix(operands)
    data = [table for value in operands if not isinstance(value, Estimator) and (table := flat(value)).rows]
    is_class = call.name[:1].isupper()
    if is_class and not any(isinstance(part.source, str) for part in result.rows):
        return estimators.build(MODEL, call)
    scoring.hand_over(operands, call)
    model = next((value for value in operands if isinstance(value, Estimator) and value.training), None)
    if model and data and model.entry.kind in ("model", "pipeline", "search"):
        result = estimators.predict(model, replace(call, args=[data[-2 if len(data) > 1 else 0]], keywords={}))
    if result.prediction:
        return scoring.metric(call, [result]) if len(data) > 1 and SOUNDS_LIKE_SCORE.search(call.name) else result
    if len(data) == 2 and data[1].label and not is_class:
        # Given columns and a target. If the result is used to pick columns, this was a selector.
        result.choices |= {Step(call.name, "select", True, data[0].rows, call.site, inferred=True)}
    result.fits = derived.doubtful(result.fits)
    if not is_trusted(call.package):
        result.fits |= untagged(_lost(call, data, result.rows))
    if len(data) > 1:
        tables = [replace(table.plain(), fits=table.fits | (result.fits - mix(data).fits)) for table in data]
        return Returned(result.rows, result.fits, result.choices, result.form, result.label, tables=tables)
    if result.rows or result.choices:
        return result
    return replace(unknown(), fits=result.fits)


def _lost(call: Call, data: list[Value], rows: Rows) -> list[Step]:
    if call.package == MISSING:
        rows = rows if data else ()
    elif not any(is_traced(table.rows) for table in data):
        return []
    # It is given the target as a column beside the features, or by its name.
    about = labels(data) if len(data) > 1 else frozenset()
    about |= {spelling(value) for value in call.operands() if is_text(value)}
    return [Step(call.name or "a function", "lost", False, rows, call.site, about=about)]
