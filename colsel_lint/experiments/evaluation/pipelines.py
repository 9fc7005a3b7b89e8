"""The estimators that a study runs, and which of their steps saw held-out rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from colsel_lint.stats.arrays import Indices

Steps = Sequence[tuple[str, Any]]  # as in `Pipeline.steps`

# The name of something that inflates a score. For a step that saw held-out rows, it is the step's position or key.
# The others are:
#   "search"   the best of several candidates is reported, with no outer loop
#   "train"    the score is on the training rows
#   "columns"  some features give the target away
#   "split"    the folds ignore groups or time
#   "dates"    the folds put rows of one date on both sides
#   "copies"   the folds put copies of a row on both sides
Fault = int | str


@dataclass(frozen=True)
class ExposedStep:
    """A step that was fitted before the rows were split."""

    name: str  # as its author knows it
    parts: tuple[str, ...]  # its names in the pipeline, after those of any steps that prepare its columns
    rows: Literal["all", "non-test"] | Indices = "all"
    # Whether it was applied by `fit_transform`, in which a target encoder leaves each row's own target out.
    cross_fitted: bool = True


@dataclass(frozen=True)
class Pipelines:
    candidates: Sequence[Steps]  # the steps and the model, once for each candidate of a search
    exposed: Mapping[Fault, ExposedStep] = field(default_factory=dict)
    takes_arrays: bool = False  # no step needs names or categories, and an array is several times as quick
