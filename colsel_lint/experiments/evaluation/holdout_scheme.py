"""How a procedure holds rows out: as it was declared, and with any of its faults corrected."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal

from colsel_lint.experiments.evaluation.splitter import Folds, Split, Splitter, without_copies
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.stats.arrays import Indices

# Folds are drawn again until this many rows have been scored. Luck in the folds then moves an AUC by about 0.01.
STABLE_ROWS = 2_000
MOST_REPEATS = 20


def stable_repeats(scored_rows: float) -> int:
    return min(ceil(STABLE_ROWS / max(scored_rows, 1)), MOST_REPEATS)


@dataclass(frozen=True, kw_only=True)
class HoldoutScheme:
    """Each method takes the names of the faults to correct, and ignores those that are not about rows."""

    splitter: Splitter
    score: Literal["cv", "test", "train"] = "cv"
    test_share: float | None = None
    # A user's own splits. They are followed unless they must be drawn again to correct them.
    given: Folds | None = None
    can_redraw: bool = True  # whether `splitter` makes the same kind of splits as the given ones
    redraws: bool = False  # whether a corrected score is to be a mean over such splits in any case

    def splitter_for(self, data: Dataset, corrected: Collection[object]) -> Splitter:
        splitter = replace(self.splitter, whole_copies="copies" in corrected, whole_times="dates" in corrected)
        if "split" not in corrected and "dates" not in corrected:
            return splitter
        if data.time is not None:
            return replace(splitter, kind="time", whole_times=True)
        return replace(splitter, kind="group", fewer_folds=True, stratify=splitter.kind == "stratified")

    def test_splits(self, data: Dataset, corrected: Collection[object]) -> Folds:
        """The non-test rows and the test rows, of which there may be none."""
        if self.test_share:
            return replace(self.splitter_for(data, corrected), share=self.test_share).split(data, data.own_rows)
        splits = [Split(data.own_rows, data.all_rows[data.is_test])]
        return [without_copies(data, splits) if "copies" in corrected and self.score == "test" else splits]

    def non_test_rows(self, data: Dataset, corrected: Collection[object]) -> Indices:
        return self.once().test_splits(data, corrected)[0][0].train

    def folds(self, data: Dataset, corrected: Collection[object]) -> Folds:
        """The splits behind the reported score."""
        if (
            self.given is not None
            and not {"split", "dates"}.intersection(corrected)
            and not (corrected and self.redraws)
        ):
            if "copies" not in corrected:
                return self.given if corrected else self.given[:1]
            if not self.can_redraw:
                return [without_copies(data, splits) for splits in self.given]
        if self.score == "test":
            return self.test_splits(data, corrected)
        rows = self.non_test_rows(data, corrected)
        if self.score == "train" and "train" not in corrected:
            return [[Split(rows, rows)]]
        return self.splitter_for(data, corrected).split(data, rows)

    def once(self) -> "HoldoutScheme":
        """The first repeat alone."""
        return replace(self, splitter=self.splitter.first(), given=self.given and self.given[:1])
