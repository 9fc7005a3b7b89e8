"""Abstract values: what is known about a value in the user's code, without running it.

A value records three things. Its `rows` say which rows of which table it holds. Its `fits` are the steps that shaped
it. Its `choices` are the rankings and scores behind it, which become fits only if it is used to pick columns.
"""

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
from colsel_lint.plan.workflow import Copies

MAX_ITEMS = 200  # of a longer list, the last ones stand for the rest

# Stands for the unknown part of a name or path. Two equal placeholders stand for the same text.
PLACEHOLDER = re.compile(r"\?[^?;/]*;")

# A clock that orders events, and gives each unknown value a name of its own.
tick = count().__next__

Role = Literal[
    "select",
    "prepare",
    "resample",
    "model",
    "aggregate",  # a statistic by group, which is a fit only if it involves the target or fills missing values
    "search",  # hyperparameters that a search picked
    "score",  # whatever is picked by comparing scores
    # The rest are not fits, but they travel with a value in the same way.
    "p-values",  # marks the numbers themselves, to see whether they are shown
    "derive",  # a column computed from another, which may turn out to be the target
    "predict",  # a column that holds a model's predictions
    "repeat",  # each row is there several times, and noise may yet be added
    "filter-rows",  # picks rows by their spread, which is a selector if the table is then transposed
    "lost",  # code that was given the data and could not be followed
]
Form = Literal[
    "table",
    "row",  # one row, cell or moving window, whose statistics learn nothing about other rows
    "number",
    "mask",
    "positions",  # row numbers or labels
    "groups",  # the result of `groupby`
    "order",  # every column, sorted by a ranking; it selects nothing until it is cut short
    "correlations",  # a matrix
]
Reads = Literal["own", "later", "earlier"]  # the rows that a derived column takes its values from


class Site(NamedTuple):
    """A place in the code, and how execution got there."""

    cell: Cell
    line: int
    column: int
    scope: str  # the enclosing function
    caller: "Site | None" = None  # the call of that function


@dataclass(eq=False, slots=True)
class TracedStep:
    """Something that was learnt or computed from rows."""

    name: str
    role: Role
    saw_target: bool
    rows: Rows
    site: Site
    method: str | None = None  # the plan's short name for it
    inferred: bool = False  # it rests on a guess

    # The target is known only once a model is fitted. The step saw it if it is one of the columns in `about`.
    about: frozenset[str] = frozenset()
    only_if_target: bool = False  # without the target it is an everyday statistic, and no fit
    presumed: bool = False  # it saw the target, unless the target turns out to be none of those columns

    # Each of the rest applies to one kind of step.
    dropped: frozenset[str] = frozenset()  # the columns that a typed list drops
    target: str | None = None  # the column that a ranking model predicts
    compared: bool = False  # a score or ranking was sorted, or tested against a threshold
    in_sample: bool = False  # a score of the training rows
    column: str | None = None  # that a statistic summarises
    reads: Reads = "own"
    within: frozenset[str] = frozenset()  # the groups within which a lag or window is computed
    prediction: "Prediction | None" = None
    undersamples: bool = False
    counts_labels: bool = False  # `value_counts`, which is a fit only where it fills or encodes a column
    on_one_row: bool = False  # it was fitted on one item of a loop, such as one image
    on_one_file: bool = False  # it was fitted and applied within each file that a loop reads
    copies: Copies | None = None  # of rows are stacked, which is harmless if each row stays with its copies


# Steps that shaped a value, each with the only column that it touched, or None for all columns.
Fits = frozenset[tuple[TracedStep, str | None]]


class Noise(NamedTuple):
    """One draw of random numbers."""

    time: int
    is_added: bool = False  # to a table, so that the value is no longer the draw alone
    on_each_pass: bool = False  # a loop draws it anew, and adds it to the same table each time


class RowOrder(NamedTuple):
    """The latest sort or shuffle of a table."""

    keys: tuple[str, ...]  # empty after a shuffle
    rows: Rows  # that the table held at the time
    site: Site


@dataclass(eq=False, slots=True)
class Training:
    """The data of one call of `fit`."""

    rows: Rows
    fits: Fits
    target: str | None
    site: Site
    columns: frozenset[Hashable] | None = None
    tuned: frozenset[TracedStep] = frozenset()  # the searches and scores that picked the hyperparameters
    model: TracedStep | None = None  # the fit of the model itself, if it was given a target
    ignored_groups: Site | None = None  # where a search was given groups that its folds do not use
    order: RowOrder | None = None
    model_names: frozenset[str] = frozenset()  # the classes of the models, also within a pipeline or a search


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
    """Mutable, so that a change in place reaches every name for it. Call `Heap.change` before changing one."""

    rows: Rows = ()
    fits: Fits = frozenset()
    choices: frozenset[TracedStep] = frozenset()
    form: Form = "table"
    label: str | None = None  # the name of a single column
    columns: frozenset[Hashable] | None = None  # all its columns, where the code spells them out
    prediction: Prediction | None = None
    groups: frozenset[str] = frozenset()  # the columns that it is grouped by, or that a mask tests for equality
    library: Literal["polars", "spark"] | None = None  # None for pandas and NumPy
    picked_by: "Value | None" = None  # the key that last picked its rows
    order: RowOrder | None = None
    regression: "Estimator | None" = None  # a fitted model with p-values that it holds, as a table of candidates does
    noise: Noise | None = None  # the latest draw that went into it
    finds_missing: bool = False  # it is the mask of the missing values, which no copy of it remembers
    optional: bool = False  # it is None on another path through the code
    created: int = field(default_factory=tick, init=False, repr=False)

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
            self.order,
            self.regression,
            self.noise,
        )

    def with_rows(self, rows: Rows) -> "Value":
        copy = self.plain()
        copy.rows = rows
        return copy

    def with_fits(self, fits: Fits) -> "Value":
        copy = self.plain()
        copy.fits = fits
        return copy


@dataclass(eq=False, slots=True)
class Constant(Value):
    literal: Hashable = None
    time: int = 0  # when it was typed
    overridable: bool = False  # it comes from the command line, so it decides no condition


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
class Namespace:
    """The variables of a module, a class body or a call."""

    parent: "Namespace | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    outer_names: set[str] = field(default_factory=set)  # declared global or nonlocal
    starred: tuple[str, ...] = ()  # the libraries of `from library import *`
    created: int = field(default_factory=tick, init=False, repr=False)


Binding = Literal["instance", "class", "static", "property"]


@dataclass(eq=False, slots=True, kw_only=True)
class Function(Value):
    """A function of the user's."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    name: str
    cell: Cell
    scope: Namespace
    binding: Binding = "instance"  # as a member of a class
    owner_class: "Instance | None" = None
    bound: tuple[Value, ...] = ()  # `self`, and the arguments of `functools.partial`
    defaults: dict[str, Value] = field(default_factory=dict)  # that `partial` or a decorator supplies


@dataclass(eq=False, slots=True)
class Instance(Value):
    """A class of the user's, or one of its objects."""

    attributes: dict[str, Value] = field(default_factory=dict)
    is_class: bool = False
    name: str = ""
    inherited: dict[str, Value] = field(default_factory=dict)  # what `super()` finds
    fields: tuple[str, ...] = ()  # in the order in which a dataclass takes them
    # The library class that it extends, or else a model that stands in for an algorithm written by hand.
    base: "Estimator | None" = None


@dataclass(eq=False, slots=True, kw_only=True)
class Estimator(Value):
    """Anything that can be fitted or that makes folds. Its `choices` picked its hyperparameters."""

    name: str
    entry: Entry
    package: str = ""
    parts: dict[Hashable, "Estimator"] = field(default_factory=dict)  # the steps of a pipeline, or a wrapped model
    options: dict[str, Value] = field(default_factory=dict)  # the arguments of its constructor
    training: Training | None = None
    steps: tuple[TracedStep, ...] = ()  # what it and its parts learnt in that training
    rankings: dict[str, TracedStep] = field(default_factory=dict)  # its coefficients and their like, once they are read
    winner: TracedStep | None = None  # the choice that a search made
    frozen: bool = False  # fitting it again does nothing
    instance: Instance | None = None  # the user's own object, for a step of a pipeline

    @property
    def has_pvalues(self) -> bool:
        return self.entry.kind in ("inference", "formula", "survival")

    def plain(self) -> Value:
        copy = Value.plain(self)
        if self.has_pvalues and self.training:
            copy.regression = self
        return copy


def unknown() -> Value:
    """A value of unknown origin, which may turn out to be a table or the target."""
    return Value(new_rows(), label=placeholder(tick()))


def placeholder(identity: object) -> str:
    return f"?{identity};"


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
        return placeholder(value.path)
    if value.label and value.form == "table":  # such as settings["target"], which may be looked up many times
        return value.label if PLACEHOLDER.fullmatch(value.label) else placeholder(hash((value.label, value.rows)))
    return placeholder(value.created)


def is_spelt_out(name: str | None) -> bool:
    """Whether the code gives this name in full, so that it is neither a position nor a placeholder."""
    return bool(name and not PLACEHOLDER.search(name) and not name.lstrip("-").isdigit())


def is_text(value: Value | None) -> bool:
    return isinstance(value, Text) or (isinstance(value, Constant) and isinstance(value.literal, str))


def constants(value: Value | None) -> list[Constant] | None:
    """The items of a list that was typed in full, or a lone constant. None for anything else."""
    if isinstance(value, Constant):
        return [value]
    if not isinstance(value, Items) or not value.exact:
        return None
    typed = [item for item in value.items if isinstance(item, Constant)]
    return typed if typed and len(typed) == len(value.items) else None


def labels(values: Iterable[Value]) -> frozenset[str]:
    return frozenset(value.label for value in values if value.label)
