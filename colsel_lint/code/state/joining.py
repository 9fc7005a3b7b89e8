"""One value for two paths through the code, and the test of whether one value can stand for both."""

from dataclasses import replace
from enum import IntEnum
from typing import TypeVar

from colsel_lint.code.state.combine import chosen, flat
from colsel_lint.code.state.fit_sets import extended
from colsel_lint.code.state.rows import Rows, is_traced, last_split, widest
from colsel_lint.code.state.traced_values import (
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
WIDTH_PER_LEVEL = 12  # an inner container of this many items counts as one more level


def deeper(depth: int, width: int) -> int:
    """The depth of a container's items. A wide inner one counts as several levels, so that the walk stays small."""
    if depth == 0:
        return 1
    return depth + 1 + width // WIDTH_PER_LEVEL


def diverge(a: Value, b: Value, depth: int = 0) -> bool:
    """Whether joining these would mix up two sets of rows or two procedures. Each path is then followed alone."""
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
    if not (_is_data(a) and _is_data(b)):
        return False
    are_other_columns = bool(a.label and b.label and a.label != b.label)
    return are_other_columns or widest(a.rows, b.rows) is None


def _is_data(value: Value) -> bool:
    return value.form != "row" and (is_traced(value.rows) or bool(value.rows and value.fits))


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
    if _information(b) > _information(a):
        a, b = b, a
    if isinstance(b, Constant) and b.literal is None:
        if isinstance(a, Constant):  # it still names a file or a column, but decides no condition
            return chosen(replace(a, overridable=True), b)
        a.optional = True  # in place, since a copy would no longer be the object that other names refer to
        return chosen(a, b)
    if depth <= MAX_NESTING and isinstance(a, Items) and isinstance(b, Items):
        return _either_list(a, b, depth)
    if depth <= MAX_NESTING and isinstance(a, Entries) and isinstance(b, Entries):
        entries = joined_names(a.entries, b.entries, deeper(depth, len(a.entries)))
        return replace(a, choices=a.choices | b.choices, entries=entries)
    if isinstance(a, Names) and isinstance(b, Names):
        return Names(choices=a.choices | b.choices, present=a.present | b.present, absent=a.absent & b.absent)
    if isinstance(a, Items | Entries | Names):
        return chosen(a, flat(b))
    may_be_table = type(a) in (Value, Constant, Text) or (isinstance(a, Imported) and a.rows)
    return _either_table(a, b) if may_be_table else a


def joined_names(a: dict[K, Value], b: dict[K, Value], depth: int = 0) -> dict[K, Value]:
    joined = dict(a)
    for key, value in b.items():
        if joined.setdefault(key, value) is not value:
            joined[key] = either(a[key], value, depth)
    return joined


def _either_list(a: Items, b: Items, depth: int) -> Items:
    choices = a.choices | b.choices
    if _same_shape(a, b):
        depth = deeper(depth, len(a.items))
        return Items(choices=choices, items=[either(x, y, depth) for x, y in zip(a.items, b.items, strict=True)])
    items = list(dict.fromkeys(_as_alternatives(a.items, b.items) + _as_alternatives(b.items, a.items)))
    return Items(choices=choices, items=items[-MAX_ITEMS:], exact=False)


def _as_alternatives(items: list[Value], others: list[Value]) -> list[Value]:
    """A noisy row that one path adds, where the other adds the row itself, is no copy of it."""
    if not any(item.noise for item in items) or all(other.noise or other in items for other in others):
        return items
    return [replace(item, noise=None) if item.noise and item not in others else item for item in items]


def _same_shape(a: Items, b: Items) -> bool:
    return a.exact and b.exact and len(a.items) == len(b.items)


def _either_table(a: Value, b: Value) -> Value:
    joined = a.plain()
    joined.choices |= b.choices
    joined.prediction = a.prediction or b.prediction
    joined.order = a.order or b.order
    joined.noise = max(filter(None, (a.noise, b.noise)), default=None)
    rows: Rows | None = widest(a.rows, b.rows) if a.rows and b.rows else a.rows or b.rows
    if rows is not None:  # rows come from one path alone otherwise, so that the sides of a split stay apart
        joined.rows = rows
        joined.fits = extended(a.fits, b.fits)
        joined.label = a.label or b.label
        joined.columns = a.columns if a.columns == b.columns or not b.rows else None
    return joined


class _Rank(IntEnum):
    CONSTANT = 0
    EMPTY_CONTAINER = 1
    UNKNOWN = 2
    NAME = 3  # a text, an import or a list of columns
    CONTAINER = 4
    TABLE_OR_DEFINITION = 5
    ESTIMATOR = 6
    SELECTOR_OR_RESAMPLER = 7


def _information(value: Value) -> tuple[_Rank, int]:
    """How much a value says, and then a number to break ties. Of two that cannot be joined, the greater is kept."""
    if isinstance(value, Estimator):
        rank = _Rank.SELECTOR_OR_RESAMPLER if value.entry.kind in ("select", "resample") else _Rank.ESTIMATOR
        return rank, value.training is not None
    if isinstance(value, Constant):
        return _Rank.CONSTANT, value.literal is not None
    if isinstance(value, Items | Entries):
        inside = value.items if isinstance(value, Items) else value.entries
        return _Rank.CONTAINER if inside else _Rank.EMPTY_CONTAINER, 0
    if is_traced(value.rows):
        details = [last_split(value.rows) is not None, value.form == "table"]
        return _Rank.TABLE_OR_DEFINITION, details.count(True)
    if isinstance(value, Function | Instance):
        return _Rank.TABLE_OR_DEFINITION, 0
    return _Rank.UNKNOWN if type(value) is Value else _Rank.NAME, bool(value.fits)
