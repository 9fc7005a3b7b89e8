"""The facts about a modeling procedure that the leak rules judge, whether declared, traced or observed."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

from colsel_lint.result import Basis, Location

IN_FILE = "::"  # the key of a fit or score outside the traced script is the path of its file, this, and its key there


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
    via: tuple[Location, ...] = field(default=(), compare=False)  # the calls and files between it and the score


@dataclass(frozen=True, kw_only=True)
class TargetFeature:
    """A feature that code computes from the target."""

    column: str | None  # its name, where the code spells it out
    operation: str  # that made it: "rolling()", "shift()"
    reads: Literal["own", "later", "earlier"]  # which rows' targets it holds. Only earlier ones are known in use.
    location: Location
    key: str
    basis: Basis
    across_rows: bool = False  # a shift, window or running total, as opposed to a formula within one row


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A number that is reported."""

    name: str  # "cross_val_score", "5-fold cross-validation"
    kind: Literal["cv", "test", "train", "p-values"]
    location: Location
    key: str
    basis: Basis
    # The fits behind it that saw the rows it treats as held out. For p-values: that saw the rows tested.
    # A model that was fitted on the scored rows is here too, with the role "model".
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
    target_features: tuple[TargetFeature, ...] = ()  # among the features of the scored model
    shuffled: bool = False  # the rows are known to be shuffled before they are split
    ignored_groups: Location | None = None  # where groups were passed to folds that do not use them


@dataclass(frozen=True, kw_only=True)
class InlineWaiver:
    """`# colsel-lint: ignore[rule] reason`. It covers findings that have a location on its statement."""

    rule: str
    reason: str
    location: Location
    lines: tuple[int, int]  # the statement's first and last line, in the same cell
    shared: bool = False  # in a file that other scripts use too, so that one script cannot call it unused


@dataclass(frozen=True, kw_only=True)
class Workflow:
    path: str  # of the plan, or of the script where the trace starts
    fits: tuple[Fit, ...] = ()
    evaluations: tuple[Evaluation, ...] = ()
    not_checked: tuple[str, ...] = ()  # what this source cannot show, or could not be read
    # Where the data were lost on the way to a score, so that a leak may be unseen. These are in `not_checked` too.
    lost: tuple[str, ...] = ()
    waivers: tuple[InlineWaiver, ...] = ()
    files: tuple[str, ...] = ()  # the modules, settings files and earlier stages that were read with the script

    @property
    def held_out_scores(self) -> list[Evaluation]:
        return [evaluation for evaluation in self.evaluations if evaluation.kind in ("cv", "test")]
