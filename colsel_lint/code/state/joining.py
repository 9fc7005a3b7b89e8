"""One value for two paths through the code, and the test of whether one value can stand for both."""

from dataclasses import replace
from typing import TypeVar

from colsel_lint.code.state.combine import chosen, flat
from colsel_lint.code.state.rows import Rows, is_traced, last_split, widest
from colsel_lint.code.state.values import (
    MAX_ITEMS,
    Constant,
    Entries,
    Estimator,
    Function,
    Imported,
    Instance,
    Items,
    Names,
    Text,
    Training,
    Value,
    literal,
)
from colsel_lint.libraries import look_up

K = TypeVar("K")
MAX_NESTING = 3  # deeper lists are not compared, which also ends the walk of a list that holds itself
WIDTH_PER_LEVEL = 12


def deeper(depth: int, width: int) -> int:
    """The depth of a container's items. A wide inner one counts as several levels, so that the walk stays small."""
    return depth + 1 + (width // WIDTH_PER_LEVEL if depth else 0)


def diverge(a: Value, b: Value, depth: int = 0) -> bool:
    """Would joining these mix up two sets of rows or two procedures? Then each path is followed on its own."""
    if a is b or depth > MAX_NESTING:
        return False
    if isinstance(a, Items) and isinstance(b, Items):
        depth = deeper(depth, len(a.items))
        return _same_shape(a, b) and any(diverge(x, y, depth) for x, y in zip(a.items, b.items, strict=True))
    if isinstance(a, Entries) and isinstance(b, Entries):
        return any_diverge(a.entries, b.entries, deeper(depth, len(a.entries)))
    if isinstance(a, Estimator) and isinstance(b, Estimator):
        return not (_interchangeable(a, b) and _same_training(a.training, b.training))
    if isinstance(a, Instance) and isinstance(b, Instance):
        return a.name != b.name or any_diverge(a.attributes, b.attributes, deeper(depth, len(a.attributes)))
    if isinstance(a, Function) and isinstance(b, Function):
        return a.node is not b.node
    if isinstance(a, Imported) and isinstance(b, Imported):
        return look_up(a.path) != look_up(b.path)
    if isinstance(a, Estimator | Instance) and isinstance(b, Estimator | Instance):
        return True
    return _tables_diverge(a, b)


def any_diverge(a: dict[K, Value], b: dict[K, Value], depth: int = 0) -> bool:
    return any(value is not b[key] and diverge(value, b[key], depth) for key, value in a.items() if key in b)


def _tables_diverge(a: Value, b: Value) -> bool:
    if a.prediction and b.prediction and not _same_training(a.prediction.training, b.prediction.training):
        return True
    if not all(is_traced(value.rows) or (value.rows and value.fits) for value in (a, b)):
        return False
    if a.form == "row" or b.form == "row":
        return False
    return widest(a.rows, b.rows) is None or bool(a.label and b.label and a.label != b.label)


def _interchangeable(a: Estimator, b: Estimator) -> bool:
    """Two plain models leak alike, and so do two states of one estimator."""
    if a.entry.kind == b.entry.kind == "model" and not a.parts and not b.parts:
        return True
    return a.name == b.name and [part.name for part in a.parts.values()] == [part.name for part in b.parts.values()]


def _same_training(a: Training | None, b: Training | None) -> bool:
    return a is None or b is None or (a.rows == b.rows and a.fits == b.fits and a.tuned == b.tuned)


def either(a: Value, b: Value, depth: int = 0) -> Value:
    """One value for two paths. Unless they diverge, their order makes no difference."""
    if a is b:
        return a
    if literal(a) is not ... and literal(a) == literal(b):
        return chosen(a, b)
    if _weight(b) > _weight(a):
        a, b = b, a
    if isinstance(b, Constant) and b.literal is None:
        if isinstance(a, Constant):  # it still names a file or a column, but decides no condition
            return chosen(replace(a, overridable=True), b)
        a.optional = True  # in place, since a copy would no longer be the object that other names refer to
        return chosen(a, b)
    if depth <= MAX_NESTING and isinstance(a, Items) and isinstance(b, Items):
        return _either_list(a, b, depth)
    if depth <= MAX_NESTING and isinstance(a, Entries) and isinstance(b, Entries):
        return replace(
            a, choices=a.choices | b.choices, entries=joined_names(a.entries, b.entries, deeper(depth, len(a.entries)))
        )
    if isinstance(a, Names) and isinstance(b, Names):
        return Names(choices=a.choices | b.choices, present=a.present | b.present, absent=a.absent & b.absent)
    if isinstance(a, Items | Entries | Names):
        return chosen(a, flat(b))
    if type(a) not in (Value, Constant, Text) and not (isinstance(a, Imported) and a.rows):
        return a
    return _either_table(a, b)


def joined_names(a: dict[K, Value], b: dict[K, Value], depth: int = 0) -> dict[K, Value]:
    joined = dict(a)
    for key, value in b.items():
        if joined.setdefault(key, value) is not value:
            joined[key] = either(a[key], value, depth)
    return joined


def _either_list(a: Items, b: Items, depth: int) -> Items:
    choices = a.choices | b.choices
    if _same_shape(a, b):
        return Items(
            choices=choices,
            items=[either(x, y, deeper(depth, len(a.items))) for x, y in zip(a.items, b.items, strict=True)],
        )
    items = list(dict.fromkeys(a.items + b.items))[-MAX_ITEMS:]
    return Items(choices=choices, items=items, exact=False)


def _same_shape(a: Items, b: Items) -> bool:
    return a.exact and b.exact and len(a.items) == len(b.items)


def _either_table(a: Value, b: Value) -> Value:
    joined = a.plain()
    joined.choices |= b.choices
    joined.prediction = a.prediction or b.prediction
    rows: Rows | None = widest(a.rows, b.rows) if a.rows and b.rows else a.rows or b.rows
    if rows is not None:  # rows come from one path alone otherwise, so that the sides of a split stay apart
        joined.rows = rows
        joined.fits |= b.fits
        joined.label = a.label or b.label
        joined.columns = a.columns if a.columns == b.columns or not b.rows else None
    return joined


def _weight(value: Value) -> tuple[int, int]:
    """Of two values that cannot be joined, the one that says more is kept."""
    if isinstance(value, Estimator):
        return 7 if value.entry.kind in ("select", "resample") else 6, value.training is not None
    if isinstance(value, Constant):
        return 0, value.literal is not None
    if isinstance(value, Items | Entries):
        inside = value.items if isinstance(value, Items) else value.entries
        return 4 if inside else 1, 0
    if is_traced(value.rows):
        return 5, (last_split(value.rows) is not None) + (value.form == "table")
    if isinstance(value, Function | Instance):
        return 5, 0
    return 2 if type(value) is Value else 3, bool(value.fits)
