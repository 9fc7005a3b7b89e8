"""The facts about a modeling procedure that the leak rules judge, whether declared or traced in code."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

from colsel_lint.result import Basis, Location


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Something learnt from rows."""

    name: str  # as its author knows it: "SelectKBest", "correlation"
    role: Literal["select", "prepare", "resample", "model"]
    saw_target: bool
    rows: str  # in words: "all rows", "the test rows"
    location: Location
    key: str  # identifies it without a line number: the step, or the function and occurrence
    basis: Basis
    method: str | None = None  # the plan's name for this kind of step, where there is one
    applied: bool = False  # already in the table, so it cannot be undone


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A number that is reported."""

    name: str  # "cross_val_score", "5-fold cross-validation"
    kind: Literal["cv", "test", "train", "p-values"]
    location: Location
    key: str
    basis: Basis
    # The fits behind it that saw the rows it treats as held out. For p-values: that saw the rows tested.
    exposed: tuple[Fit, ...] = ()
    # The fits behind it that did not.
    shielded: tuple[Fit, ...] = ()
    # It is the best of this many candidates, compared on these same rows. None: several, number unknown.
    candidates: int | None = 1
    chosen_at: Location | None = None  # where those candidates were compared
    # How the rows were split. None where the source does not show it.
    split: Literal["random", "group", "time"] | None = None
    rows: Hashable = field(default=None, compare=False)  # equal for scores on the same rows; None if not known
    reported: bool = True  # False for a plan's folds or test rows when it reports another score


@dataclass(frozen=True, kw_only=True)
class InlineWaiver:
    """`# colsel-lint: ignore[rule] reason`. It covers findings that have a location on its statement."""

    rule: str
    reason: str
    location: Location
    lines: tuple[int, int]  # the statement's first and last line, in the same cell


@dataclass(frozen=True, kw_only=True)
class Workflow:
    path: str
    fits: tuple[Fit, ...] = ()
    evaluations: tuple[Evaluation, ...] = ()
    not_checked: tuple[str, ...] = ()  # what this source cannot show, or could not be read
    waivers: tuple[InlineWaiver, ...] = ()
