"""What is known about a value in the user's code."""

import ast
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from colsel_lint.code.library import Entry
from colsel_lint.code.rows import Rows, new_rows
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
