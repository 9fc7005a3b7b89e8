"""What is known about a value in the user's code."""

import ast
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from colsel_lint.code.reading.cells import Cell
from colsel_lint.code.state.rows import Rows, new_rows
from colsel_lint.libraries.entries import Entry

MAX_ITEMS = 200  # of a longer list, the last ones stand for the rest

# Stands for the unknown part of a name or path. Two equal placeholders stand for the same text.
PLACEHOLDER = re.compile(r"\?[^?;/]*;")

tick = count().__next__

Role = Literal[
    "select",
    "prepare",
    "resample",
    "model",
    "aggregate",  # a statistic by group: a fit only if it involves the target, or fills missing values
    "search",  # hyperparameters picked by a search
    "score",  # whatever is picked by comparing scores
    # The rest are not fits, but they travel with a value in the same way.
    "p-values",  # marks the numbers themselves, to see whether they are shown
    "derive",  # a column computed from another, which may turn out to be the target
    "predict",  # a column that holds a model's predictions
    "lost",  # code that got the data and could not be followed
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
    caller: "Site | None" = None  # the call of that function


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
    only_if_target: bool = False  # otherwise it is an everyday statistic, and no step at all
    presumed: bool = False  # it saw the target, unless the target turns out to be none of those columns
    dropped: frozenset[str] = frozenset()  # columns dropped by name, for a step that was typed in
    target: str | None = None  # the column that it predicts, where that is known
    compared: bool = False  # a score that was ranked against others
    column: str | None = None  # that a statistic summarises
    reads: Literal["own", "later", "earlier"] = "own"  # the rows that a derived column takes its values from
    prediction: "Prediction | None" = None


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
    model: Step | None = None  # the fit of the model itself, if it was given a target
    ignored_groups: Site | None = None  # where a search was given groups that its folds do not use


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
    """Mutable, so that a change in place reaches every name for it. Tell the Heap before changing one."""

    rows: Rows = ()
    fits: Fits = frozenset()
    # Rankings, masks, names and scores. These become fits only when they are used to pick columns.
    choices: frozenset[Step] = frozenset()
    form: Form = "table"
    label: str | None = None  # the name of a single column
    columns: frozenset[Hashable] | None = None  # all its columns, where the code spells them out
    prediction: Prediction | None = None
    groups: frozenset[str] = frozenset()  # the columns that it is grouped by, or that a mask tests for equality
    library: Literal["polars", "spark"] | None = None  # None for pandas and NumPy
    picked_by: "Value | None" = None  # the key that last picked its rows
    optional: bool = False  # it is None on another path
    born: int = field(default_factory=tick, init=False, repr=False)

    def plain(self) -> "Value":
        """A copy that keeps the lineage and forgets the structure."""
        return Value(
            self.rows,
            self.fits,
            self.choices,
            self.form,
            self.label,
            self.columns,
            self.prediction,
            self.groups,
            self.library,
            self.picked_by,
        )


@dataclass(eq=False, slots=True)
class Constant(Value):
    literal: Hashable = None
    time: int = 0  # when it was typed
    overridable: bool = False  # the default of a command-line option, which decides no condition


@dataclass(eq=False, slots=True)
class Text(Value):
    """A string or path of which only parts are known, or an open file."""

    pattern: str = ""  # with a placeholder for each unknown part


@dataclass(eq=False, slots=True)
class Names(Value):
    """The names of a table's columns, perhaps with some left out."""

    present: frozenset[str] = frozenset()  # of the columns that steps touched, those that are surely among them
    absent: frozenset[str] = frozenset()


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
    """A dictionary, or settings. Entries under keys that are not constants share the key `...`."""

    entries: dict[Hashable, Value] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Imported(Value):
    """Something from outside the project, known by its dotted name."""

    path: str = ""


@dataclass(eq=False, slots=True, kw_only=True)
class Module(Value):
    """A module or package of the project, or one name in it. Its code is followed when the name is first used."""

    location: Path  # its file, or its folder
    member: str | None = None


@dataclass(eq=False, slots=True)
class Scope:
    parent: "Scope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    shared: set[str] = field(default_factory=set)  # declared global or nonlocal
    starred: tuple[str, ...] = ()  # the libraries of `from library import *`
    born: int = field(default_factory=tick, init=False, repr=False)


@dataclass(eq=False, slots=True, kw_only=True)
class Function(Value):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    name: str
    cell: Cell
    scope: Scope
    binding: Literal["instance", "class", "static", "property"] = "instance"  # as a member of a class
    home: "Instance | None" = None  # that class
    bound: tuple[Value, ...] = ()  # `self`, and the arguments of `functools.partial`
    defaults: dict[str, Value] = field(default_factory=dict)  # that `partial` or a decorator supplies


@dataclass(eq=False, slots=True)
class Instance(Value):
    """A class of the user's, or one of its objects."""

    attributes: dict[str, Value] = field(default_factory=dict)
    is_class: bool = False
    name: str = ""
    inherited: dict[str, Value] = field(default_factory=dict)  # what `super()` finds
    fields: tuple[str, ...] = ()  # as a dataclass takes them
    # The library class that it extends, or else a model that stands in for an algorithm written by hand.
    base: "Estimator | None" = None


@dataclass(eq=False, slots=True, kw_only=True)
class Estimator(Value):
    """Anything that can be fitted or that makes folds. Its `choices` picked its hyperparameters."""

    name: str
    entry: Entry
    package: str = ""
    parts: dict[Hashable, "Estimator"] = field(default_factory=dict)
    options: dict[str, Value] = field(default_factory=dict)
    training: Training | None = None
    steps: tuple[Step, ...] = ()  # what it and its parts learnt in that training
    rankings: dict[str, Step] = field(default_factory=dict)  # its coefficients and their like, once they are read
    winner: Step | None = None  # the choice that a search made
    frozen: bool = False  # fitting it again does nothing
    written: Instance | None = None  # the user's own object, for a step of a pipeline


def unknown() -> Value:
    """A value of unknown origin, which may turn out to be a table or the target."""
    return Value(new_rows(), label=f"?{tick()};")


def literal(value: Value | None) -> Hashable:
    """The constant, None for an absent value, or `...` for one that is not a constant."""
    if isinstance(value, Constant):
        return value.literal
    return None if value is None else ...


def spelling(value: Value) -> str:
    """The value as text, with a placeholder for what is not known."""
    if isinstance(value, Constant):
        return str(value.literal)
    if isinstance(value, Text):
        return value.pattern
    if isinstance(value, Imported) and not value.rows:
        return f"?{value.path};"
    if value.label and value.form == "table":  # such as settings["target"], which may be looked up many times
        return value.label if PLACEHOLDER.fullmatch(value.label) else f"?{hash((value.label, value.rows))};"
    return f"?{value.born};"


def is_spelt_out(name: str | None) -> bool:
    """Is this a name that the code gives in full, and not a position or a placeholder?"""
    return bool(name and not PLACEHOLDER.search(name) and not name.lstrip("-").isdigit())


def is_text(value: Value | None) -> bool:
    return isinstance(value, Text) or isinstance(literal(value), str)


def constants(value: Value | None) -> list[Constant] | None:
    """The items of a list that was typed in full, or a lone constant."""
    items = value.items if isinstance(value, Items) and value.exact else [value]
    typed = [item for item in items if isinstance(item, Constant)]
    return typed if typed and len(typed) == len(items) else None


def labels(values: Iterable[Value]) -> frozenset[str]:
    return frozenset(value.label for value in values if value.label)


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
