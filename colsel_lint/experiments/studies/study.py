"""A procedure that is ready to run: its rows, its pipeline, its folds, and the faults in them.

Plans, live estimators and watched programs all become a `Study`, and every experiment starts from one.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from colsel_lint.experiments.evaluation.cross_validation import CrossValidation, InnerSplits, SplitScores
from colsel_lint.experiments.evaluation.estimator_traits import is_sampler, parts_of
from colsel_lint.experiments.evaluation.fitting import EarlyFit, PipelineFitter
from colsel_lint.experiments.evaluation.holdout_scheme import HoldoutScheme
from colsel_lint.experiments.evaluation.parallel import Worker
from colsel_lint.experiments.evaluation.pipelines import ExposedStep, Fault, Pipelines, Steps
from colsel_lint.experiments.evaluation.scorer import Scorer
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.stats.arrays import Indices

FEWEST_ROWS_TO_COMPARE = 30  # six in each of five folds


@dataclass(frozen=True, kw_only=True)
class Costs:
    """Estimated milliseconds for one set of folds."""

    corrected: float
    shuffled: float  # the declared procedure, on a shuffled target


@dataclass(kw_only=True)
class Study:
    data: Dataset
    pipelines: Pipelines
    scorer: Scorer
    scheme: HoldoutScheme
    costs: Costs
    unnested: bool = False  # the reported score is that of the best candidate
    leaking: tuple[str, ...] = ()  # the features that give the target away
    observed_scores: Sequence[float] | None = None  # those that a program itself got, which are not computed again
    claimed: float | None = None
    earlier_corrections: tuple[str, ...] = ()  # in words: what was corrected before the rows were handed over
    is_declared: bool = True  # False where the model or the folds are our own choice
    is_live: bool = False  # an estimator cannot show what was done to its table before
    why_not_correctable: str | None = None
    can_shuffle: bool = True  # False where a step that saw the target cannot be run again
    # Each way in which the replay differs from the procedure, as a phrase for `with_notes`.
    row_notes: Sequence[str] = ()  # which rows were drawn or left out
    score_notes: Sequence[str] = ()  # what bears on scores alone, and not on coefficients or p-values
    notes: Sequence[str] = ()  # all others
    seed: int = 0
    worker: Worker = field(default_factory=Worker)

    @property
    def candidates(self) -> Sequence[Steps]:
        return self.pipelines.candidates

    @property
    def simplifications(self) -> list[str]:
        return [*self.row_notes, *self.score_notes, *self.notes]

    @cached_property
    def faults(self) -> tuple[Fault, ...]:
        faults: list[Fault] = [*self.pipelines.exposed]
        if self.unnested:
            faults.append("search")
        if self.scheme.score == "train":
            faults.append("train")
        faults += self.scheme.faults(self.data)
        if self.leaking:
            faults.append("columns")
        return tuple(faults)

    @cached_property
    def non_test_rows(self) -> Indices:
        return self.scheme.non_test_rows(self.data, self.faults)

    @cached_property
    def corrected(self) -> SplitScores:
        return self.score(task="corrected score")

    def score(self, left_in: Collection[Fault] = (), task: str = "") -> SplitScores:
        """The reported score, from the procedure with only these of its faults left in."""
        corrected: set[Fault] = set(self.faults).difference(left_in)
        if self.earlier_corrections:  # a score with any correction is a mean over all repeats
            corrected.add("earlier")
        return self._run(corrected, task)

    def score_shuffled(self, donors: Indices, only_fold: int | None = None) -> float:
        """The declared procedure on one set of folds, with each row's target taken from its donor."""
        data = self.data.with_target_from(donors)
        shuffled = replace(self, data=data, scheme=self.scheme.first_repeat(), worker=Worker())
        return shuffled._run((), only_fold=only_fold).mean

    def refuse_few_rows(self) -> None:
        rows = len(self.data.own_rows)
        if rows < FEWEST_ROWS_TO_COMPARE:
            raise CannotMeasure(f"{rows} rows are too few to compare held-out scores")

    @cached_property
    def on_folds(self) -> Study:
        """The same study on several folds, even where a single split is reported."""
        if self.scheme.score != "test" and not self.scheme.splitter.share:
            return self
        splitter = replace(self.scheme.splitter, share=None, repeats=1)
        return replace(self, scheme=replace(self.scheme, score="cv", splitter=splitter, user_splits=None))

    def with_leaking(self, columns: Collection[str]) -> Self:
        """The same study, in which leaving these columns out is one of the corrections."""
        used = tuple(name for name in columns if name in self.data.names)
        return replace(self, leaking=used) if used else self

    def without(self, columns: Collection[str]) -> Study:
        """The same study with these columns made constant. They cannot be removed, since a pipeline may name them."""
        if not columns:
            return self
        first_row = np.zeros(len(self.data), dtype=np.intp)
        X = self.data.features_with_donors(self.data.all_rows, columns, first_row)
        return replace(self, data=replace(self.data, X=X), leaking=())

    def cross_validation(self, y: Any = None) -> CrossValidation:
        """With every step fitted on the training rows, and perhaps another target."""
        data = self._data_to_fit if y is None else self._data_to_fit.with_target(y)
        return CrossValidation(PipelineFitter(data), self.candidates, self.scorer)

    def inner_splits(self, data: Dataset, corrected: Collection[Fault]) -> InnerSplits:
        return partial(self.scheme.splitter_for(data, corrected).split_once, data)

    @cached_property
    def _data_to_fit(self) -> Dataset:
        if not self.pipelines.takes_arrays:
            return self.data
        return replace(self.data, X=np.ascontiguousarray(self.data.X, dtype=float))

    def _run(self, corrected: Collection[Fault], task: str = "", only_fold: int | None = None) -> SplitScores:
        if "columns" in corrected and self.leaking:
            return self.without(self.leaking)._run(corrected, task, only_fold)
        reports_best = self._reports_best(corrected)
        if reports_best and len(self.candidates) == 1:
            return self._best_score_of_own_search()
        early_fits = self._early_fits(corrected)
        groups = _group_by_early_resampling(self.candidates, early_fits)
        if len(groups) > 1 and not reports_best:
            raise CannotMeasure("a nested search cannot choose among steps that ran before the rows were resampled")
        fitter = PipelineFitter(self._data_to_fit, early_fits)
        by_group = [self._cross_validate(fitter, group, corrected, task, only_fold) for group in groups]
        return max(by_group, key=lambda scores: np.nan_to_num(scores.mean, nan=-np.inf))

    def _cross_validate(
        self,
        fitter: PipelineFitter,
        candidates: Sequence[Steps],
        corrected: Collection[Fault],
        task: str,
        only_fold: int | None,
    ) -> SplitScores:
        fitter, candidates, scheme = self._run_early_samplers(fitter, candidates)
        folds = scheme.folds(fitter.data, corrected)
        if only_fold is not None:
            # They are counted from the last, which in time order has the most training rows.
            latest_first = folds[0][::-1]
            folds = [[latest_first[only_fold % len(latest_first)]]]
        validation = CrossValidation(fitter, candidates, self.scorer, self.worker)
        if self._reports_best(corrected):
            return validation.unnested(folds, task)
        return validation.nested(folds, self.inner_splits(fitter.data, corrected), task)

    def _reports_best(self, corrected: Collection[Fault]) -> bool:
        return self.unnested and "search" not in corrected

    def _early_fits(self, corrected: Collection[Fault]) -> dict[str, EarlyFit]:
        """For the steps whose leak is left in, by their names in the pipeline."""
        early_fits: dict[str, EarlyFit] = {}
        for fault, step in self.pipelines.exposed.items():
            if fault not in corrected:
                early_fit = EarlyFit(self._rows_seen(step, corrected), step.cross_fitted)
                early_fits |= dict.fromkeys(step.parts, early_fit)
        return early_fits

    def _rows_seen(self, step: ExposedStep, corrected: Collection[Fault]) -> Indices:
        if not isinstance(step.rows, str):
            return step.rows
        return self.data.all_rows if step.rows == "all" else self.scheme.non_test_rows(self.data, corrected)

    def _run_early_samplers(
        self, fitter: PipelineFitter, candidates: Sequence[Steps]
    ) -> tuple[PipelineFitter, Sequence[Steps], HoldoutScheme]:
        """Runs the pipeline up to its last sampler that comes before the split, since the folds are cut from its rows.

        Returns a fitter on those rows, the rest of each candidate, and the scheme that splits them.
        """
        scheme, steps, start = self.scheme, candidates[0], 0
        for end, (name, step) in enumerate(steps, 1):
            if name not in fitter.early_fits or not is_sampler(step):
                continue
            saw_all_rows = len(fitter.early_fits[name].rows) == len(fitter.data)
            # The user's splits are of other rows. If the sampler did not see the test rows, they are set aside already.
            scheme = replace(scheme, user_splits=None, test_share=scheme.test_share if saw_all_rows else None)
            fitter, start = fitter.after_sampler(steps[start:end]), end
        return fitter, [candidate[start:] for candidate in candidates], scheme

    def _best_score_of_own_search(self) -> SplitScores:
        """Fits an estimator that holds a search object on all rows, and reads the scores behind its `best_score_`."""
        fitted = PipelineFitter(self._data_to_fit).fit(self.candidates[0], self.data.all_rows)
        parts = (part for step in (*fitted.training.transformers, fitted.model) for part in parts_of(step))
        search = next((part for part in parts if hasattr(part, "best_index_")), None)
        if search is None:
            raise CannotMeasure("the search does not show its own scores; pass cv")
        by_split = (search.cv_results_[f"split{index}_test_score"] for index in range(search.n_splits_))
        return SplitScores(tuple(float(scores[search.best_index_]) for scores in by_split))


def _group_by_early_resampling(candidates: Sequence[Steps], early_fits: Collection[str]) -> list[list[Steps]]:
    """Candidates share their folds only if they agree in all steps up to the last sampler before the split."""
    ends = [end for end, (name, step) in enumerate(candidates[0], 1) if name in early_fits and is_sampler(step)]
    groups: dict[tuple[int, ...], list[Steps]] = {}
    for steps in candidates:
        leading = steps[: max(ends, default=0)]
        groups.setdefault(tuple(id(step) for _, step in leading), []).append(steps)
    return list(groups.values())
