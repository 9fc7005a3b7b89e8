"""Which of a model's terms are inflated by other terms, and not merely by their own powers and interactions."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from colsel_lint.collinearity.factorised import FactorisedTerms
from colsel_lint.collinearity.rank import basis_from_gram, contrast_vifs
from colsel_lint.collinearity.vif import Inflated, Inflation, Vif
from colsel_lint.models.information import factorise, information_root
from colsel_lint.models.model import Model
from colsel_lint.models.term_design import ABSORBED, ModelTerm

MIXTURE_VIF = 1_000  # about their means, shares that add up to 1 and are rounded to two decimals reach this
COMPARED_DIGITS = 6  # VIFs that agree to so many digits tie, and are ordered by name


class TermInflation:
    """Judges the terms order by order: the main effects among themselves, then the terms made from them, and so on.

    Terms that are judged as one, such as a set of dummies, form a group, which has the name of one of them.
    """

    def __init__(
        self, model: Model, without: Collection[str], judged_with: Mapping[str, str], threshold: float
    ) -> None:
        """`judged_with` gives, for a dummy of a set or a curve of another column, the column whose group it joins."""
        # Under separation the information at the last iteration says nothing about the design.
        self.is_at_estimate = not model.separated_terms
        self._design = design = model.design
        self._groups = _groups(model, without, judged_with)
        self._orders = {name: design.orders[terms[0].name] for name, terms in self._groups.items() if name != ABSORBED}

        # `Inflation` discounts chance by the columns that it sees. Absorbed levels and strata are not among them.
        unseen = design.width - len(design.names) - len(model.rank.terms.get(ABSORBED, ()))
        self._discount = (design.rows - unseen - 1) / (design.rows - 1)
        self._threshold = threshold / self._discount

        self._information: dict[int, FactorisedTerms] = {}
        self._inflations: dict[int, Inflation] = {}
        for order in sorted(set(self._orders.values())):
            higher = [name for name, own in design.orders.items() if own > order]
            information = model.net_information({*without, *higher}, self.is_at_estimate)
            positions = {name: self._positions(name, information) for name in self._groups}
            groups = {name: own for name, own in positions.items() if own}
            inverse = information.inverse
            self._information[order] = information
            self._inflations[order] = Inflation(information.correlations, inverse, groups, design.rows - unseen)
        self._reported: set[ModelTerm] = set()

    def members(self, groups: Iterable[str]) -> list[ModelTerm]:
        return [term for name in dict.fromkeys(groups) for term in self._groups[name]]

    def inflated(self) -> list[Vif]:
        """Highest first, among the terms that `causes` has not yet accounted for."""
        high = [vif for vif in self._vifs() if vif.beyond_chance > self._threshold]
        return sorted(high, key=lambda vif: (-float(f"{vif.value:.{COMPARED_DIGITS}g}"), vif.name))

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

    def explained_by_fixed_effects(self, vif: Vif) -> float | None:
        """The share of the term's variation that the fixed effects explain, if they are why it is inflated.

        They are if they cause most of the VIF, and what remains of it within their levels is below the threshold.
        """
        if not self._design.fixed_effects or self._design.by_name[vif.name] in self._design.fixed_effects:
            return None
        information = self._information[self._orders[vif.name]]
        own = self._positions(vif.name, information)
        names = dict.fromkeys(term.name if term.positions else ABSORBED for term in self._design.fixed_effects)
        effects = [position for name in names for position in information.terms.get(name, ())]
        columns = np.array([*own, *effects])
        basis = basis_from_gram(information.correlations, columns)
        if len(basis.aliased):
            return 1.0  # to nine digits
        contrasts = contrast_vifs(information.correlations[np.ix_(own, own)], basis.inverse, range(len(own)))
        by_effects = float(np.exp(np.log(contrasts).mean()))
        within_effects = vif.value / by_effects
        if within_effects > min(self._threshold * self._discount, by_effects):
            return None
        return 1 - 1 / by_effects

    def is_due_to_origin(self, vif: Vif) -> bool:
        """Whether the term is inflated only because the model has no intercept, and its columns lie far from zero."""
        if self._design.intercept:
            return False
        centred = self._with_intercept
        if centred is None or vif.name not in centred.terms:
            return True
        centred_vif = centred.gvif(vif.name) ** (1 / len(centred.terms[vif.name]))
        return bool(centred_vif <= self._threshold or centred_vif >= MIXTURE_VIF)

    @cached_property
    def _with_intercept(self) -> FactorisedTerms | None:
        """The main effects about their means. None if they are then aliased, as the shares of a mixture are."""
        root = information_root(replace(self._design, intercept=True), np.ones(self._design.rows))
        main_effects = [term for term in self.members(self._groups) if not self._design.lower_terms[term.name]]
        factorised = factorise(root, {term.name: term.positions for term in main_effects})
        return None if len(factorised.basis.aliased) else factorised

    def _judged(self, order: int) -> set[str]:
        """The groups of this order. One that is made from an inflated term is inflated for the same cause."""
        names = (name for name, own in self._orders.items() if own == order)
        return {name for name in names if self._reported.isdisjoint(self._design.lower_terms[name])}

    def _vifs(self) -> Iterator[Vif]:
        for order, inflation in self._inflations.items():
            judged = self._judged(order)
            yield from (vif for name, vif in inflation.vifs().items() if name in judged)

    def _positions(self, group: str, information: FactorisedTerms) -> list[int]:
        names = [ABSORBED] if group == ABSORBED else [term.name for term in self._groups[group]]
        return [position for name in names for position in information.terms.get(name, ())]


def _groups(model: Model, without: Collection[str], judged_with: Mapping[str, str]) -> dict[str, list[ModelTerm]]:
    design = model.design
    names = [name for name in model.rank.terms if name not in without]
    terms = [design.by_name[name] for name in names if name != ABSORBED]
    plain_columns = {term.name: term.column for term in terms if term.column and not design.lower_terms[term.name]}
    group_of_column = {column: name for name, column in plain_columns.items()}
    groups: dict[str, list[ModelTerm]] = {}
    for name in names:
        group = name
        if name in plain_columns and plain_columns[name] in judged_with:
            # If the model lacks the column that it joins, the first term to join gives the group its name.
            group = group_of_column.setdefault(judged_with[plain_columns[name]], name)
        groups.setdefault(group, []).extend(design.terms_named(name))
    return groups
