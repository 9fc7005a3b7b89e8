"""The terms whose coefficients cannot be estimated, each with the reason."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.collinearity.factorised import FactorisedTerms
from colsel_lint.models.term_design import ModelTerm, TermDesign, is_constant_within
from colsel_lint.words import listing

MOST_NAMED_LOWER_TERMS = 2  # more are summed up as "its own lower terms"


class Aliased(NamedTuple):
    term: ModelTerm
    aliased_df: int  # how many of its coefficients cannot be estimated
    cause: Literal["constant", "strata", "within", "sparse", "intercept", "combination"]
    partners: tuple[ModelTerm, ...] = ()  # the terms that it is constant within, or a combination of

    @property
    def is_whole(self) -> bool:
        return self.aliased_df == self.term.df

    @property
    def is_self_contained(self) -> bool:
        """Whether it overlaps only its own categories, as trends for each state do beside state and year effects.

        The coefficients of all other terms then keep their meaning.
        """
        if self.is_whole:
            return False
        return all(partner.labelled_by and partner.variables < self.term.variables for partner in self.partners)

    def reason(self, plural: bool = False) -> str:
        """What follows the name of the term, or of several with the same reason, in a sentence."""
        does, has, is_ = ("do", "have", "are") if plural else ("does", "has", "is")
        match self.cause:
            case "constant":
                return f"{does} not vary on the rows that the model uses"
            case "strata":
                return f"{does} not vary within the strata"
            case "within":
                return f"{does} not vary within {self.partners[0].column or self.partners[0].name}"
            case "intercept":
                return f"{has} columns that add up to the intercept"
            case "sparse":
                return f"{has} too few distinct values or combinations of levels"
        in_part = "" if self.is_whole else "in part "
        return f"{is_} {in_part}a linear combination of {listing(self._partner_names())}"

    def _partner_names(self) -> list[str]:
        others = [partner.name for partner in self.partners if not partner.variables < self.term.variables]
        if others and len(self.partners) - len(others) > MOST_NAMED_LOWER_TERMS:
            return [*others, "its own lower terms"]
        return [partner.name for partner in self.partners]


def find_aliased(design: TermDesign, rank: FactorisedTerms, original: TermDesign) -> list[Aliased]:
    """`original` is the design as written. In `design`, an intercept may have taken the place of a term's column."""
    partners_of_columns: dict[str, list[set[str]]] = {}  # for each term, an entry for each of its aliased columns
    for aliased, *members in rank.basis.dependencies:
        partners = {rank.owners[member] for member in members}
        partners_of_columns.setdefault(rank.owners[aliased], []).append(partners)

    found = {one.term.name: one for one in _nested_fixed_effects(design)}
    for name, by_column in partners_of_columns.items():
        involved = {term for other in set().union(*by_column) - {name} for term in design.terms_named(other)}
        in_order = tuple(term for term in design.terms if term in involved)
        found[name] = _with_cause(design, design.by_name[name], len(by_column), in_order)
    for term in original.terms:
        if not term.df:  # a category with one level
            found[term.name] = Aliased(term, 0, "constant")
    return [found[term.name] for term in design.terms if term.name in found]


def _with_cause(design: TermDesign, term: ModelTerm, aliased_df: int, partners: tuple[ModelTerm, ...]) -> Aliased:
    columns = design.matrix[:, term.positions]
    if aliased_df < term.df:
        if not partners and np.allclose(columns.sum(axis=1), 1):
            return Aliased(term, aliased_df, "intercept")
        if _is_too_sparse(design, term, partners):
            return Aliased(term, aliased_df, "sparse")
    if not partners:
        differs_by_stratum = design.strata is not None and np.ptp(columns, axis=0).any()
        return Aliased(term, aliased_df, "strata" if differs_by_stratum else "constant")
    for partner in sorted(partners, key=lambda one: -one.df):  # the finest, since a coarser one is aliased too
        cells = design.cells(partner) if partner.df > 1 else None
        if cells is not None and is_constant_within(columns, cells):
            return Aliased(term, aliased_df, "within", (partner,))
    return Aliased(term, aliased_df, "combination", partners)


def _is_too_sparse(design: TermDesign, term: ModelTerm, partners: tuple[ModelTerm, ...]) -> bool:
    """Whether a cell of an interaction is empty, or a number that it multiplies has one value in some cell."""
    # C(year) is a lower term of C(state):year, but is not one of its factors.
    factors = [lower for lower in design.lower_terms[term.name] if set(lower.labelled_by) <= set(term.labelled_by)]
    categories = [factor for factor in factors if design.cells(factor) is not None]
    is_interaction_with_category = bool(categories) and len(term.variables) > 1
    return set(partners) <= set(factors if is_interaction_with_category else categories)


def _nested_fixed_effects(design: TermDesign) -> Iterator[Aliased]:
    finest_first = sorted(design.absorbed, key=lambda term: -term.df)
    for position, term in enumerate(finest_first):
        for finer in finest_first[:position]:
            assert term.absorbed_cells is not None
            assert finer.absorbed_cells is not None
            is_its_interaction = term.variables <= finer.variables
            if not is_its_interaction and is_constant_within(term.absorbed_cells, finer.absorbed_cells):
                yield Aliased(term, term.df, "within", (finer,))
                break
