"""What is known about a value in the user's code."""

import ast
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from colsel_lint.code.library import Entry
from colsel_lint.code.rows import Rows, is_traced, new_rows, stack
from colsel_lint.code.source import Cell

MAX_ITEMS = 200

Role = Literal[
    "select",
    "prepare",
    "resample",
    "model",
    "aggregate",  # a statistic by group: a fit only if it involves the target, or fills gaps
    "search",  # hyperparameters picked by a search
    "score",  # whatever is picked by comparing scores
    "p-values",  # not a fit: it marks the numbers themselves, to see whether they are printed
]
Form = Literal[
    "table",
    "row",  # one row, cell or moving window: its statistics learn nothing about the others
    "number",
    "mask",
    "positions",  # row numbers or labels
    "groups",
    "order",  # every column, sorted: it selects nothing until it is cut short
    "correlations",
]


class Site(NamedTuple):
    cell: Cell
    line: int
    column: int
    scope: str  # the enclosing function


@dataclass(eq=False, slots=True)
class Step:
    """Something learnt from rows."""

    name: str
    role: Role
    saw_target: bool
    rows: Rows
    site: Site
    method: str | None = None
    inferred: bool = False
    # The target is known only once a model is fitted. The step saw it if it is one of these columns.
    about: frozenset[str] = frozenset()
    dropped: frozenset[str] = frozenset()  # columns dropped by name, for a step that was typed in
    target: str | None = None  # the column that it predicts, where that is known
    compared: bool = False  # a score that was ranked against others


# Steps that shaped a value, each with the only column that it touched, or None for all.
Fits = frozenset[tuple[Step, str | None]]


@dataclass(eq=False, slots=True)
class Training:
    rows: Rows
    fits: Fits
    target: str | None
    site: Site
    columns: frozenset[Hashable] | None = None
    tuned: frozenset[Step] = frozenset()


@dataclass(eq=False, slots=True)
class Prediction:
    training: Training
    rows: Rows
    fits: Fits
    site: Site
    time: int
    scored: bool = False


@dataclass(eq=False, slots=True)
class Value:
    """Mutable, so that a change in place reaches every name for it."""

    rows: Rows = ()
    fits: Fits = frozenset()
    # Rankings, masks, names and scores. These become fits only when they are used to pick columns.
    choices: frozenset[Step] = frozenset()
    form: Form = "table"
    label: str | None = None  # the name of a single column
    columns: frozenset[Hashable] | None = None  # all its columns, where the code spells them out
    prediction: Prediction | None = None
    groups: frozenset[str] = frozenset()  # the columns that it is grouped by

    def plain(self) -> "Value":
        """A copy that keeps the lineage and forgets the structure."""
        return Value(
            self.rows, self.fits, self.choices, self.form, self.label, self.columns, self.prediction, self.groups
        )


@dataclass(eq=False, slots=True)
class Constant(Value):
    literal: Hashable = None
    time: int = 0  # when it was typed


@dataclass(eq=False, slots=True)
class Items(Value):
    """A list, tuple or set. One that is not `exact` holds only examples of its items."""

    items: list[Value] = field(default_factory=list)
    exact: bool = True

    def add(self, item: Value) -> None:
        self.exact = False
        self.items = [*self.items[1 - MAX_ITEMS :], item]


@dataclass(eq=False, slots=True)
class Entries(Value):
    """A dictionary. Entries under keys that are not constants share the key `...`."""

    entries: dict[Hashable, Value] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Imported(Value):
    path: str = ""


@dataclass(eq=False, slots=True)
class Scope:
    parent: "Scope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    shared: set[str] = field(default_factory=set)  # declared global or nonlocal


@dataclass(eq=False, slots=True, kw_only=True)
class Function(Value):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    name: str
    cell: Cell
    scope: Scope
    owner: Value | None = None  # `self`, for a bound method


@dataclass(eq=False, slots=True)
class Instance(Value):
    """A class of the user's, or one of its objects."""

    attributes: dict[str, Value] = field(default_factory=dict)
    is_class: bool = False


@dataclass(eq=False, slots=True, kw_only=True)
class Estimator(Value):
    """Anything that can be fitted or that makes folds. Its `choices` picked its hyperparameters."""

    name: str
    entry: Entry
    parts: dict[Hashable, "Estimator"] = field(default_factory=dict)
    options: dict[str, Value] = field(default_factory=dict)
    training: Training | None = None
    steps: tuple[Step, ...] = ()  # what it and its parts learnt in that training
    rankings: dict[str, Step] = field(default_factory=dict)  # its coefficients and their like, once they are read
    winner: Step | None = None  # the choice that a search made


def unknown() -> Value:
    """A value of unknown origin, which may turn out to be a table or the target."""
    rows = new_rows()
    return Value(rows, label=f"?{id(rows[0].source)}")


def literal(value: Value | None) -> Hashable:
    """The constant, None for an absent value, or `...` for one that is not a constant."""
    if isinstance(value, Constant):
        return value.literal
    return None if value is None else ...


def constants(value: Value | None) -> list[Constant] | None:
    """The items of a list that was typed in full, or a lone constant."""
    items = value.items if isinstance(value, Items) and value.exact else [value]
    typed = [item for item in items if isinstance(item, Constant)]
    return typed if typed and len(typed) == len(items) else None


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


def untagged(steps: Iterable[Step]) -> Fits:
    return frozenset((step, None) for step in steps)


def applied(choices: frozenset[Step]) -> Fits:
    """The fits that these choices become when they pick columns."""
    return untagged(step for step in choices if step.role == "select" or (step.role == "score" and step.compared))


def names_only(choices: frozenset[Step]) -> frozenset[Step]:
    """The choices behind labels or a mask, which no longer show the p-values that picked them."""
    return frozenset(step for step in choices if step.role != "p-values")


def selections(fits: Fits) -> frozenset[Step]:
    """The steps that decided which columns a table has."""
    return frozenset(step for step, _ in fits if step.role in ("select", "score"))
