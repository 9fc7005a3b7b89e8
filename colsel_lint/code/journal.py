"""What happened while the code was followed, and the record of one call."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from colsel_lint.code.rows import Rows, Style
from colsel_lint.code.values import Estimator, Fits, Prediction, Site, Step, Value


@dataclass(eq=False, slots=True, kw_only=True)
class Score:
    """A number that was computed from a model. Whether it is the one reported is decided at the end."""

    name: str
    kind: Literal["cv", "test", "train", "p-values"]
    site: Site
    time: int
    rows: Rows  # that were scored
    trained_on: Rows
    fits: Fits
    target: str | None
    tuned: frozenset[Step] = frozenset()  # the choices behind the model's hyperparameters
    choice: Step | None = None  # stands for whatever is picked by this score
    best_of: Step | None = None  # it is the winning score of this search
    in_sweep: bool = False  # computed once for each value of some setting
    nested: bool = False  # it cross-validates a whole search
    inferred: bool = False
    style: Style | None = None


class Shown(NamedTuple):
    """A selection or ranking that the author could see, and may type back in."""

    step: Step
    time: int
    statement: int
    columns: frozenset[Hashable] | None


@dataclass
class Journal:
    steps: list[Step] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    winners: list[Score] = field(default_factory=list)  # the best of a hand-made sweep, when it is printed
    predictions: list[Prediction] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)
    pvalues: dict[Step, Estimator] = field(default_factory=dict)  # read, and reported only if printed
    trials: dict[Estimator, Score] = field(default_factory=dict)  # the score that steers each study
    files: dict[Hashable, Value] = field(default_factory=dict)  # what was written or read, by its path
    picks: dict[frozenset[Hashable], int] = field(default_factory=dict)  # when each column list was first used
    used: dict[str, int] = field(default_factory=dict)  # when each column was last used on its own
    # The state of the walk
    control: frozenset[Step] = frozenset()  # the choices that decide whether this code runs
    sweeps: int = 0  # enclosing loops over a setting
    called: bool = True  # False inside a function that the file never calls
    statement: int = 0  # top-level statements so far
    time: int = 0

    def now(self) -> int:
        self.time += 1
        return self.time

    def end_script(self) -> None:
        """The winner of a hand-made sweep is the result, unless something is scored after it."""
        last = max((score.time for score in self.scores if score.kind in ("cv", "test")), default=0)
        self.scores += [winner for winner in self.winners[-1:] if winner.time > last]
        self.called = False

    def learn(self, step: Step) -> Step:
        self.steps.append(step)
        return step

    def show(self, step: Step, columns: frozenset[Hashable] | None = None) -> None:
        self.shown.append(Shown(step, self.now(), self.statement, columns))


@dataclass(slots=True)
class Call:
    name: str  # the last part of what is called
    args: list[Value]
    keywords: dict[str, Value]
    site: Site
    journal: Journal
    invoke: Callable[[Value, list[Value]], Value]  # calls a function that was passed in
    chain: tuple[Site, ...]  # the calls that led here
    path: Callable[[], Hashable] = object  # identifies the file that the first argument would name

    def arg(self, position: int | None, *names: str) -> Value | None:
        for name in names:
            if name in self.keywords:
                return self.keywords[name]
        return self.args[position] if position is not None and position < len(self.args) else None

    def operands(self) -> list[Value]:
        return [*self.args, *self.keywords.values()]


def mark_compared(value: Value) -> None:
    for step in value.choices:
        step.compared = True
