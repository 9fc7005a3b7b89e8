"""A small classification tree (CART). It is grown here since scikit-learn takes longer to import than a check runs."""

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Mask

MOST_LEAVES = 12


def predict_by_tree(terms: Floats, outcomes: Floats, is_fitted: Mask) -> tuple[Indices, list[int]]:
    """Each row's predicted class, and the terms that the tree uses. The leaf with the most errors is split first.

    `terms` is terms × rows, and `outcomes` has an indicator for each class, as classes × rows.
    """
    fitted = np.flatnonzero(is_fitted)
    order = fitted[np.argsort(terms[:, fitted], axis=1)]
    classes = outcomes.argmax(axis=0)
    leaf_of = np.zeros(terms.shape[1], np.intp)
    used: list[int] = []
    while True:
        leaves = len(used) + 1
        cells = (leaf_of * len(outcomes) + classes)[fitted]
        counts = np.bincount(cells, minlength=leaves * len(outcomes)).reshape(leaves, -1)
        errors = counts.sum(axis=1) - counts.max(axis=1)
        leaf = errors.argmax()
        split = None
        if errors[leaf] and leaves < MOST_LEAVES:
            split = _best_split(terms, outcomes, order[leaf_of[order] == leaf].reshape(len(terms), -1))
        if split is None:
            return counts.argmax(axis=1)[leaf_of], used
        term, threshold = split
        leaf_of[(leaf_of == leaf) & (terms[term] > threshold)] = leaves
        used.append(term)


def _best_split(terms: Floats, outcomes: Floats, rows: Indices) -> tuple[int, float] | None:
    """The term and the threshold that lower the Gini impurity most. `rows` are the leaf's, sorted by each term."""
    values = np.take_along_axis(terms, rows, axis=1)
    running = np.cumsum(outcomes[:, rows], axis=2)
    below, above = running[..., :-1], running[..., -1:] - running[..., :-1]
    sizes = np.arange(1, rows.shape[1])
    purity = (below**2).sum(axis=0) / sizes + (above**2).sum(axis=0) / sizes[::-1]
    purity[values[:, 1:] == values[:, :-1]] = 0
    if not purity.any():
        return None
    term, place = np.unravel_index(purity.argmax(), purity.shape)
    return int(term), float(values[term, place : place + 2].mean())
