"""The terms whose coefficients cannot be estimated, each with the reason."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from colsel_lint.models.terms import ModelTerm, is_constant_within
from colsel_lint.words import listing

if TYPE_CHECKING:
    from colsel_lint.models.model import Model


@dataclass(frozen=True)
class Aliased:
    term: ModelTerm
    lost: int  # of its coefficients
    cause: Literal["constant", "within", "sparse", "intercept", "combination"]
    partners: tuple[ModelTerm, ...] = ()  # the terms that it is constant within, or a combination of

    @property
    def is_whole(self) -> bool:
        return self.lost == self.term.df

    def reason(self, plural: bool = False) -> str:
        """What follows the name of the term, or of several with the same reason, in a sentence."""
        does, verb = ("do", "are") if plural else ("does", "is")
        if self.cause == "constant":
            return f"{does} not vary on the rows that the model uses"
        if self.cause == "within":
            return f"{does} not vary within {self.partners[0].column or self.partners[0].name}"
        if self.cause == "intercept":
            return f"{'have' if plural else 'has'} columns that add up to the intercept"
        if self.cause == "sparse":
            return f"{'have' if plural else 'has'} too few distinct values or combinations of levels"
        names = [term.name for term in self.partners if not term.parts < self.term.parts]
        if names and len(self.partners) - len(names) > 2:
            names.append("its own lower terms")
        else:
            names = [term.name for term in self.partners]
        return f"{verb} {'' if self.is_whole else 'in part '}a linear combination of {listing(names)}"


def find_aliased(model: Model) -> list[Aliased]:
    rank, design = model.rank, model.design
    dependencies: dict[str, list[set[str]]] = {}
    for alias, *members in rank.basis.dependencies:
        dependencies.setdefault(rank.owners[alias], []).append({rank.owners[member] for member in members})
    found = {one.term.name: one for one in _nested_fixed_effects(model)}
    for name, owners in dependencies.items():
        partners = {term.name for other in set().union(*owners) - {name} for term in model.terms_named(other)}
        in_order = tuple(term for term in design.terms if term.name in partners)
        found[name] = _explained(model, model.terms[name], len(owners), in_order)
    for term in model.given.terms:
        if not term.df:  # a category with one level
            found[term.name] = Aliased(term, 0, "constant")
    return [found[term.name] for term in design.terms if term.name in found]


def _explained(model: Model, term: ModelTerm, lost: int, partners: tuple[ModelTerm, ...]) -> Aliased:
    design = model.design
    if lost < term.df:
        if not partners and np.allclose(design.matrix[:, term.places].sum(axis=1), 1):
            return Aliased(term, lost, "intercept")
        categories = [lower for lower in design.lower_terms[term.name] if design.cells(lower) is not None]
        has_numbers_too = categories and len(term.parts) > 1  # a slope at a level whose rows share one value
        if set(partners) <= set(design.lower_terms[term.name] if has_numbers_too else categories):
            return Aliased(term, lost, "sparse")
    if not partners:
        return Aliased(term, lost, "constant")
    for partner in sorted(partners, key=lambda one: -one.df):  # the finest, since a coarser one is aliased too
        cells = design.cells(partner) if partner.df > 1 else None
        if cells is not None and is_constant_within(design.matrix[:, term.places], cells):
            return Aliased(term, lost, "within", (partner,))
    return Aliased(term, lost, "combination", partners)


def _nested_fixed_effects(model: Model) -> Iterator[Aliased]:
    absorbed = sorted(model.design.absorbed, key=lambda term: -term.df)
    for position, term in enumerate(absorbed):
        for finer in absorbed[:position]:
            assert term.absorbed_cells is not None
            assert finer.absorbed_cells is not None
            if not term.parts <= finer.parts and is_constant_within(term.absorbed_cells, finer.absorbed_cells):
                yield Aliased(term, term.df, "within", (finer,))
                break
