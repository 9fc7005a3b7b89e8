"""What happened while the code was followed, and the record of one call."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from colsel_lint.code.state.disk import Disk
from colsel_lint.code.state.heap import Heap
from colsel_lint.code.state.rows import Rows, Style, is_traced
from colsel_lint.code.state.values import Estimator, Fits, Prediction, Site, Step, Training, Value, tick

Arms = tuple[tuple[int, int], ...]  # for each enclosing `if`: which one it is, and which of its arms


@dataclass(eq=False, slots=True, kw_only=True)
class Score:
    """A number that was computed from a model. Whether it is the one reported is decided at the end."""

    name: str
    kind: Literal["cv", "test", "train", "p-values"]
    site: Site
    time: int
    rows: Rows  # that were scored
    training: Training
    fits: Fits
    choice: Step | None = None  # stands for whatever is picked by this score
    best_of: Step | None = None  # it is the winning score of this search
    in_sweep: bool = False  # computed once for each value of some setting
    nested: bool = False  # it cross-validates a whole search
    inferred: bool = False
    style: Style | None = None
    ignored_groups: Site | None = None
    arms: Arms = ()

    def may_follow(self, other: "Score") -> bool:
        """Two arms of an `if` have no order, since the script may be run once for each."""
        arms = dict(other.arms)
        return self.time > other.time or any(arms.get(branch, arm) != arm for branch, arm in self.arms)


class Shown(NamedTuple):
    """A selection or ranking that the author could see, and may type back in."""

    step: Step
    time: int
    statement: int
    columns: frozenset[Hashable] | None


class Forward(NamedTuple):
    """A pass of data through a neural network. It was training if `backward` follows."""

    network: Estimator
    data: Value
    prediction: Prediction | None
    target: Value | None = None


class Node(NamedTuple):
    """A step of a Kedro pipeline."""

    function: Value
    inputs: Value
    outputs: Value
    site: Site


@dataclass
class Journal:
    disk: Disk
    settings: Callable[[str], object]  # the content of the project's YAML, TOML or JSON file at a path, or None
    heap: Heap = field(default_factory=Heap)
    steps: list[Step] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    winners: list[Score] = field(default_factory=list)  # the best of a hand-made sweep, when it is printed
    predictions: list[Prediction] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)
    lost: list[Step] = field(default_factory=list)  # behind scores whose model could not be traced
    pvalues: dict[Step, Estimator] = field(default_factory=dict)  # read, and reported only if shown
    trials: dict[Step, Score] = field(default_factory=dict)  # the score that picked the winner of each study
    picks: dict[frozenset[Hashable], int] = field(default_factory=dict)  # when each column list was first used
    used: dict[str, int] = field(default_factory=dict)  # when each column was last used on its own
    nodes: list[Node] = field(default_factory=list)  # defined, and still to be run
    forward: Forward | None = None  # the latest
    # The state of the walk
    control: frozenset[Step] = frozenset()  # the choices that decide whether this code runs
    arms: Arms = ()
    sweeps: int = 0  # enclosing loops over a setting
    called: bool = True  # False inside a function that nothing calls
    statement: int = 0  # statements of the script so far
    traced_fits: int = 0
    changes_to_data: int = 0  # assignments of traced tables to objects or columns

    def now(self) -> int:
        return tick()

    def end_script(self) -> None:
        """The winner of a hand-made sweep is the result, unless something is scored after it."""
        held_out = [score for score in self.scores if score.kind in ("cv", "test")]
        self.scores += [
            winner for winner in self.winners[-1:] if not any(score.may_follow(winner) for score in held_out)
        ]
        self.called = False

    def learn(self, step: Step) -> Step:
        self.steps.append(step)
        self.traced_fits += is_traced(step.rows)
        return step

    def report(self, score: Score) -> None:
        score.arms = self.arms
        self.scores.append(score)

    def show(self, step: Step, columns: frozenset[Hashable] | None = None) -> None:
        self.shown.append(Shown(step, self.now(), self.statement, columns))


@dataclass(slots=True)
class Call:
    name: str  # the last part of what is called
    args: list[Value]
    keywords: dict[str, Value]
    site: Site
    journal: Journal
    apply: Callable[[Value, "Call"], Value]  # calls a value, such as a function that was passed in
    package: str = ""  # that the function is from

    def arg(self, position: int | None, *names: str) -> Value | None:
        for name in names:
            if name in self.keywords:
                return self.keywords[name]
        return self.args[position] if position is not None and position < len(self.args) else None

    def operands(self) -> list[Value]:
        return [*self.args, *self.keywords.values()]

    def invoke(self, function: Value, args: list[Value], keywords: dict[str, Value] | None = None) -> Value:
        return self.apply(function, Call("", args, keywords or {}, self.site, self.journal, self.apply))


def mark_compared(value: Value) -> None:
    for step in value.choices:
        step.compared = True
