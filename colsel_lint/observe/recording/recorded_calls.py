"""The calls that a program made with its data, as plain records. They are linked only after the program has ended."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from colsel_lint.libraries import Entry
from colsel_lint.observe.recording.call_sites import Site

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from colsel_lint.observe.recording.matrices import Positions
    from colsel_lint.observe.recording.snapshot import Snapshot


@dataclass(frozen=True)
class EstimatorSpec:
    """How to build an unfitted copy of an estimator. The program may change or delete the estimator itself."""

    constructor: Callable[..., Any]
    params: Mapping[str, Any]

    def build(self) -> Any:
        return self.constructor(**self.params)


@dataclass(frozen=True)
class FitOptions:
    """The arguments of a fit besides its features and target."""

    weights: NDArray[Any] | None = None
    repeatable: Mapping[str, Any] = field(default_factory=dict)  # that suit any rows, such as `cat_features`
    unrepeatable: tuple[str, ...] = ()  # the names of the others, such as `init_score`


@dataclass(frozen=True)
class EarlyStopping:
    """The rows on which a booster chose its number of rounds."""

    X: Snapshot
    rounds: int
    options: Mapping[str, Any]  # the arguments of `fit` that say when to stop


@dataclass(frozen=True)
class BoosterData:
    """The contents of a LightGBM Dataset, an XGBoost DMatrix or a CatBoost Pool."""

    X: Snapshot
    y: NDArray[Any] | None
    target_name: str | None
    options: FitOptions


@dataclass(eq=False, kw_only=True)
class RecordedCall:
    name: str  # of the class or function
    site: Site
    order: int = 0  # calls and snapshots are numbered together, in the order in which they happened
    # Made inside a call such as cross_val_score, and recorded only to see the matrix that reaches the model.
    is_internal: bool = False


@dataclass(eq=False, kw_only=True)
class FitCall(RecordedCall):
    """Any call that learns from rows: the fit of a model, a transformer or a sampler, or a ranking of columns."""

    entry: Entry
    X: Snapshot
    y: NDArray[Any] | None = None
    target_name: str | None = None
    spec: EstimatorSpec | None = None  # None for the user's own classes, which are never run again
    is_classifier: bool = False
    predicts: bool = True  # also true of some transformers, such as k-means and LDA
    options: FitOptions = FitOptions()
    early_stopping: EarlyStopping | None = None
    continues: FitCall | None = None  # the earlier fit that `partial_fit` adds to
    support: Positions | None = None  # the columns that a selector keeps
    used_columns: Positions | None = None  # the columns that a ColumnTransformer does not drop
    importance: NDArray[Any] | None = None  # a score for each column, by which the program may choose columns
    importance_name: str | None = None  # the attribute that holds it, such as "coef_"
    resampled: Snapshot | None = None  # the output of a sampler
    search: ValidationCall | None = None  # the search that chose its parameters
    statsmodels_result: Any = None


@dataclass(eq=False, kw_only=True)
class TransformCall(RecordedCall):
    fit: FitCall
    X: Snapshot
    output: Snapshot


@dataclass(eq=False, kw_only=True)
class PredictCall(RecordedCall):
    """`name` is that of the method. A call of `score` has a target and a score, and no predictions."""

    fit: FitCall
    X: Snapshot
    predictions: NDArray[Any] | None = None
    y: NDArray[Any] | None = None
    score: float | None = None


@dataclass(eq=False, kw_only=True)
class MetricCall(RecordedCall):
    function: Callable[..., Any]
    arrays: tuple[NDArray[Any], NDArray[Any]]  # the truth and the predictions, which programs often swap
    options: Mapping[str, Any]
    score: float | None  # None for a curve or a report


@dataclass(eq=False, kw_only=True)
class DrawnSplit(RecordedCall):
    """One fold that a splitter gave."""

    X: Snapshot
    train: Positions
    test: Positions
    method: str | None  # as a plan names it: "kfold", "stratified", "group" or "time". None if it is not known.
    shuffled: bool
    group: str | None = None  # the name of the column that was passed as groups


@dataclass(eq=False, kw_only=True)
class ValidationCall(RecordedCall):
    """One call that splits, fits and scores: cross_val_score, a search, or a booster's `cv`."""

    model: FitCall  # the estimator as a whole, with all the rows that the call was given
    steps: tuple[tuple[str, Entry], ...] = ()  # of its pipeline, which are fitted inside each fold
    splits: list[DrawnSplit] = field(default_factory=list)
    fold_count: int | None = None
    groups: NDArray[Any] | None = None
    scoring: Any = None
    scores: tuple[float, ...] = ()
    predictions: NDArray[Any] | None = None  # of cross_val_predict
    method: str = "predict"  # that made the predictions
    candidates: int = 1
    is_search: bool = False
    first_fit: FitCall | None = None  # the first fit of the final model, if that ran in this process
