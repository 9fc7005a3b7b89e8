"""Which of a model's terms are inflated by other terms, and not merely by their own powers and interactions."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from colsel_lint.collinearity.vif import Inflated, Inflation, Vif
from colsel_lint.models.information import ABSORBED, Factorised, factorise, information_root
from colsel_lint.models.model import Model
from colsel_lint.models.terms import ModelTerm

MIXTURE_VIF = 1_000  # shares that are rounded to two decimals reach this


class TermInflation:
    """Judges the terms order by order: the main effects among themselves, then the terms made from them, and so on."""

    def __init__(
        self, model: Model, without: Collection[str], judged_with: Mapping[str, str], threshold: float
    ) -> None:
        """`judged_with` gives, for a dummy of a set or a curve of another column, the column whose term it joins."""
        # Under separation the information at the last iteration says nothing about the design.
        self.is_at_estimate = not any(term.places for one in model.separations for term in one.terms)
        self._design = design = model.design
        self._members = _members(model, without, judged_with)
        self._orders = {head: design.orders[terms[0].name] for head, terms in self._members.items() if head != ABSORBED}

        # `Inflation` discounts chance by the columns that it sees, and absorbed levels are not among them.
        unseen = design.width - len(design.names) - len(model.rank.terms.get(ABSORBED, ()))
        self._discount = (design.rows - unseen - 1) / (design.rows - 1)
        self._threshold = threshold / self._discount

        self._inflations: dict[int, Inflation] = {}
        for order in sorted(set(self._orders.values())):
            higher = [name for name, own in design.orders.items() if own > order]
            information = model.net_information({*without, *higher}, self.is_at_estimate)
            places = {head: self._places(head, information.terms) for head in self._members}
            present = {head: own for head, own in places.items() if own}
            inverse = information.basis.inverse
            self._inflations[order] = Inflation(information.correlations, inverse, present, design.rows - unseen)
        self._reported: set[ModelTerm] = set()

    def members(self, names: Iterable[str]) -> list[ModelTerm]:
        return [term for name in dict.fromkeys(names) for term in self._members[name]]

    def inflated(self) -> list[Vif]:
        """Highest first, among the terms that `causes` has not yet accounted for."""
        high = [vif for vif in self._vifs() if vif.beyond_chance > self._threshold]
        return sorted(high, key=lambda vif: (-float(f"{vif.value:.6g}"), vif.name))

    def highest_beyond_chance(self) -> float | None:
        return max((vif.beyond_chance * self._discount for vif in self._vifs()), default=None)

    def causes(self) -> Iterator[Inflated]:
        """Takes out the most inflated term each time."""
        for order, inflation in self._inflations.items():
            judged = self._judged(order)
            for cause in inflation.causes(self._threshold, judged.__contains__):
                if cause.vif.name not in judged:
                    break
                relieved = tuple(vif for vif in cause.relieved if vif.name in judged)
                self._reported.update(self.members(vif.name for vif in (cause.vif, *relieved)))
                yield replace(cause, relieved=relieved)

    def partners(self, vif: Vif) -> tuple[str, ...]:
        return self._inflations[self._orders[vif.name]].partners(vif)[0]

    def is_due_to_origin(self, vif: Vif) -> bool:
        """Whether the term is inflated only because the model has no intercept, and its columns lie far from zero."""
        if self._design.intercept:
            return False
        centred = self._about_means
        if vif.name not in centred.terms:
            return True
        # Shares of a mixture add up to a constant, so about their means they are collinear to rounding.
        return not self._threshold < centred.gvif(vif.name) ** (1 / len(centred.terms[vif.name])) < MIXTURE_VIF

    @cached_property
    def _about_means(self) -> Factorised:
        root = information_root(replace(self._design, intercept=True), np.ones(self._design.rows))
        main = [term for term in self.members(self._members) if not self._design.lower_terms[term.name]]
        factorised = factorise(root, {term.name: term.places for term in main})
        return replace(factorised, terms={}) if len(factorised.basis.aliased) else factorised

    def _judged(self, order: int) -> set[str]:
        """The terms of this order. One that is made from an inflated term is inflated for the same cause."""
        heads = (head for head, own in self._orders.items() if own == order)
        return {head for head in heads if self._reported.isdisjoint(self._design.lower_terms[head])}

    def _vifs(self) -> Iterator[Vif]:
        for order, inflation in self._inflations.items():
            judged = self._judged(order)
            yield from (vif for name, vif in inflation.vifs().items() if name in judged)

    def _places(self, head: str, places: Mapping[str, list[int]]) -> list[int]:
        names = [ABSORBED] if head == ABSORBED else [term.name for term in self._members[head]]
        return [place for name in names for place in places.get(name, ())]


def _members(model: Model, without: Collection[str], judged_with: Mapping[str, str]) -> dict[str, list[ModelTerm]]:
    """The terms that are judged as one, by the name of one of them."""
    names = [name for name in model.rank.terms if name not in without]
    main = [model.terms[name] for name in names if name != ABSORBED and not model.design.lower_terms[name]]
    heads = {term.column: term.name for term in main if term.column}
    joins = {term.name: judged_with[term.column] for term in main if term.column and term.column in judged_with}
    members: dict[str, list[ModelTerm]] = {}
    for name in names:
        head = heads.setdefault(joins[name], name) if name in joins else name
        members.setdefault(head, []).extend(model.terms_named(name))
    return members
