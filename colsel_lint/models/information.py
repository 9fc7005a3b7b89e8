"""A model's information matrix, and the rank and the generalised VIFs that follow from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from colsel_lint.collinearity.rank import Basis, basis_from_factor, basis_from_gram, contrast_vifs
from colsel_lint.models.fixed_effects import within
from colsel_lint.models.terms import TermDesign
from colsel_lint.stats.arrays import Floats, among

ABSORBED = ""  # stands for all the absorbed terms together; no real term has this name
SHAKY_VIF = 1e5  # beyond this, cross-products give fewer than ten digits
# A column is aliased if the others leave less than this share of its sum of squares. R's lm() gives up at 1e-14.
ALIASED = 1e-18
CONSTANT = 1e-13  # a column that varies by less than this share of its size holds only rounding errors

Places = Mapping[str, Sequence[int]]  # each term's columns


@dataclass(frozen=True)
class Factorised:
    """Some terms, with each column that the columns before it explain set aside."""

    columns: list[int]  # of the root, in the order given; the basis counts within these
    owners: list[str]  # the term of each
    basis: Basis
    correlations: Floats  # among the basis' kept columns
    terms: dict[str, list[int]]  # each term's places among the kept columns

    @property
    def kept(self) -> Places:
        """Each term's columns of the root that are not aliased."""
        columns = [self.columns[index] for index in self.basis.kept]
        return {name: [columns[place] for place in places] for name, places in self.terms.items()}

    def gvif(self, name: str) -> float:
        """Infinite if the product over hundreds of contrasts is too large for a float."""
        return math.prod(contrast_vifs(self.correlations, self.basis.inverse, self.terms[name]).tolist())


def centred(design: TermDesign, weights: Floats) -> Floats:
    """The matrix with its intercept partialled out."""
    if not design.intercept:
        return design.matrix
    matrix: Floats = design.matrix - design.matrix[0]  # so that a constant column becomes exactly zero
    matrix -= weights @ matrix / weights.sum()
    matrix[:, np.ptp(matrix, axis=0) <= CONSTANT * np.abs(design.matrix[0])] = 0
    return matrix


def information_root(design: TermDesign, weights: Floats) -> Floats:
    """A small matrix whose cross-products are the information about the coefficients, given the intercept.

    Absorbed terms bear on the other columns only through the part of each that lies between their levels. So as many
    further columns as the design has, spanning those parts, give the same ranks and VIFs as all their dummies would.
    """
    total, roots = centred(design, weights), np.sqrt(weights)[:, None]
    if not design.absorbed:
        return triangular_factor(total * roots)
    inside = within(total, design.groupings, weights)
    width = total.shape[1]
    between = [triangular_factor((total - inside) * roots), np.eye(width)]
    return np.block([between, [triangular_factor(inside * roots), np.zeros((width, width))]])


def triangular_factor(matrix: Floats) -> Floats:
    """R of the QR decomposition. Cross-products give it several times as fast, where they keep enough digits."""
    gram = matrix.T @ matrix
    try:
        factor = np.linalg.cholesky(gram).T
    except np.linalg.LinAlgError:
        return np.asarray(np.linalg.qr(matrix, mode="r"))
    is_accurate = (factor.diagonal() ** 2 * SHAKY_VIF > gram.diagonal()).all()
    return np.asarray(factor if is_accurate else np.linalg.qr(matrix, mode="r"), np.float64)


def factorise(root: Floats, terms: Places) -> Factorised:
    """Of columns that are exactly collinear, the one in the latest term is set aside."""
    columns = [place for places in terms.values() for place in places]
    owners = [name for name, places in terms.items() for _ in places]
    lengths = np.linalg.norm(root[:, columns], axis=0)
    units = root[:, columns] / np.where(lengths > 0, lengths, 1)
    correlations = units.T @ units
    basis = basis_from_gram(correlations)
    if len(basis.aliased) or basis.highest_vif > SHAKY_VIF:
        basis = basis_from_factor(units, ALIASED)
    places: dict[str, list[int]] = {}
    for place, column in enumerate(basis.kept):
        places.setdefault(owners[column], []).append(place)
    return Factorised(columns, owners, basis, among(correlations, basis.kept), places)


def net_of_lower_terms(root: Floats, terms: Places, lower: Mapping[str, Sequence[str]]) -> Floats:
    """Makes each power and interaction orthogonal to its own lower terms.

    The model stays the same. What goes is the inflation that depends on where the zero of each column lies.
    """
    net = root.copy()
    for name, places in terms.items():
        if given := [place for other in lower.get(name, ()) for place in terms.get(other, ())]:
            directions = np.linalg.qr(root[:, given])[0]
            for _ in range(2):  # once leaves too much behind of a high power
                net[:, places] -= directions @ (directions.T @ net[:, places])
    return net
