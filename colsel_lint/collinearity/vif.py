"""Which terms have an inflated variance, and on account of which others."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from colsel_lint.collinearity.belsley import condition_indices, vif_interval
from colsel_lint.collinearity.rank import contrast_vifs, without
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats

MOST_PARTNERS = 12
MOST_PARTNER_COLUMNS = 80
PARTNERS_POWER = 0.85  # the partners alone must give the VIF to this power: 7 of 10, or 50 of 100
BEARS_ON = 0.95  # a term bears on another if taking it out lowers that one's VIF to less than this
BELSLEY_WIDTH = 400  # past this, condition indices are taken among the named columns only


@dataclass(frozen=True, kw_only=True)
class Vif:
    name: str
    value: float  # for a factor, GVIF^(1/df)
    df: int
    worst: float  # of any contrast
    rows: int
    others: int  # columns of the design outside this term

    @property
    def beyond_chance(self) -> float:
        """Less what so many unrelated columns would give."""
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
    after: tuple[str, ...]  # the terms already taken out that had inflated it further
    relieved: tuple[Vif, ...]  # inflated too, but no longer once it is gone
    condition_index: float
    proportions: Mapping[str, float]  # Belsley's, at that index


class Inflation:
    """Takes terms out of a design one at a time, so that each cause is met once."""

    def __init__(
        self,
        correlations: Floats,
        inverse: Floats,
        terms: Mapping[str, Sequence[int]],
        rows: int,
        shown: Mapping[str, float] = {},
    ) -> None:
        """`correlations` are among the columns of a design of full rank, and `terms` gives each term's columns.

        `shown` are generalised VIFs that the reader sees elsewhere. They stand for as long as nothing bears on them.
        """
        self._shown = shown
        self._correlations, self._inverse, self._rows = correlations, inverse, rows
        self._terms = {name: list(places) for name, places in terms.items()}

    def vifs(self) -> dict[str, Vif]:
        width = sum(map(len, self._terms.values()))
        vifs = {}
        for name, places in self._terms.items():
            contrasts = contrast_vifs(self._correlations, self._inverse, places).tolist()
            value = math.exp(sum(map(math.log, contrasts)) / len(places))
            shown = self._shown.get(name, math.inf) ** (1 / len(places))
            if value <= shown < value / BEARS_ON:
                value = shown
            vifs[name] = Vif(
                name=name,
                value=value,
                df=len(places),
                worst=max(contrasts[-1], value),
                rows=self._rows,
                others=width - len(places),
            )
        return vifs

    def causes(self, threshold: float, dispensable: Callable[[str], Any]) -> Iterator[Inflated]:
        """The most dispensable inflated term each time; of equals, the most inflated."""
        vifs = self.vifs()
        lowered_by: dict[str, list[str]] = {name: [] for name in vifs}
        while high := [vif for vif in vifs.values() if vif.beyond_chance > threshold]:
            vif = max(high, key=lambda one: (dispensable(one.name), float(f"{one.value:.6g}"), one.name))
            partners, explained = self.partners(vif)
            index, proportions = self._belsley([vif.name, *partners])
            self._inverse = without(self._inverse, self._terms.pop(vif.name))
            vifs = self.vifs()
            for one in high:
                if one is not vif and vifs[one.name].value < BEARS_ON * one.value:
                    lowered_by[one.name].append(vif.name)
            relieved = [one for one in high if one is not vif and vifs[one.name].beyond_chance <= threshold]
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

        This is forward selection for its worst contrast.
        """
        own, owners = self._terms[vif.name], {place: name for name, places in self._terms.items() for place in places}
        block = self._correlations[np.ix_(own, own)]
        values, vectors = np.linalg.eig(self._inverse[np.ix_(own, own)] @ block)
        contrast = vectors[:, values.real.argmax()].real
        overlaps: Floats = self._correlations[:, own] @ contrast / math.sqrt(contrast @ block @ contrast)
        free = np.array([1.0 if owners.get(place, vif.name) != vif.name else np.inf for place in range(len(overlaps))])
        partners: dict[str, None] = {}
        left, directions = 1.0, np.empty((0, len(free)))
        while left > vif.worst**-PARTNERS_POWER and len(directions) < MOST_PARTNER_COLUMNS:
            gains = overlaps**2 / np.maximum(free, 1e-12)
            best = int(gains.round(12).argmax())
            if not gains[best].round(12) or len({*partners, owners[best]}) > MOST_PARTNERS:
                break
            partners[owners[best]] = None
            length = math.sqrt(max(free[best], 1e-12))
            direction = (self._correlations[best] - directions[:, best] @ directions) / length
            overlaps = overlaps - overlaps[best] / length * direction
            left, directions, free = left - gains[best], np.vstack([directions, direction]), free - direction**2
            free[best] = np.inf
        return tuple(partners), float(1 - max(left, 0))

    def _belsley(self, names: Sequence[str]) -> tuple[float, dict[str, float]]:
        everything = sum(map(len, self._terms.values())) <= BELSLEY_WIDTH
        places = [place for name in (self._terms if everything else names) for place in self._terms[name]]
        indices, proportions = condition_indices(self._correlations[np.ix_(places, places)])
        shares = {name: proportions[:, np.isin(places, self._terms[name])].max(axis=1) for name in names}
        at = int(shares[names[0]].argmax())
        return float(indices[at]), {name: float(share[at]) for name, share in shares.items()}
