"""Steps that change columns or add rows. Each learns from the rows it is given."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from colsel_lint.experiments.design import (
    Design,
    Encoder,
    Target,
    Transform,
    centre_and_scale,
    codes_with_gap,
    filled,
    medians,
)
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.arrays import Floats, Indices

SMOTE_NEIGHBOURS = 5
Coders = Mapping[int, Callable[[Floats], Indices]]  # by column: from its values to level codes


def impute(design: Design, strategy: str) -> Transform:
    def commonest(column: Floats) -> float:
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        return float(values[counts.argmax()]) if len(values) else 0.0

    if design.complete:
        fill = np.zeros(design.width)
    elif strategy == "mean":
        fill = np.nansum(design.values, axis=0) / (~np.isnan(design.values)).sum(axis=0).clip(1)
    else:
        fill = medians(design.values) if strategy == "median" else np.array(list(map(commonest, design.values.T)))
    return partial(_fill, np.where(design.categorical, np.nan, fill))


def _fill(fill: Floats, design: Design) -> Design:
    return replace(design, values=np.where(np.isnan(design.values), fill, design.values), complete=True)


def standardize(design: Design) -> Transform:
    centre, scale = centre_and_scale(design.values)
    for column in np.flatnonzero(np.isnan(centre)):
        known = design.values[:, column][~np.isnan(design.values[:, column])]
        centre[column], scale[column] = centre_and_scale(known) if len(known) else (0.0, 1.0)
    centre[design.categorical], scale[design.categorical] = 0.0, 1.0
    return partial(_rescale, centre, scale)


def _rescale(centre: Floats, scale: Floats, design: Design) -> Design:
    return design.with_values((design.values - centre) / scale)


def pca(design: Design, k: int | None, variance: float | None) -> Transform:
    encoder = Encoder(design)
    x = encoder(design)
    centre = x.mean(axis=0)
    x = x - centre
    wide = x.shape[1] > len(x)
    spectrum, axes = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    spectrum, axes = spectrum[::-1].clip(0), axes[:, ::-1]
    if k is None:
        k = int(np.searchsorted(np.cumsum(spectrum), (variance or 1.0) * spectrum.sum(), side="right")) + 1
    k = min(k, int((spectrum > 1e-14 * spectrum[0]).sum()))
    axes = x.T @ axes[:, :k] / np.sqrt(spectrum[:k]) if wide else axes[:, :k]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(k)])  # scikit-learn's choice of signs
    return partial(_rotate, encoder, centre, axes)


def _rotate(encoder: Encoder, centre: Floats, axes: Floats, design: Design) -> Design:
    names = np.array([f"component {index + 1}" for index in range(axes.shape[1])], dtype=object)
    return Design((encoder(design) - centre) @ axes, names, np.zeros(len(names), dtype=bool), complete=True)


def target_encode(design: Design, target: Target, smoothing: float) -> Transform:
    coders = dict.fromkeys(np.flatnonzero(design.categorical).tolist(), codes_with_gap)
    return _by_level(design, target, coders, smoothing, lambda means: means)


def woe(design: Design, target: Target, smoothing: float, bins: int) -> Transform:
    """The log odds of each level, or of each quantile bin of a number, less those of all rows."""
    if not target.classes:
        raise CannotMeasure("weight of evidence needs a target with classes")

    def binner(column: Floats) -> Callable[[Floats], Indices]:
        known = np.sort(column[~np.isnan(column)])
        edges = np.unique(known)
        if len(edges) > bins:
            edges = np.unique(known[np.arange(1, bins) * len(known) // bins - 1])
        return partial(_bin_codes, edges)

    def weight(shares: Floats) -> Floats:
        held = shares.clip(0.5 / len(target.values), 1 - 0.5 / len(target.values))
        odds: Floats = np.log(held / (1 - held))
        return odds - odds[-1:]

    coders = {
        column: codes_with_gap if design.categorical[column] else binner(design.values[:, column])
        for column in range(design.width)
    }
    return _by_level(design, target, coders, smoothing, weight)


def _by_level(
    design: Design,
    target: Target,
    coders: Coders,
    smoothing: float,
    link: Callable[[Floats], Floats],
) -> Transform:
    """Replaces columns by a function of each level's smoothed mean target; with several classes, one for each."""
    outcomes = target.indicators()
    overall, tables = outcomes.mean(axis=0), {}
    for column, coder in coders.items():
        codes = coder(design.values[:, column])
        size = codes.max() + 2  # the last entry, the overall mean, is for levels that these rows lack
        sums = np.column_stack([np.bincount(codes, outcome, size) for outcome in outcomes.T])
        counts = np.bincount(codes, minlength=size)[:, None]
        tables[column] = link(overall + (sums - counts * overall) / (counts + smoothing).clip(1e-12))
    copies = np.array([outcomes.shape[1] if column in coders else 1 for column in range(design.width)], dtype=np.intp)
    names = [
        name if many == 1 else f"{name} (class {index + 1})"
        for name, many in zip(design.names, copies, strict=True)
        for index in range(many)
    ]

    return partial(_look_up, coders, tables, copies, np.array(names, dtype=object))


def _look_up(
    coders: Coders, tables: Mapping[int, Floats], copies: Indices, names: NDArray[np.object_], design: Design
) -> Design:
    values = np.repeat(design.values, copies, axis=1)
    for column, end in enumerate(np.cumsum(copies)):
        if column in tables:
            codes = coders[column](design.values[:, column])
            values[:, end - copies[column] : end] = tables[column].take(codes, axis=0, mode="clip")
    return Design(values, names, np.zeros(len(names), dtype=bool), design.complete or len(tables) == design.width)


def _bin_codes(edges: Floats, values: Floats) -> Indices:
    return np.where(np.isnan(values), 0, np.searchsorted(edges, values) + 1)


def oversample(design: Design, target: Target, strategy: str, seed: int) -> tuple[Floats, Indices]:
    """The rows that make the classes equally common, and the row that each was made from."""
    if not target.classes:
        raise CannotMeasure("oversampling needs a target with classes")
    rng, counts = np.random.default_rng(seed), np.bincount(target.codes)
    added, sources = [], []
    for label in np.flatnonzero(counts):
        members = np.flatnonzero(target.codes == label)
        picked = rng.integers(len(members), size=counts.max() - len(members))
        values = design.values[members[picked]]
        if strategy == "smote" and len(members) > 1 and len(picked):
            numbers = design.values[members][:, ~design.categorical]
            numbers = filled(numbers)
            nearest = _nearest(numbers, min(SMOTE_NEIGHBOURS, len(members) - 1))
            partners = nearest[picked, rng.integers(nearest.shape[1], size=len(picked))]
            values[:, ~design.categorical] += rng.random((len(picked), 1)) * (numbers[partners] - numbers[picked])
        added.append(values)
        sources.append(members[picked])
    return np.vstack(added), np.concatenate(sources)


def _nearest(points: Floats, many: int) -> Indices:
    from sklearn.neighbors import NearestNeighbors

    if not points.shape[1]:
        return np.zeros((len(points), 1), dtype=np.intp)
    return np.asarray(NearestNeighbors(n_neighbors=many).fit(points).kneighbors(return_distance=False))
