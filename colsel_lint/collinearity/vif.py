"""Which terms have an inflated variance, and which other terms inflate it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from colsel_lint.collinearity.belsley import condition_indices, vif_interval
from colsel_lint.collinearity.rank import InverseCorrelations, contrast_vifs
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats

MOST_PARTNERS = 12  # nobody reads a longer list
MOST_PARTNER_COLUMNS = 80  # bounds the steps of forward selection among the dummies of large factors
PARTNERS_POWER = 0.85  # the partners alone must give the VIF to this power: 7 of 10, or 50 of 100
NOTABLE_FALL = 0.95  # of a VIF, once a term is removed. A smaller fall is within the VIF's own sampling error
BELSLEY_WIDTH = 400  # in a wider design, condition indices are taken among the named columns only
DECIMALS = 12  # of a share of variance; further ones are rounding errors, and must not break ties


class Vif(NamedTuple):
    name: str
    value: float  # for a factor, GVIF^(1/df)
    df: int
    worst: float  # the highest VIF of any contrast
    rows: int
    others: int  # the columns of the design outside this term

    @property
    def beyond_chance(self) -> float:
        """The VIF from the adjusted R², which discounts what so many unrelated columns would give."""
        return self.value * (self.rows - 1 - self.others) / (self.rows - 1)

    @property
    def interval(self) -> tuple[float, float]:
        return vif_interval(self.value, self.rows, self.others)

    @property
    def is_strong(self) -> bool:
        return chance.clears_floor(chance.of_vif(self.value, self.rows, self.others), self.rows, self.others + 1)


@dataclass(frozen=True, kw_only=True)
class Inflated:
    vif: Vif
    partners: tuple[str, ...]
    explained: float  # the share of its variance that the partners alone explain
    after: tuple[str, ...]  # the terms that were removed before it, and had inflated it further
    relieved: tuple[Vif, ...]  # the terms that are inflated too, but no longer once this one is removed
    condition_index: float
    proportions: Mapping[str, float]  # Belsley's variance proportions at that index


class Inflation:
    """Removes terms from a design one at a time, so that each cause of high VIFs is reported once."""

    def __init__(
        self,
        correlations: Floats,
        inverse: InverseCorrelations,
        terms: Mapping[str, Sequence[int]],
        rows: int,
        reported: Mapping[str, float] | None = None,
    ) -> None:
        """`terms` gives each term's columns of the two matrices. Together, those columns must have full rank.

        `reported` are generalised VIFs that the reader sees elsewhere. One that is barely higher than the VIF here is
        used in its place, so that a report gives one number for the term.
        """
        self._reported = reported or {}
        self._correlations, self._inverse, self._rows = correlations, inverse, rows
        self._terms = {name: list(places) for name, places in terms.items()}
        self._owners = {place: name for name, places in terms.items() for place in places}
        self._vifs = self._compute_vifs()

    def vifs(self) -> dict[str, Vif]:
        """Of the terms that have not been removed."""
        return self._vifs

    def causes(self, threshold: float, dispensable: Callable[[str], Any]) -> Iterator[Inflated]:
        """Each time, removes the inflated term for which `dispensable` is highest; of equals, the most inflated."""
        lowered_by: dict[str, list[str]] = {name: [] for name in self._vifs}
        while high := [vif for vif in self._vifs.values() if vif.beyond_chance > threshold]:
            vif = max(high, key=lambda one: (dispensable(one.name), float(f"{one.value:.6g}"), one.name))
            partners, explained = self.partners(vif)
            index, proportions = self._belsley([vif.name, *partners])
            self._inverse = self._inverse.without(self._terms.pop(vif.name))
            self._vifs = self._compute_vifs()
            high.remove(vif)
            for other in high:
                if self._vifs[other.name].value < NOTABLE_FALL * other.value:
                    lowered_by[other.name].append(vif.name)
            relieved = [other for other in high if self._vifs[other.name].beyond_chance <= threshold]
            yield Inflated(
                vif=vif,
                partners=partners,
                explained=explained,
                after=tuple(lowered_by[vif.name]),
                relieved=tuple(sorted(relieved, key=lambda one: -one.value)),
                condition_index=index,
                proportions=proportions,
            )

    def partners(self, vif: Vif) -> tuple[tuple[str, ...], float]:
        """The terms that account for most of a term's inflation, and the share of its variance that they explain.

        They are found by forward selection for the term's most inflated contrast.
        """
        # Each column's covariance with the contrast, and its variance, given the columns selected so far.
        covariances = self._correlations_with_worst_contrast(vif.name)
        variances = np.full(len(covariances), np.inf)  # infinite for a column that cannot be selected
        variances[[place for name, places in self._terms.items() if name != vif.name for place in places]] = 1
        directions = np.empty((0, len(variances)))
        partners: dict[str, None] = {}
        unexplained = 1.0
        while unexplained > vif.worst**-PARTNERS_POWER and len(directions) < MOST_PARTNER_COLUMNS:
            variances = np.maximum(variances, 10.0**-DECIMALS)
            gains = covariances**2 / variances
            best = int(gains.round(DECIMALS).argmax())
            if not gains[best].round(DECIMALS) or len({*partners, self._owners[best]}) > MOST_PARTNERS:
                break
            partners[self._owners[best]] = None
            unexplained -= gains[best]
            deviation = math.sqrt(variances[best])
            direction = (self._correlations[best] - directions[:, best] @ directions) / deviation
            directions = np.vstack([directions, direction])
            covariances = covariances - covariances[best] / deviation * direction
            variances -= direction**2
            variances[best] = np.inf
        return tuple(partners), float(1 - max(unexplained, 0))

    def _correlations_with_worst_contrast(self, name: str) -> Floats:
        own = self._terms[name]
        block = self._correlations[np.ix_(own, own)]
        values, vectors = np.linalg.eig(self._inverse.block(own) @ block)
        contrast = vectors[:, values.real.argmax()].real
        correlations: Floats = contrast @ self._correlations[own] / math.sqrt(contrast @ block @ contrast)
        return correlations

    def _compute_vifs(self) -> dict[str, Vif]:
        width = sum(map(len, self._terms.values()))
        vifs = {}
        for name, places in self._terms.items():
            df = len(places)
            contrasts = contrast_vifs(self._correlations, self._inverse, places).tolist()
            value = math.exp(sum(map(math.log, contrasts)) / df)
            reported = self._reported.get(name, math.inf) ** (1 / df)
            if value <= reported < value / NOTABLE_FALL:
                value = reported
            vifs[name] = Vif(name, value, df, max(contrasts[-1], value), self._rows, width - df)
        return vifs

    def _belsley(self, names: Sequence[str]) -> tuple[float, dict[str, float]]:
        """The condition index that holds most of the first term's variance, and each term's proportion there."""
        is_narrow = sum(map(len, self._terms.values())) <= BELSLEY_WIDTH
        places = [place for name in (self._terms if is_narrow else names) for place in self._terms[name]]
        indices, proportions = condition_indices(self._correlations[np.ix_(places, places)])
        shares = {name: proportions[:, np.isin(places, self._terms[name])].max(axis=1) for name in names}
        at = int(shares[names[0]].argmax())
        return float(indices[at]), {name: float(share[at]) for name, share in shares.items()}
