"""A number that a few others predict almost perfectly, though no formula was found."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from colsel_lint.relations.equation import LAPLACE_WIDTH
from colsel_lint.relations.expression import COLUMN_BITS
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Closeness, Length, Shape, Support, count_support
from colsel_lint.relations.rivals import SMOOTH_BITS
from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.stats.contingency import joint_codes
from colsel_lint.stats.smoothing import Smoother, fit_smoother
from colsel_lint.table.columns import Batch

FIT_ROWS = 500  # nine for each term of the largest polynomial
FEWEST_POINTS = 40  # distinct ones. On fewer, the best of many candidates may reach the R² below by chance
LEAST_R2 = {1: 0.99, 2: 0.99, 3: 0.999}  # by the number of sources: three related columns often reach 0.99
MOST_SMOOTH_SOURCES = max(LEAST_R2)
MARGIN = 0.3  # of the left side's spread: three times the error that R² 0.99 leaves
FINEST = 0.05  # of the margin. A closer fit saves no more bits, so that a further source does not pay for itself
TRAVEL_PER_TERM = 2  # the columns must move so many spreads for each term that is fitted,
EXACT_R2 = 0.999999  # unless the fit is all but exact, as for a spline in a file that is sorted by its column


@dataclass(frozen=True, kw_only=True, eq=False)
class Smooth:
    left: str
    sources: tuple[str, ...]
    smoother: Smoother
    r2: float  # for rows left out of the fit, without those that look like typos
    margin: float
    mode: float
    support: Support = field(default_factory=Support)

    fit = Closeness.APPROXIMATE
    is_linear = False

    @property
    def shape(self) -> Shape:
        return "curve" if len(self.sources) == 1 else "formula"

    @property
    def length(self) -> Length:
        return Length(shape=SMOOTH_BITS + COLUMN_BITS * len(self.sources))

    def predict(self, batch: Batch) -> Floats:
        return self.smoother.predict(np.vstack([batch[name] for name in self.sources]))

    def judge(self, batch: Batch) -> tuple[Mask, Mask]:
        errors = np.abs(self.predict(batch) - batch[self.left])
        judged = np.isfinite(errors)
        return judged, judged & (errors > self.margin)

    def uncertainty(self, batch: Batch) -> Floats:
        width = LAPLACE_WIDTH * self.smoother.errors[self.smoother.inliers].mean()
        return np.full(len(batch), max(width, FINEST * self.margin))

    def summarise(self, batch: Batch) -> Support:
        return count_support(self, batch, self.mode)

    def conclude(self, summary: Support) -> "Smooth | None":
        return replace(self, support=summary) if summary.is_enough else None


def fit_smooth(pool: Pool, left: str, sources: Sequence[str]) -> Smooth | None:
    if pool.is_discrete(left):
        return None
    sources = sorted(sources)
    rows = pool.complete([left, *sources], 2 * FIT_ROWS)
    columns = pool.stack([*sources, left], rows)
    # Repeated rows would predict each other.
    distinct = np.sort(np.unique(joint_codes(columns)[0], return_index=True)[1])[:FIT_ROWS]
    rows, columns, y = rows[distinct], columns[:-1, distinct], columns[-1, distinct]
    smoother = fit_smoother(columns, y) if len(rows) >= FEWEST_POINTS else None
    if smoother is None:
        return None
    margin = MARGIN * pool.spread(left)
    agreeing = smoother.errors <= margin
    if agreeing.sum() < FEWEST_POINTS:
        return None
    r2 = 1 - float(np.mean(smoother.errors[agreeing] ** 2) / y[agreeing].var())
    drifts = pool.travel(left, sources) < TRAVEL_PER_TERM * len(smoother.weights)
    if not r2 >= (EXACT_R2 if drifts else LEAST_R2[len(sources)]):
        return None
    smooth = Smooth(left=left, sources=tuple(sources), smoother=smoother, r2=r2, margin=margin, mode=pool.mode(left))
    return smooth.conclude(smooth.summarise(pool.rows))
