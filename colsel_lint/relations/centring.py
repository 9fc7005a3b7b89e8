"""Whether centring its sources would take the inflation out of a product or a power."""

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import OPERATIONS
from colsel_lint.relations.pool import Pool
from colsel_lint.stats.arrays import Floats

ROWS = 2_048  # enough to tell on which side of the threshold a VIF lies
INFLATED = 5  # the default threshold of high-vif when coefficients are read
_POLYNOMIAL = ("*", "square", "cube", "+", "-")


def centring_helps(pool: Pool, equation: Equation) -> bool:
    """Centring leaves the model the same only for polynomials, so nothing else qualifies."""
    if any(term.parts("table", *(op for op in OPERATIONS if op not in _POLYNOMIAL)) for term in equation.terms):
        return False
    values = pool.take(equation.sources, pool.complete(equation.sources, ROWS))
    centred = {name: column - column.mean() for name, column in values.items()}
    sources = np.vstack(list(centred.values()))
    vif_as_stored = _vif(equation.right.compute(values), sources)
    vif_if_centred = _vif(equation.right.compute(centred), sources)
    return vif_if_centred < INFLATED < vif_as_stored


def _vif(term: Floats, sources: Floats) -> float:
    term = term - term.mean()
    residuals = term - np.linalg.lstsq(sources.T, term, rcond=None)[0] @ sources
    return float(term @ term) / max(float(residuals @ residuals), 1e-300)
