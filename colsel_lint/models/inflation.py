"""Which of a model's terms are inflated by other terms, and not merely by their own powers and interactions."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from colsel_lint.collinearity.vif import Inflated, Inflation, Vif
from colsel_lint.models.information import ABSORBED
from colsel_lint.models.model import Model
from colsel_lint.models.terms import ModelTerm


class TermInflation:
    def __init__(
        self, model: Model, without: Collection[str], judged_with: Mapping[str, str], threshold: float
    ) -> None:
        """`judged_with` gives, for a dummy of a set or a curve of another column, the column whose term it joins."""
        # Under separation the information at the last iteration says nothing about the design.
        self.is_at_estimate = not any(term.places for one in model.separations for term in one.terms)
        information = model.net_information(without, self.is_at_estimate)
        design = model.design
        heads = {term.column: term.name for term in design.terms if term.name in information.terms and term.column}
        self._members: dict[str, list[ModelTerm]] = {}
        places: dict[str, list[int]] = {}
        for name, own in information.terms.items():
            terms = model.terms_named(name)
            head, joins = name, judged_with.get(terms[0].column or "")
            if joins and name != ABSORBED and not design.lower_terms[name]:
                head = heads.setdefault(joins, name)
            self._members.setdefault(head, []).extend(terms)
            places.setdefault(head, []).extend(own)

        # `Inflation` discounts chance by the columns that it sees, and absorbed levels are not among them.
        unseen = design.width - len(design.names) - len(places.get(ABSORBED, ()))
        self._discount = (design.rows - unseen - 1) / (design.rows - 1)
        self._threshold = threshold / self._discount
        self._inflation = Inflation(information.correlations, information.basis.inverse, places, design.rows - unseen)

    def is_term(self, name: str) -> bool:
        return name != ABSORBED

    def members(self, names: Iterable[str]) -> list[ModelTerm]:
        return [term for name in dict.fromkeys(names) for term in self._members[name]]

    def inflated(self) -> list[Vif]:
        """Highest first, among the terms that `causes` has not yet taken out."""
        high = [vif for vif in self._vifs() if vif.beyond_chance > self._threshold]
        return sorted(high, key=lambda vif: (-float(f"{vif.value:.6g}"), vif.name))

    def highest_beyond_chance(self) -> float | None:
        return max((vif.beyond_chance * self._discount for vif in self._vifs()), default=None)

    def causes(self) -> Iterator[Inflated]:
        """Takes out the most inflated term each time. Fixed effects stay."""
        return (
            cause for cause in self._inflation.causes(self._threshold, self.is_term) if self.is_term(cause.vif.name)
        )

    def partners(self, vif: Vif) -> tuple[str, ...]:
        return self._inflation.partners(vif)[0]

    def _vifs(self) -> list[Vif]:
        return [vif for vif in self._inflation.vifs().values() if self.is_term(vif.name)]
