"""How a procedure holds rows out: as it was declared, and with any of its faults corrected."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain
from math import ceil
from typing import Literal

from colsel_lint.experiments.evaluation.pipelines import Fault
from colsel_lint.experiments.evaluation.splitter import Folds, Split, Splitter, faults_of, without_copies
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.stats.arrays import Indices

# Folds are drawn again until this many rows have been scored. Luck in the folds then moves an AUC by about 0.01.
STABLE_ROWS = 2_000
MOST_REPEATS = 20


def stable_repeats(scored_rows: float) -> int:
    return min(ceil(STABLE_ROWS / max(scored_rows, 1)), MOST_REPEATS)


@dataclass(frozen=True, kw_only=True)
class HoldoutScheme:
    """The methods take the faults that are `corrected`, and ignore those that are not about rows."""

    splitter: Splitter
    score: Literal["cv", "test", "train"] = "cv"
    test_share: float | None = None
    # The splits of the user's `cv`. They are followed unless a correction needs other ones.
    user_splits: Folds | None = None
    can_redraw: bool = True  # whether `splitter` makes the same kind of splits as the user's
    always_redraws: bool = False  # whether any corrected score is a mean over the splits of `splitter`

    def folds(self, data: Dataset, corrected: Collection[Fault]) -> Folds:
        """The splits behind the reported score."""
        if self.user_splits is not None and not self._must_redraw(corrected):
            if "copies" in corrected:
                return [without_copies(data, splits) for splits in self.user_splits]
            return self.user_splits if corrected else self.user_splits[:1]
        if self.score == "test":
            return self._test_splits(data, corrected)
        rows = self.non_test_rows(data, corrected)
        if self.score == "train" and "train" not in corrected:
            return [[Split(rows, rows)]]
        return self.splitter_for(data, corrected).split(data, rows)

    def splitter_for(self, data: Dataset, corrected: Collection[Fault]) -> Splitter:
        splitter = replace(self.splitter, whole_copies="copies" in corrected, whole_times="dates" in corrected)
        if "split" not in corrected and "dates" not in corrected:
            return splitter
        if data.time is not None:
            return replace(splitter, kind="time", whole_times=True)
        return replace(splitter, kind="group", allows_fewer_folds=True, stratify=splitter.kind == "stratified")

    def non_test_rows(self, data: Dataset, corrected: Collection[Fault]) -> Indices:
        return self.first_repeat()._test_splits(data, corrected)[0][0].train

    def first_repeat(self) -> "HoldoutScheme":
        user_splits = self.user_splits and self.user_splits[:1]
        return replace(self, splitter=self.splitter.first_repeat(), user_splits=user_splits)

    def faults(self, data: Dataset) -> list[Fault]:
        """What the declared splits fail to keep apart in these rows."""
        if data.groups is None and data.time is None and data.copies is None:
            return []
        found = self._faults_after(data, set())
        if self.score == "test" and data.is_test.any():
            found &= {"copies"}  # the rows of a test table cannot be split in another way
        if self.splitter.kind == "time" and data.time is None:
            found.discard("split")  # the order of the rows stands for time, which takes precedence over groups
        if data.copies is not None and found and "copies" not in found:
            found |= self._faults_after(data, found)  # new folds may separate copies that the declared ones did not
        return [fault for fault in ("split", "dates", "copies") if fault in found]

    def _faults_after(self, data: Dataset, corrected: set[Fault]) -> set[Fault]:
        # For a score on the training rows, the folds that would replace it are judged.
        if self.score == "train":
            corrected = {"train", *corrected}
        return {*faults_of(data, chain.from_iterable(self.folds(data, corrected)))}

    def _must_redraw(self, corrected: Collection[Fault]) -> bool:
        if "split" in corrected or "dates" in corrected:
            return True
        if "copies" in corrected and self.can_redraw:
            return True
        return self.always_redraws and bool(corrected)

    def _test_splits(self, data: Dataset, corrected: Collection[Fault]) -> Folds:
        """The non-test rows and the test rows, of which there may be none."""
        if self.test_share:
            splitter = replace(self.splitter_for(data, corrected), share=self.test_share)
            return splitter.split(data, data.own_rows)
        splits = [Split(data.own_rows, data.all_rows[data.is_test])]
        if self.score == "test" and "copies" in corrected:
            splits = without_copies(data, splits)
        return [splits]
