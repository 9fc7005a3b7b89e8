"""What a program did with its data, as plain records. They are related to each other only after it has ended."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from colsel_lint.libraries import Entry
from colsel_lint.observe.recording.sites import Site

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from colsel_lint.observe.recording.matrices import Positions
    from colsel_lint.observe.recording.snapshot import Snapshot


@dataclass(frozen=True)
class Blueprint:
    """How to build an unfitted estimator like the program's, which may be changed or gone by then."""

    maker: Callable[..., Any]
    params: Mapping[str, Any]


@dataclass(eq=False, kw_only=True)
class Event:
    name: str  # the class or function, as the program knows it
    site: Site
    time: int = 0  # its place among the events and snapshots
    # Inside a call such as cross_val_score. Recorded only to see the matrix that reaches the model.
    inner: bool = False


@dataclass(eq=False, kw_only=True)
class FitCall(Event):
    """Something learnt from rows."""

    entry: Entry
    X: Snapshot
    y: NDArray[Any] | None = None
    target_name: str | None = None
    blueprint: Blueprint | None = None  # None for the program's own classes, which are never run again
    is_classifier: bool = False
    predicts: bool = True  # also true of some transformers, such as k-means and LDA
    options: tuple[str, ...] = ()  # further arguments of the fit, such as sample_weight
    support: Positions | None = None  # the columns that a selector keeps
    used: Positions | None = None  # the columns that a ColumnTransformer does not drop
    importance: NDArray[Any] | None = None  # a score for each column, from which the program may choose
    importance_name: str | None = None  # where the program finds it: "coef_"
    output: Snapshot | None = None  # a resampler's rows
    stopped_on: Snapshot | None = None  # the rows that early stopping watched
    search: CrossValidated | None = None  # that picked its parameters
    result: Any = None  # of statsmodels


@dataclass(eq=False, kw_only=True)
class Transformed(Event):
    fit: FitCall
    X: Snapshot
    output: Snapshot


@dataclass(eq=False, kw_only=True)
class Predicted(Event):
    """`name` is the method. A call of `score` has its target and score in place of predictions."""

    fit: FitCall
    X: Snapshot
    values: NDArray[Any] | None = None
    y: NDArray[Any] | None = None
    score: float | None = None


@dataclass(eq=False, kw_only=True)
class MetricCalled(Event):
    function: Callable[..., Any]
    arrays: tuple[NDArray[Any], NDArray[Any]]  # the truth and the predictions, though programs often swap them
    options: Mapping[str, Any]
    score: float | None  # None for a curve or a report


@dataclass(eq=False, kw_only=True)
class DrawnSplit(Event):
    X: Snapshot
    train: Positions
    test: Positions
    method: str | None  # as a plan names it: "kfold", "stratified", "group" or "time". None if not known.
    shuffled: bool
    group: str | None = None  # the name of the column that it was given as groups


@dataclass(eq=False, kw_only=True)
class CrossValidated(Event):
    """One call that splits, fits and scores: cross_val_score, a search, or a booster's cv."""

    model: FitCall  # the estimator as a whole, with all the rows that it was given
    parts: tuple[tuple[str, Entry], ...] = ()  # its steps, which are fitted inside each fold
    splits: list[DrawnSplit] = field(default_factory=list)
    folds: int | None = None  # how many there were
    groups: NDArray[Any] | None = None
    scoring: Any = None
    scores: tuple[float, ...] = ()
    predictions: NDArray[Any] | None = None  # of cross_val_predict
    method: str = "predict"  # that made those
    candidates: int = 1
    is_search: bool = False
    first_fit: FitCall | None = None  # the final model in the first fold, if that ran in this process
