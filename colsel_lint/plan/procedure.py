"""A modeling procedure as a plan or a live estimator declares it: steps, a model, folds and what is reported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any, Literal

from colsel_lint.plan.methods.penalties import Penalty
from colsel_lint.plan.methods.short_names import Method
from colsel_lint.result import Location

FitOn = Literal["all", "non-test", "train", "external"]
Splitting = Literal["kfold", "stratified", "group", "time", "holdout", "none"]
Score = Literal["cv", "test", "train", "none"]
PValues = Literal["none", "same-rows", "held-out", "selective", "exploratory"]
Importance = Literal["none", "impurity", "permutation", "grouped"]
Coefficients = Literal["none", "associations", "effects"]

DEFAULT_FOLDS = 5  # as in scikit-learn


@dataclass(frozen=True, kw_only=True)
class Step:
    """One step, or the model."""

    spec: Method  # what kind of step it is. A class or an object gets that of the nearest short name
    name: str  # as its author knows it: "correlation", "SelectKBest"
    key: str  # unique in the procedure, and the `key` of its Fit
    location: Location
    path: str | None = None  # of the class, if a plan names one. `parameters` and `search` are then the class's own
    penalty: Penalty | None = None
    fit_on: FitOn = "train"
    applied: bool = False  # the table already holds its output
    parameters: Mapping[str, Any] = field(default_factory=dict)  # all that are not searched, defaults filled in
    search: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # two or more values each
    params: Mapping[str, Any] = field(default_factory=dict)  # beside a short name: recorded, not replayed

    @property
    def method(self) -> str:
        return self.spec.name

    @property
    def is_class(self) -> bool:
        return self.path is not None

    @property
    def first_values(self) -> dict[str, Any]:
        """The parameters of the first candidate."""
        return {**self.parameters, **{name: values[0] for name, values in self.search.items()}}

    @property
    def selects(self) -> bool:
        return self.spec.kind in ("unsupervised", "filter", "wrapper", "embedded", "manual")

    @property
    def resamples(self) -> bool:
        return self.spec.kind == "resample"

    @property
    def replayable(self) -> bool:
        """Whether the experiments can fit this step again."""
        if self.applied or self.method == "manual":
            return False
        # If a selector was fitted on other data, the table's features are taken to be its choice.
        return not (self.selects and self.fit_on == "external")

    @property
    def candidates(self) -> int:
        """How many combinations of its parameters are searched."""
        recorded = [values for values in self.params.values() if isinstance(values, list) and values]
        return prod(len(values) for values in (*self.search.values(), *recorded))


@dataclass(frozen=True, kw_only=True)
class Validation:
    """How rows are held out. `holdout` is one split that holds out 1/`folds` of the non-test rows."""

    location: Location
    method: Splitting | None = "kfold"  # None: a live splitter that we do not know
    folds: int = DEFAULT_FOLDS
    repeats: int | None = None  # None: enough for a stable score
    gap: int = 0  # distinct times left out between the training rows and the scored ones
    metric: str | None = None  # None: r2 for a number, accuracy for classes
    nested: bool = False
    test_size: float | None = None
    test_data: Path | None = None
    test_uses: int = 1

    @property
    def has_test_rows(self) -> bool:
        return self.test_size is not None or self.test_data is not None


@dataclass(frozen=True, kw_only=True)
class Reporting:
    # Settled on loading: "none" where nothing declares a score. One holdout without test rows is "cv".
    score: Score = "none"
    claimed: float | None = None
    p_values: PValues = "none"
    importance: Importance = "none"
    coefficients: Coefficients = "none"
    causal_basis: str | None = None

    @property
    def has_score(self) -> bool:
        return self.score != "none" or self.claimed is not None


@dataclass(frozen=True, kw_only=True)
class Live:
    """A user's own objects. They are cloned for replay, never fitted or changed."""

    estimator: Any
    cv: Any = None  # as scikit-learn takes it; None where none was given
    groups: Any = None  # one label for each row, or None: the table's group column, if it has one
    candidates: int | None = 1  # of its search objects; None where a number cannot be told
    scoring: Any = None  # the scorer, or its name, that the user gave beside the estimator


@dataclass(frozen=True, kw_only=True)
class Procedure:
    location: Location  # of the plan or estimator as a whole
    steps: tuple[Step, ...] = ()
    model: Step | None = None
    validation: Validation | None = None
    reporting: Reporting = field(default_factory=Reporting)
    live: Live | None = None  # if given, this is what is replayed, and `steps` and `model` only describe it
    not_checked: tuple[str, ...] = ()
    places: Mapping[str, Location] = field(default_factory=dict)  # by dotted key: "reporting.p_values"

    @property
    def steps_and_model(self) -> tuple[Step, ...]:
        return (*self.steps, self.model) if self.model else self.steps

    @property
    def model_family(self) -> Literal["linear", "tree", "other"] | None:
        if self.model is None:
            return None
        kind = self.model.spec.kind
        return kind if kind == "linear" or kind == "tree" else "other"

    @property
    def can_replay_model(self) -> bool:
        return self.model is not None and (self.model.is_class or self.model.method != "other")

    @property
    def has_users_estimators(self) -> bool:
        """Whether the user chose the classes and their parameters, so that a failure to fit is not a bug of ours."""
        return self.live is not None or any(step.is_class for step in self.steps_and_model)

    @property
    def candidates(self) -> int:
        """How many combinations of parameters the steps and the model of a plan search."""
        return prod(step.candidates for step in self.steps_and_model)

    @property
    def searched_candidates(self) -> int | None:
        """The same for a plan or a live estimator. None: several, but their number is not known."""
        return self.live.candidates if self.live else self.candidates

    def rows_of(self, step: Step) -> FitOn:
        """The rows that a step is really fitted on: "non-test" means little where no test rows are set aside."""
        if step.fit_on == "non-test" and self.validation and not self.validation.has_test_rows:
            return "train" if self.validation.method == "holdout" else "all"
        return step.fit_on

    def place(self, *keys: str) -> Location:
        """Where the first of these keys that the plan has is written."""
        return next((self.places[key] for key in keys if key in self.places), self.location)
