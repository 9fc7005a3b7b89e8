"""The facts about a modeling procedure that the leak rules judge, whether declared, traced or observed."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from colsel_lint.result import Basis, Location

# A fit or score outside the traced script has the key "path::key within that file".
IN_FILE = "::"

# The two values of `Fit.rows` that rules tell apart from the others.
ALL_ROWS = "all rows"
TEST_ROWS = "the test rows"

Copies = Literal["exact", "noisy"]


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Something that was learnt from rows: a selector, a scaler, a resampler or a model."""

    name: str  # as its author knows it: "SelectKBest", "correlation"
    role: Literal["select", "prepare", "resample", "model"]
    saw_target: bool
    rows: str  # the rows that it was fitted on, in words
    location: Location
    key: str  # identifies it without a line number: the step, or the function and occurrence
    basis: Basis
    method: str | None = None  # the plan's name for this kind of step, where there is one
    applied: bool = False  # it is already in the table, so it cannot be undone
    undersamples: bool = False  # it only drops rows of a class at random, which changes the mix of classes
    copies: Copies | None = None  # the code stacks rows with copies of themselves
    via: tuple[Location, ...] = field(default=(), compare=False)  # the calls and files between it and the score


@dataclass(frozen=True, kw_only=True)
class TargetFeature:
    """A feature that code computes from the target."""

    column: str | None  # its name, where the code spells it out
    operation: str  # that made it: "rolling()", "shift()"
    reads: Literal["own", "later", "earlier"]  # which rows' targets it holds
    location: Location
    key: str
    basis: Basis
    across_rows: bool = False  # a shift, window or running total, as opposed to a formula within one row


class UnitOrder(NamedTuple):
    """The rows of a time series were sorted by a unit, such as a store, before they were split by position."""

    unit: str | None  # the column, where the code spells it out
    location: Location  # of the sort
    basis: Basis


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A score or a set of p-values that is reported."""

    name: str  # "cross_val_score", "5-fold cross-validation"
    kind: Literal["cv", "test", "train", "p-values"]
    location: Location
    key: str
    basis: Basis
    # The fits behind it that saw the rows that it treats as held out, or for p-values the rows that are tested.
    # A model that was fitted on the scored rows is here too, with the role "model".
    exposed: tuple[Fit, ...] = ()
    shielded: tuple[Fit, ...] = ()  # the fits behind it that did not see those rows
    # It is the best of this many candidates, compared on these same rows. None stands for an unknown number.
    candidates: int | None = 1
    chosen_at: Location | None = None  # where those candidates were compared
    split: Literal["random", "group", "time"] | None = None  # None where the source does not show it
    separates_groups: bool = False  # a run saw no group on both sides, which can be so in a split by time too
    rows: Hashable = field(default=None, compare=False)  # equal for scores on the same rows; None if not known
    reported: bool = True  # False for a plan's folds or test rows when it reports another score
    target_features: tuple[TargetFeature, ...] = ()  # among the features of the scored model
    shuffled: bool = False  # the rows are known to be shuffled before they are split
    unit_order: UnitOrder | None = None
    trains_on_later: str | None = None  # a date column in which a run saw training rows that follow scored rows
    ignored_groups: Location | None = None  # where groups were passed to folds that do not use them


@dataclass(frozen=True, kw_only=True)
class InlineWaiver:
    """`# colsel-lint: ignore[rule] reason`. It covers findings that have a location on its statement."""

    rule: str
    reason: str
    location: Location
    lines: tuple[int, int]  # the statement's first and last line, in the same cell
    shared: bool = False  # other scripts use its file too, so one script alone cannot show that it is unused
    all_users_checked: bool = False  # this run checks the whole project, and so every one of those scripts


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
