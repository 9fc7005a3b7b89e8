"""Where the interpreter is, and what its parts may ask of each other.

The interpreter is one object, built up as a chain of classes with one job each: InterpreterState, Imports,
Definitions, Calls, Expressions, Flow and Interpreter. An earlier one calls a later one only through the abstract
methods here.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from colsel_lint.code.interpreter.effort import Effort
from colsel_lint.code.project import Project
from colsel_lint.code.reading.cells import Cell
from colsel_lint.code.state.heap import Region, State
from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.traced_values import Function, Namespace, Site, Value

MODULE = "<module>"


class Exit(Enum):
    """How a block is left early."""

    LOOP = 1
    FUNCTION = 2


class BlockEnd(NamedTuple):
    """Where one path through a branch, a loop or a function ended."""

    state: State
    value: Value | None = None


@dataclass
class Frame:
    """A module or a call that is being followed."""

    cell: Cell
    scope: Namespace
    name: str = MODULE
    caller: Site | None = None
    function: Function | None = None
    region: Region | None = None
    is_script: bool = False  # the script itself, or a function without arguments such as `main`
    returns: list[BlockEnd] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)
    loops: list[tuple[Region, list[BlockEnd]]] = field(default_factory=list)  # with each `break` and `continue`


class InterpreterState(ABC):
    def __init__(self, project: Project, script: Path, journal: Journal, effort: Effort) -> None:
        self.project, self.script, self.journal = project, script, journal
        self.heap = journal.heap
        self.frame = Frame(project.source(script).cells[0], Namespace(), is_script=True)
        self.effort = effort
        self.not_followed: dict[str, None] = {}  # sentences, in the order in which they were met

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[Frame]:
        outer, control = self.frame, self.journal.control
        self.frame = frame
        yield frame
        self.frame, self.journal.control = outer, control

    def site(self, node: ast.expr | ast.stmt) -> Site:
        frame = self.frame
        return Site(frame.cell, node.lineno, node.col_offset, frame.name, frame.caller)

    def bind(self, name: str, value: Value) -> None:
        self.heap.change(self.frame.scope).names[name] = value

    def new_call(self, site: Site) -> Call:
        return Call("", [], {}, site, self.journal, self.apply)

    @abstractmethod
    def value(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def block(self, statements: list[ast.stmt]) -> Exit | None: ...

    @abstractmethod
    def apply(self, callee: Value, call: Call) -> Value: ...

    @abstractmethod
    def merge(self, outcomes: list[BlockEnd], fork: Hashable) -> Value | None: ...

    @abstractmethod
    def conditional(self, node: ast.IfExp) -> Value: ...

    @abstractmethod
    def comprehend(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value: ...
