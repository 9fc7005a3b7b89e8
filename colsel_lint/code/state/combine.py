"""One value from several: the items of a container, or the operands of a call."""

from collections.abc import Iterable
from dataclasses import replace

from colsel_lint.code.state.loops import is_fitted_per_file
from colsel_lint.code.state.rows import is_traced, new_rows, stack
from colsel_lint.code.state.traced_values import MAX_ITEMS, Constant, Entries, Estimator, Items, TracedStep, Value

CONTAINERS = (Items, Entries)
MAX_LEAVES = 10 * MAX_ITEMS  # nested lists can hold exponentially many


def leaves(value: Value) -> list[Value]:
    """The value and everything inside it, each once."""
    if not isinstance(value, CONTAINERS):
        return [value]
    found: list[Value] = [value]
    seen = set(found)
    for current in found:
        if isinstance(current, CONTAINERS) and len(found) < MAX_LEAVES:
            inside = current.items if isinstance(current, Items) else current.entries.values()
            found += [item for item in dict.fromkeys(inside) if item not in seen]
            seen.update(inside)
    return found


def flat(value: Value) -> Value:
    """A container as one array. Any other value is returned as it is."""
    if not isinstance(value, CONTAINERS):
        return value
    array = mix([item.plain() for item in leaves(value) if item.choices or not isinstance(item, Constant)])
    if array.form == "row":  # what was fitted on each row by itself learnt nothing from the others
        array.fits = frozenset(fit for fit in array.fits if not fit[0].on_one_row)
    elif array.fits and isinstance(value, Items) and not value.exact:  # the same where each file becomes one row
        array.fits = frozenset(fit for fit in array.fits if not _is_of_one_item(fit[0], array))
    if array.form in ("row", "number"):
        array.form = "table"
    return array


def _is_of_one_item(step: TracedStep, array: Value) -> bool:
    return step.rows == array.rows and is_fitted_per_file(step, array.created)


def blend(values: Iterable[Value]) -> Value:
    """The result of any operation on these operands: the rows of the main one, and the lineage of all."""
    operands = [flat(value) if isinstance(value, CONTAINERS) else value for value in values]
    result = _main_operand(operands).plain()
    has_rows = bool(result.rows)
    for value in operands:
        # A statistic reaches a table only through the operations that are known to apply it.
        if value.fits and value.fits is not result.fits and (value.rows or not has_rows):
            result.fits |= value.fits
        if value.choices:
            result.choices |= value.choices
        result.prediction = result.prediction or value.prediction
        result.regression = result.regression or value.regression
        if value.noise:
            result.noise = max(value.noise, result.noise or value.noise)
    return result


def _main_operand(operands: list[Value]) -> Value:
    tables = [value for value in operands if value.rows]
    if len(tables) == 1:
        return tables[0]
    if tables:
        whole_tables = [table for table in tables if table.form != "row"] or tables
        return next((table for table in whole_tables if is_traced(table.rows)), whole_tables[0])
    if operands and operands[0].form == "number" and operands[0].choices:  # a score
        return operands[0]
    for value in operands:
        if value.form == "correlations":
            return value
    return Value()


def mix(values: list[Value]) -> Value:
    """A blend that may hold the rows of any operand, so that it is never taken for one side of a split."""
    result = blend(values)
    traced = [array.rows for array in map(flat, values) if is_traced(array.rows)]
    if len(traced) > 1:
        result.rows = stack(traced)
    return result


def chosen(value: Value, *deciders: Value) -> Value:
    """`value`, with the choices behind the values that picked it."""
    choices = value.choices
    for decider in deciders:
        if not decider.choices <= choices:
            choices |= decider.choices
    return value if choices is value.choices else replace(value, choices=choices)


def holds_data(value: Value) -> bool:
    """Whether it is, or holds, a traced table or something that was learnt from one."""
    for leaf in leaves(value):
        if is_traced(leaf.rows) or any(is_traced(step.rows) for step in leaf.choices):
            return True
        if isinstance(leaf, Estimator) and leaf.training and is_traced(leaf.training.rows):
            return True
    return False


def as_table(value: Value) -> Value:
    """The value where the code treats it as a table. It is given rows if it had none."""
    table = flat(value)
    if not table.rows:
        table.rows = value.rows = new_rows()
    return table
