"""What has happened so far in one run through a script, and the record of one call."""

import ast
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from colsel_lint.code.state.decisions import Decisions
from colsel_lint.code.state.disk import Disk
from colsel_lint.code.state.heap import Heap
from colsel_lint.code.state.loops import Loop
from colsel_lint.code.state.rows import Rows, Style, is_traced
from colsel_lint.code.state.traced_values import Estimator, Fits, Prediction, Site, TracedStep, Training, Value, tick

Arms = tuple[tuple[int, int], ...]  # for each enclosing `if`: which one it is, and which of its arms


@dataclass(eq=False, slots=True, kw_only=True)
class Score:
    """A number that was computed from a model. Whether it is the reported one is decided at the end."""

    name: str
    kind: Literal["cv", "test", "train", "p-values"]
    site: Site
    time: int
    rows: Rows  # that were scored
    training: Training
    fits: Fits
    choice: TracedStep | None = None  # stands for whatever is picked by this score
    best_of: TracedStep | None = None  # it is the winning score of this search
    in_sweep: bool = False  # it is computed once for each value of some setting
    in_model_loop: bool = False  # it is computed once for each of several models
    nested: bool = False  # it cross-validates a whole search
    inferred: bool = False
    unseen: bool = False  # only the predictions are made here, and they are presumed to be scored elsewhere
    ignores_class_mix: bool = False  # as ROC AUC and recall do
    style: Style | None = None
    ignored_groups: Site | None = None
    arms: Arms = ()

    @property
    def is_held_out(self) -> bool:
        return self.kind in ("cv", "test")

    def may_follow(self, other: "Score") -> bool:
        """Two arms of an `if` have no order, since the script may be run once for each."""
        other_arms = dict(other.arms)
        return self.time > other.time or any(other_arms.get(branch, arm) != arm for branch, arm in self.arms)


class Shown(NamedTuple):
    """A selection or ranking that the author could see, and may type back in."""

    step: TracedStep
    time: int
    statement: int
    columns: frozenset[Hashable] | None


class ForwardPass(NamedTuple):
    """A pass of data through a neural network. It was training if `backward` follows."""

    network: Estimator
    data: Value
    prediction: Prediction | None
    target: Value | None = None


class KedroNode(NamedTuple):
    function: Value
    inputs: Value
    outputs: Value
    site: Site


@dataclass
class Journal:
    disk: Disk
    decisions: Decisions
    settings: Callable[[str], object]  # the content of the project's YAML, TOML or JSON file at a path, or None
    command_line: Callable[[], Sequence[str] | None]  # the arguments that a Makefile or the like gives the script
    heap: Heap = field(default_factory=Heap)

    # Events
    steps: list[TracedStep] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    winners: list[Score] = field(default_factory=list)  # the best score of a loop, when it is printed
    predictions: list[Prediction] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)
    lost: list[TracedStep] = field(default_factory=list)  # behind scores whose model could not be traced
    pvalues: dict[TracedStep, Estimator] = field(default_factory=dict)  # that were read, and are reported only if shown
    trials: dict[TracedStep, Score] = field(default_factory=dict)  # the score that picked the winner of each study
    list_first_used: dict[frozenset[Hashable], int] = field(default_factory=dict)  # for each typed list of columns
    column_last_used: dict[str, int] = field(default_factory=dict)  # on its own
    pending_nodes: list[KedroNode] = field(default_factory=list)
    frameworks: dict[ast.AST, str] = field(default_factory=dict)  # for each function, unknown code that was given it
    last_forward: ForwardPass | None = None

    # Where the interpreter is
    control: frozenset[TracedStep] = frozenset()  # the choices that decide whether this code runs
    arms: Arms = ()
    sweeps: int = 0  # enclosing loops over a setting
    over_models: bool | None = None  # whether the innermost loop, folds apart, is over models; None outside loops
    loop: Loop | None = None  # the innermost one whose items are not known
    counting_loop: Loop | None = None  # the same, if it goes over numbers
    is_called: bool = True  # False inside a function that nothing calls
    statement: int = 0  # statements of the script so far

    # Counts that show whether a call did anything with data
    traced_fits: int = 0
    changes_to_data: int = 0
    untraced_metrics: int = 0  # of predictions whose model is not known

    def end_script(self) -> None:
        """The last printed winner of a loop is the result, unless something is scored after it."""
        if self.winners:
            winner = self.winners[-1]
            if not any(score.is_held_out and score.may_follow(winner) for score in self.scores):
                self.scores.append(winner)
        self.is_called = False

    @contextmanager
    def looping(self, iterable: Value) -> Iterator[None]:
        """Around a pass that stands for any item."""
        loop, outer_loops = Loop(), (self.loop, self.counting_loop)
        self.loop = loop
        self.counting_loop = loop if iterable.form == "number" else None
        yield
        loop.end = tick()
        self.loop, self.counting_loop = outer_loops

    def learn(self, step: TracedStep) -> TracedStep:
        self.steps.append(step)
        if is_traced(step.rows):
            self.traced_fits += 1
        return step

    def report(self, score: Score) -> None:
        score.arms = self.arms
        self.scores.append(score)

    def show(self, step: TracedStep, columns: frozenset[Hashable] | None = None) -> None:
        self.shown.append(Shown(step, tick(), self.statement, columns))


@dataclass(slots=True)
class Call:
    """One call in the user's code, with its evaluated arguments."""

    name: str  # the last part of what is called
    args: list[Value]
    keywords: dict[str, Value]
    site: Site
    journal: Journal
    apply: Callable[[Value, "Call"], Value]  # calls a value, such as a function that was passed in
    package: str = ""  # that the function is from

    def arg(self, position: int | None, *names: str) -> Value | None:
        """The argument with one of these names, or else the one at this position."""
        if self.keywords:
            for name in names:
                if name in self.keywords:
                    return self.keywords[name]
        return self.args[position] if position is not None and position < len(self.args) else None

    def operands(self) -> list[Value]:
        return [*self.args, *self.keywords.values()]

    def with_args(self, *args: Value) -> "Call":
        """The same call, with only these arguments."""
        return Call(self.name, list(args), {}, self.site, self.journal, self.apply, self.package)

    def invoke(self, function: Value, args: list[Value], keywords: dict[str, Value] | None = None) -> Value:
        return self.apply(function, Call("", args, keywords or {}, self.site, self.journal, self.apply))
