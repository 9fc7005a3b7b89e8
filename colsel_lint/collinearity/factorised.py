"""The terms of a design, each with its columns that are not aliased and its generalised VIF."""

import math
import sys
from collections.abc import Sequence

from colsel_lint.collinearity.rank import Basis, contrast_vifs
from colsel_lint.stats.arrays import Floats, Indices


class FactorisedTerms:
    """`terms` and `inverse` number the columns as `correlations` does, and `basis` numbers them within `columns`."""

    def __init__(self, correlations: Floats, columns: Indices, owners: Sequence[str], basis: Basis) -> None:
        """The basis is that of some `columns` of the correlation matrix, and `owners` names the term of each."""
        self.correlations, self.columns, self.owners, self.basis = correlations, columns, owners, basis
        self.terms: dict[str, list[int]] = {}  # each term's columns that are not aliased
        for place, column in zip(basis.kept.tolist(), columns[basis.kept].tolist(), strict=True):
            self.terms.setdefault(owners[place], []).append(column)
        self.inverse = basis.inverse.renumbered(columns[basis.kept], len(correlations))

    def gvif(self, name: str) -> float:
        """A product over hundreds of contrasts can exceed the largest float, and is then given as that."""
        contrasts = contrast_vifs(self.correlations, self.inverse, self.terms[name])
        return min(math.prod(contrasts.tolist()), sys.float_info.max)
