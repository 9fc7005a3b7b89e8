"""A model's information matrix, and the rank and the generalised VIFs that follow from it.

The information is held as a root: a small matrix whose cross-products are the information. That keeps twice as many
digits as the cross-products themselves.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from colsel_lint.collinearity.factorised import FactorisedTerms
from colsel_lint.collinearity.rank import UNSTABLE_VIF, basis_from_factor, basis_from_gram
from colsel_lint.models.fixed_effects import partial_out
from colsel_lint.models.term_design import TermDesign
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.least_squares import centre_within

# A column is aliased if the others leave less than this share of its sum of squares. R's lm() gives up at 1e-14.
ALIASED = 1e-18
CONSTANT = 1e-13  # a column that varies by less than this share of its size holds only rounding errors

Positions = Mapping[str, Sequence[int]]  # each term's columns


def centred(design: TermDesign, weights: Floats) -> Floats:
    """The matrix net of its intercept, or of its strata."""
    if not design.intercept:
        return design.matrix
    matrix: Floats
    if design.strata is None:
        matrix = design.matrix - design.matrix[0]  # so that a constant column becomes exactly zero
        matrix -= weights @ matrix / weights.sum()
    else:
        matrix = centre_within(design.matrix, design.strata, weights)
    matrix[:, np.ptp(matrix, axis=0) <= CONSTANT * np.abs(design.matrix[0])] = 0
    return matrix


def partialled(design: TermDesign, weights: Floats) -> Floats:
    """The matrix net of its intercept and its absorbed terms."""
    matrix = centred(design, weights)
    return partial_out(matrix, design.groupings, weights) if design.absorbed else matrix


def information_root(design: TermDesign, weights: Floats, within: Floats | None = None) -> Floats:
    """The root of the information about the coefficients, given the intercept. `within` is `partialled`, if known.

    Absorbed terms bear on the other columns only through the part of each that lies between their levels. So as many
    further columns as the design has, spanning those parts, give the same ranks and VIFs as all their dummies would.
    """
    if within is None:
        within = partialled(design, weights)
    root_weights = np.sqrt(weights)[:, None]
    within_root = triangular_factor(within * root_weights)
    if not design.absorbed:
        return within_root
    between_root = triangular_factor((centred(design, weights) - within) * root_weights)
    width = len(design.names)
    return np.block([[between_root, np.eye(width)], [within_root, np.zeros((width, width))]])


def triangular_factor(matrix: Floats) -> Floats:
    """R of the QR decomposition. Cross-products give it several times as fast, where they keep enough digits."""
    gram = matrix.T @ matrix
    try:
        factor = np.linalg.cholesky(gram).T
    except np.linalg.LinAlgError:
        return np.asarray(np.linalg.qr(matrix, mode="r"))
    is_accurate = (factor.diagonal() ** 2 * UNSTABLE_VIF > gram.diagonal()).all()
    return np.asarray(factor if is_accurate else np.linalg.qr(matrix, mode="r"), np.float64)


def factorise(root: Floats, terms: Positions) -> FactorisedTerms:
    """Of columns that are exactly collinear, the one in the latest term is aliased."""
    columns = np.array([position for positions in terms.values() for position in positions], np.intp)
    term_of_column = [name for name, positions in terms.items() for _ in positions]
    lengths = np.linalg.norm(root, axis=0)
    normalised = root / np.where(lengths > 0, lengths, 1)
    correlations = normalised.T @ normalised
    basis = basis_from_gram(correlations, columns)
    if len(basis.aliased) or basis.highest_vif > UNSTABLE_VIF:
        basis = basis_from_factor(normalised[:, columns], ALIASED)
    return FactorisedTerms(correlations, columns, term_of_column, basis)


def net_of_lower_terms(root: Floats, terms: Positions, lower_terms: Mapping[str, Sequence[str]]) -> Floats:
    """Makes each power and interaction orthogonal to its own lower terms.

    The model stays the same. What goes is the inflation that depends on where the zero of each column lies.
    """
    net = root.copy()
    for name, positions in terms.items():
        lower = [position for other in lower_terms.get(name, ()) for position in terms.get(other, ())]
        if lower:
            directions = np.linalg.qr(root[:, lower])[0]
            for _ in range(2):  # one round of Gram–Schmidt leaves too large an error in a high power
                net[:, positions] -= directions @ (directions.T @ net[:, positions])
    return net
