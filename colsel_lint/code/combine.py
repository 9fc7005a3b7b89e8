"""One value from several: the items of a container, the operands of a call, or two paths through the code."""

from collections.abc import Iterable

from colsel_lint.code.rows import is_traced, new_rows, stack
from colsel_lint.code.values import MAX_ITEMS, Constant, Entries, Estimator, Items, Value, constants, literal


def leaves(value: Value) -> list[Value]:
    """The value and everything inside it, each once."""
    found, seen = [value], {value}
    for current in found:
        if isinstance(current, Items | Entries) and len(found) < 10 * MAX_ITEMS:
            inside = current.items if isinstance(current, Items) else current.entries.values()
            found += [item for item in inside if item not in seen]
            seen.update(inside)
    return found


def flat(value: Value) -> Value:
    """A container seen as one array."""
    if not isinstance(value, Items | Entries):
        return value
    inside = leaves(value)
    whole = mix([item.plain() for item in inside if not isinstance(item, Constant) or item.choices])
    if whole.form in ("row", "number"):
        whole.form = "table"
    return whole


def blend(values: Iterable[Value]) -> Value:
    """What an unknown operation makes of its operands: the rows of the main one, and everyone's lineage."""
    operands = [flat(value) for value in values]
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


def text(parts: list[Value]) -> Value:
    """A string made of these. It is a number, for our purposes, if it shows a score."""
    shows_score = any(leaf.form == "number" and leaf.choices for part in parts for leaf in leaves(part))
    return Value(choices=blend(parts).choices, form="number" if shows_score else "table")


def as_table(value: Value) -> Value:
    """The value where the code treats it as rows, which it is given if it had none."""
    table = flat(value)
    if not table.rows:
        table.rows = value.rows = new_rows()
    return table


def either(first: Value, second: Value) -> Value:
    """One value for two paths through the code. Rows come from one path alone, so that splits stay apart."""
    if first is second:
        return first
    if literal(first) is not ... and literal(first) == literal(second) and second.choices <= first.choices:
        return first
    if _weight(second) > _weight(first):
        first, second = second, first
    if isinstance(first, Items) and isinstance(second, Items) and _is_record(first) and _is_record(second):
        items = [either(a, b) for a, b in zip(first.items, second.items, strict=False)]
        return Items(choices=first.choices | second.choices, items=items + first.items[len(items) :])
    if type(first) not in (Value, Constant):
        if isinstance(first, Items):
            first.choices |= flat(second).choices
        return first
    merged = first.plain()
    merged.choices |= second.choices
    if second.rows == first.rows or not second.rows or not first.rows:
        merged.fits |= second.fits
    return merged


def _is_record(value: Items) -> bool:
    return value.exact and not any(isinstance(item, Items) and not constants(item) for item in value.items)


def _weight(value: Value) -> int:
    if isinstance(value, Estimator):
        return 5 if value.entry.kind in ("select", "resample") else 4
    if isinstance(value, Items | Entries):
        return 3 if (value.items if isinstance(value, Items) else value.entries) else 1
    if isinstance(value, Constant):
        return 0
    return 3 if type(value) is not Value or is_traced(value.rows) else 2
