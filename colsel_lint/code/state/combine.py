"""One value from several: the items of a container, or the operands of a call."""

from collections.abc import Iterable
from dataclasses import replace

from colsel_lint.code.state.rows import is_traced, new_rows, stack
from colsel_lint.code.state.values import MAX_ITEMS, Constant, Entries, Estimator, Items, Value

CONTAINERS = (Items, Entries)


def leaves(value: Value) -> list[Value]:
    """The value and everything inside it, each once."""
    if not isinstance(value, CONTAINERS):
        return [value]
    found: list[Value] = [value]
    seen = set(found)
    for current in found:
        if isinstance(current, CONTAINERS) and len(found) < 10 * MAX_ITEMS:
            inside = current.items if isinstance(current, Items) else current.entries.values()
            found += [item for item in dict.fromkeys(inside) if item not in seen]
            seen.update(inside)
    return found


def flat(value: Value) -> Value:
    """A container seen as one array."""
    if not isinstance(value, CONTAINERS):
        return value
    inside = leaves(value)
    whole = mix([item.plain() for item in inside if not isinstance(item, Constant) or item.choices])
    if whole.form in ("row", "number"):
        whole.form = "table"
    return whole


def blend(values: Iterable[Value]) -> Value:
    """What an unknown operation makes of its operands: the rows of the main one, and everyone's lineage."""
    operands = [flat(value) if isinstance(value, CONTAINERS) else value for value in values]
    tables = [value for value in operands if value.rows]
    if tables:
        whole = [table for table in tables if table.form != "row"] or tables
        main = next((table for table in whole if is_traced(table.rows)), whole[0])
    else:
        main = next((value for value in operands if value.form == "correlations"), Value())
        if operands and operands[0].form == "number" and operands[0].choices:
            main = operands[0]
    result = main.plain()
    for value in operands:
        # A statistic reaches a table only through the operations that are known to apply it.
        if value.fits and (value.rows or not tables):
            result.fits |= value.fits
        if value.choices:
            result.choices |= value.choices
        result.prediction = result.prediction or value.prediction
    return result


def mix(values: list[Value]) -> Value:
    """A blend that may hold the rows of any operand, so that it is never taken for one side of a split."""
    result = blend(values)
    many = [rows for value in values if is_traced(rows := flat(value).rows)]
    if len(many) > 1:
        result.rows = stack(many)
    return result


def chosen(value: Value, *deciders: Value) -> Value:
    """`value`, as picked by these."""
    choices = frozenset().union(*(decider.choices for decider in deciders))
    if choices <= value.choices:
        return value
    return replace(value, choices=value.choices | choices)


def holds_data(value: Value) -> bool:
    """Is it, or does it hold, a traced table or something learnt from one?"""
    for leaf in leaves(value):
        learnt_from = leaf.training.rows if isinstance(leaf, Estimator) and leaf.training else ()
        if any(map(is_traced, [leaf.rows, learnt_from, *(step.rows for step in leaf.choices)])):
            return True
    return False


def as_table(value: Value) -> Value:
    """The value where the code treats it as rows, which it is given if it had none."""
    table = flat(value)
    if not table.rows:
        table.rows = value.rows = new_rows()
    return table
