"""A procedure that is ready to run: its rows, its pipeline, its folds, and the faults in them.

Plans, live estimators and watched programs all become a `Study`, and every experiment starts from one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from colsel_lint.experiments.evaluation.cross_validation import CrossValidation, Scores
from colsel_lint.experiments.evaluation.fitting import Exposure, Fitter, Steps, is_sampler, parts_of
from colsel_lint.experiments.evaluation.holdout_scheme import HoldoutScheme
from colsel_lint.experiments.evaluation.parallel import Worker
from colsel_lint.experiments.evaluation.scorer import Scorer
from colsel_lint.experiments.evaluation.splitter import Split, faults_of
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset, take_rows
from colsel_lint.stats.arrays import Indices

# The key of a step that saw held-out rows; or "search" with no outer loop, "train" for a score on the training rows,
# "columns" that give the target away, or one of the faults of folds: "split", "dates" and "copies".
Fault = int | str
FEWEST_TO_COMPARE = 30  # rows


@dataclass(frozen=True)
class ExposedStep:
    name: str  # as its author knows it
    parts: tuple[str, ...]  # its names in the pipeline, after those of any steps that it needs
    rows: Literal["all", "non-test"] | Indices = "all"
    cross_fitted: bool = True


@dataclass(frozen=True)
class Pipelines:
    """The steps and the model, once for each candidate of a search."""

    candidates: Sequence[Steps]
    exposed: Mapping[Fault, ExposedStep] = field(default_factory=dict)
    takes_arrays: bool = False  # they need neither names nor categories, and an array is several times as quick


@dataclass(frozen=True, kw_only=True)
class Costs:
    """Estimated milliseconds for one set of folds."""

    corrected: float
    shuffled: float  # the declared procedure, on another target


@dataclass(kw_only=True)
class Study:
    data: Dataset
    pipelines: Pipelines
    scorer: Scorer
    scheme: HoldoutScheme
    costs: Costs
    unnested: bool = False  # the reported score is that of the best candidate
    leaking: tuple[str, ...] = ()
    declared: Sequence[float] | None = None  # the scores that a program itself got, which are then not computed again
    claimed: float | None = None
    corrected_already: tuple[str, ...] = ()  # words for what was corrected before the rows were handed over
    is_declared: bool = True  # False where the model or the folds are our own choice
    is_live: bool = False  # an estimator cannot show what was done to its table before
    irreparable: str | None = None  # why no corrected score exists
    can_shuffle: bool = True  # False where a step that saw the target cannot be run again
    notes: Sequence[str] = ()  # every way in which this is less than the procedure, or had to add to it
    seed: int = 0
    worker: Worker = field(default_factory=Worker)

    @property
    def candidates(self) -> Sequence[Steps]:
        return self.pipelines.candidates

    @cached_property
    def faults(self) -> tuple[Fault, ...]:
        found: list[Fault] = [*self.pipelines.exposed]
        if self.unnested:
            found.append("search")
        if self.scheme.score == "train":
            found.append("train")
        found += self._fold_faults()
        return (*found, "columns") if self.leaking else tuple(found)

    def _fold_faults(self) -> list[Fault]:
        data, scheme = self.data, self.scheme
        if data.groups is None and data.time is None and data.copies is None:
            return []

        def faults_after(corrected: set[Fault]) -> set[Fault]:
            if scheme.score == "train":  # its folds are those that would replace it
                corrected = {"train", *corrected}
            return {*faults_of(data, chain.from_iterable(scheme.folds(data, corrected)))}

        found = faults_after(set())
        if scheme.score == "test" and data.is_test.any():
            found &= {"copies"}  # the rows of a test table cannot be split in another way
        if scheme.splitter.kind == "time" and data.time is None:
            found.discard("split")  # the order of the rows stands for time, which goes before groups
        if data.copies is not None and found and "copies" not in found:
            found |= faults_after(found)  # folds that are drawn again may part copies that these did not
        return [fault for fault in ("split", "dates", "copies") if fault in found]

    def refuse_few_rows(self) -> None:
        if (rows := len(self.data.own_rows)) < FEWEST_TO_COMPARE:
            raise CannotMeasure(f"{rows} rows are too few to compare held-out scores")

    @cached_property
    def non_test_rows(self) -> Indices:
        return self.scheme.non_test_rows(self.data, self.faults)

    @cached_property
    def corrected(self) -> Scores:
        return self.score(what="corrected score")

    @cached_property
    def folded(self) -> Study:
        """The same on several folds, even where a single split is reported."""
        scheme = self.scheme
        if scheme.score != "test" and not scheme.splitter.share:
            return self
        splitter = replace(scheme.splitter, share=None, repeats=1)
        return replace(self, scheme=replace(scheme, score="cv", splitter=splitter, given=None))

    def score(self, left_in: Collection[Fault] = (), what: str = "") -> Scores:
        """The reported score, from the procedure with only these of its faults left in."""
        corrected: set[Fault] = set(self.faults).difference(left_in)
        if self.corrected_already:
            corrected.add("before")
        return self._run(corrected, self.worker, what)

    def score_shuffled(self, donors: Indices, one_fold: int | None = None) -> float:
        """The declared procedure on one set of folds, with each row's target taken from its donor."""
        donated = replace(self.data, X=self.data.all_rows).take(donors)  # the features need no copy
        data = replace(self.data, y=donated.y, event=donated.event, offset=donated.offset)
        shuffled = replace(self, data=data, scheme=self.scheme.once())
        return shuffled._run((), Worker(), "", one_fold).mean

    def with_leaking(self, columns: Collection[str]) -> Self:
        """The same, where leaving these columns out is one of the corrections."""
        used = tuple(name for name in columns if name in self.data.names)
        return replace(self, leaking=used) if used else self

    def without(self, columns: Collection[str]) -> Study:
        """The same with nothing to learn from these columns. They become constant, since a pipeline may name them."""
        if not columns:
            return self
        first_row = np.zeros(len(self.data), dtype=np.intp)
        X = with_values_from(self.data, self.data.all_rows, columns, first_row)
        return replace(self, data=replace(self.data, X=X), leaking=())

    def cross_validation(self, y: Any = None) -> CrossValidation:
        """With every step on the training rows, and perhaps another target."""
        data = self._input if y is None else self._input.with_target(y)
        return CrossValidation(Fitter(data), self.candidates, self.scorer)

    def inner_splits(self, data: Dataset, corrected: Collection[Fault]) -> Callable[[Indices], list[Split]]:
        splitter = self.scheme.splitter_for(data, corrected)
        return lambda rows: splitter.once(data, rows)

    @cached_property
    def _input(self) -> Dataset:
        if not self.pipelines.takes_arrays:
            return self.data
        return replace(self.data, X=np.ascontiguousarray(self.data.X, dtype=float))

    def _run(self, corrected: Collection[Fault], worker: Worker, what: str, one_fold: int | None = None) -> Scores:
        if "columns" in corrected and self.leaking:
            return self.without(self.leaking)._run(corrected, worker, what, one_fold)
        picks_best = self.unnested and "search" not in corrected
        if picks_best and len(self.candidates) == 1:
            return self._own_best_score()
        fitter, candidates, scheme = self._before_split(corrected)
        folds = scheme.folds(fitter.data, corrected)
        if one_fold is not None:
            folds = [[folds[0][-1 - one_fold % len(folds[0])]]]
        validation = CrossValidation(fitter, candidates, self.scorer, worker)
        if picks_best:
            return validation.best(folds, what)
        return validation.nested(folds, self.inner_splits(fitter.data, corrected), what)

    def _before_split(self, corrected: Collection[Fault]) -> tuple[Fitter, Sequence[Steps], HoldoutScheme]:
        """Runs any sampler that is left ahead of the split, since the folds are then cut from its rows."""
        exposures: dict[str, Exposure] = {}
        for fault, step in self.pipelines.exposed.items():
            if fault not in corrected:
                exposure = Exposure(self._rows_seen(step, corrected), step.cross_fitted)
                exposures |= dict.fromkeys(step.parts, exposure)
        fitter, scheme, steps, start = Fitter(self._input, exposures), self.scheme, self.candidates[0], 0
        for end, (name, sampler) in enumerate(steps, 1):
            if name not in exposures or not is_sampler(sampler):
                continue
            if any(other[:end] != steps[:end] for other in self.candidates):
                raise CannotMeasure("a search among the steps up to a sampler that saw the scored rows is not replayed")
            saw_all = len(fitter.exposures[name].rows) == len(fitter.data)
            # A user's own splits are of other rows, and the test rows may be set aside already.
            scheme = replace(scheme, given=None, test_share=scheme.test_share if saw_all else None)
            fitter, start = fitter.after_sampler(steps[start:end]), end
        return fitter, [candidate[start:] for candidate in self.candidates], scheme

    def _rows_seen(self, step: ExposedStep, corrected: Collection[Fault]) -> Indices:
        if not isinstance(step.rows, str):
            return step.rows
        return self.data.all_rows if step.rows == "all" else self.scheme.non_test_rows(self.data, corrected)

    def _own_best_score(self) -> Scores:
        """Fits an estimator that holds a search on all rows, and reads the score that the search shows."""
        fitted = Fitter(self._input).fit(self.candidates[0], self.data.all_rows)
        parts = (part for step in (*fitted.training.fitted, fitted.model) for part in parts_of(step))
        search = next((part for part in parts if hasattr(part, "best_index_")), None)
        if search is None:
            raise CannotMeasure("the search does not show its own scores; pass cv")
        by_split = (search.cv_results_[f"split{index}_test_score"] for index in range(search.n_splits_))
        return Scores(tuple(float(scores[search.best_index_]) for scores in by_split))


def with_values_from(data: Dataset, rows: Indices, columns: Collection[str], donors: Indices) -> Any:
    """The features of some rows, in which these columns have the values of the rows `donors`."""
    X, other = take_rows(data.X, rows), take_rows(data.X, donors)
    positions = [position for position, name in enumerate(data.names) if name in columns]
    if isinstance(X, pd.DataFrame):
        for position in positions:
            X.isetitem(position, other.iloc[:, position].array)
    elif hasattr(X, "with_columns"):  # Polars
        X = X.with_columns(other[:, positions])
    else:
        X[:, positions] = other[:, positions]
    return X
