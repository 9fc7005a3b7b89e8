"""Selectors that judge each column alone. All columns are scored at once, so 20,000 genes take milliseconds."""

from dataclasses import dataclass

import numpy as np

from colsel_lint.experiments.design import Design, Target, codes_with_gap, filled, standardized
from colsel_lint.stats.arrays import Floats, Indices, rank_rows

MOST_BINS = 10


@dataclass(frozen=True)
class Ranking:
    """For each column: a strength (R², or χ² for a contingency table) and its degrees of freedom."""

    strength: Floats
    df: Floats
    counted: Floats  # 1 where the strength is a χ²
    rows: int

    def p_values(self) -> Floats:
        from scipy.special import betainc, chdtrc

        df, left = self.df.clip(1), (self.rows - 1 - self.df).clip(1)
        by_f = betainc(left / 2, df / 2, (1 - self.strength).clip(0, 1))
        return np.where(self.df > 0, np.where(self.counted, chdtrc(df, self.strength), by_f), 1.0)

    def shares(self) -> Floats:
        return np.where(self.counted, self.strength / self.rows, self.strength)

    def order(self) -> Indices:
        """Best first. Columns of different kinds or numbers of levels are compared by their p-values."""
        if np.ptp(self.df) == 0 and np.ptp(self.counted) == 0:
            return np.argsort(-self.strength, kind="stable")
        return np.lexsort((-self.shares(), self.p_values()))


def by_filter(
    method: str, design: Design, target: Target, k: int | None, threshold: float | None, p_value: float | None
) -> Indices:
    if method == "mutual_info":
        nats = mutual_information(design, target)
        order = np.argsort(-nats, kind="stable")
        return np.sort(order[nats[order] >= (-np.inf if threshold is None else threshold)][:k])
    ranking = rank(method, design, target)
    passes = np.ones(design.width, dtype=bool)
    if threshold is not None:
        passes &= ranking.shares() >= threshold**2
    if p_value is not None:
        passes &= ranking.p_values() < p_value
    order = ranking.order()
    return np.sort(order[passes[order]][:k])


def by_variance(design: Design, k: int | None, threshold: float) -> Indices:
    """A category varies as much as the dummy of its commonest level."""
    variance = np.nan_to_num(np.nanvar(design.values, axis=0))
    variance[np.fmax.reduce(design.values) == np.fmin.reduce(design.values)] = 0.0
    for column in np.flatnonzero(design.categorical):
        share = np.bincount(codes_with_gap(design.values[:, column])).max() / len(design.values)
        variance[column] = share * (1 - share)
    order = np.argsort(-variance, kind="stable")
    return np.sort(order[variance[order] > threshold][:k])


def rank(method: str, design: Design, target: Target) -> Ranking:
    """Pearson's R², the correlation ratio where one side is a category of several levels, χ² where both are."""
    rows, numeric = len(design.values), ~design.categorical
    strength, df, counted = np.zeros((3, design.width))
    if method == "chi2":
        for columns, counts in _contingency_tables(design, target):
            strength[columns], df[columns] = _chi2(counts)
        return Ranking(strength, df, counted + 1, rows)
    x = design.values if numeric.all() else design.values[:, numeric]
    x, y = filled(x), target.values
    if method == "spearman":
        x, y = ranks(x), ranks(y[:, None])[:, 0]
    x, y = standardized(x), standardized(y[:, None])[:, 0]
    if target.classes > 2:
        strength[numeric], df[numeric] = _correlation_ratio(x, target.codes)
    else:
        strength[numeric], df[numeric] = (y @ x / rows) ** 2, 1
    for column in np.flatnonzero(design.categorical):
        codes = codes_with_gap(design.values[:, column])
        if target.classes > 2:
            strength[[column]], df[[column]] = _chi2(_count(codes[:, None], target.codes))
            counted[column] = 1
        else:
            sizes = np.bincount(codes)
            strength[column] = (np.bincount(codes, y) ** 2 / sizes.clip(1)).sum() / rows
            df[column] = np.count_nonzero(sizes) - 1
    # Rounded, so that copies of a column tie whatever the order of summation.
    return Ranking(strength.round(13), df, counted, rows)


def mutual_information(design: Design, target: Target) -> Floats:
    """In nats, from binned columns, less the Miller–Madow estimate of what chance alone gives."""
    nats, rows = np.zeros(design.width), len(design.values)
    for columns, counts in _contingency_tables(design, target):
        expected, df = _expected(counts)
        ratios = np.divide(counts, expected, out=np.ones_like(expected), where=counts > 0)
        nats[columns] = ((counts * np.log(ratios)).sum(axis=(1, 2)) - df / 2) / rows
    return nats.round(13)


def ranks(values: Floats) -> Floats:
    """From 1, down each column."""
    return rank_rows(np.ascontiguousarray(values.T)).T.astype(np.float64)


def binned(values: Floats) -> Indices:
    """Codes of equally full bins, few enough to leave about five rows in each cell. A gap gets a bin of its own."""
    bins = int(np.clip(np.sqrt(len(values) / 5), 2, MOST_BINS))
    gaps = np.isnan(values)
    present = (len(values) - gaps.sum(axis=0)).clip(1)
    codes = ((ranks(np.where(gaps, np.finfo(float).max, values)) - 0.5) * bins / present).astype(np.intp)
    return np.where(gaps, bins, codes)


def _contingency_tables(design: Design, target: Target) -> list[tuple[Indices, Floats]]:
    classes = target.codes if target.classes else binned(target.values[:, None])[:, 0]
    numeric = np.flatnonzero(~design.categorical)
    tables = [(numeric, _count(binned(design.values[:, numeric]), classes))] if len(numeric) else []
    for column in np.flatnonzero(design.categorical):
        tables.append((np.array([column]), _count(codes_with_gap(design.values[:, [column]]), classes)))
    return tables


def _count(codes: Indices, classes: Indices) -> Floats:
    """Columns × levels × classes."""
    shape = (codes.shape[1], int(codes.max()) + 1, int(classes.max()) + 1)
    cells = (np.arange(shape[0]) * shape[1] + codes) * shape[2] + classes[:, None]
    return np.bincount(cells.ravel("K"), minlength=int(np.prod(shape))).reshape(shape).astype(float)


def _expected(counts: Floats) -> tuple[Floats, Floats]:
    levels, classes = counts.sum(axis=2), counts.sum(axis=1)
    df = (np.count_nonzero(levels, axis=1) - 1.0) * (np.count_nonzero(classes, axis=1) - 1)
    return levels[:, :, None] * classes[:, None, :] / counts[0].sum(), df


def _chi2(counts: Floats) -> tuple[Floats, Floats]:
    expected, df = _expected(counts)
    return ((counts - expected) ** 2 / expected.clip(1e-300)).sum(axis=(1, 2)), df


def _correlation_ratio(standard: Floats, classes: Indices) -> tuple[Floats, int]:
    sizes = np.bincount(classes)
    sums = np.eye(len(sizes))[classes].T @ standard
    return (sums**2 / sizes.clip(1)[:, None]).sum(axis=0) / len(classes), int(np.count_nonzero(sizes)) - 1
