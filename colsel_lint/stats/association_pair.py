"""Picks and computes the measures that suit two columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from colsel_lint.stats import association as stats
from colsel_lint.stats import association_information as entropy
from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.stats.association import Codes


@dataclass(frozen=True, kw_only=True)
class Variable:
    """A column, with the forms of it that many pairs share. A flag is both a number and a category."""

    values: Floats  # NaN for a missing value
    codes: Codes
    is_number: bool
    is_category: bool
    bin_count: int | None

    @classmethod
    def of(cls, values: Floats, *, categorical: bool, bins: int | None = None) -> "Variable":
        codes = stats.codes_of(values)
        is_flag = bool(np.count_nonzero(np.bincount(codes[~np.isnan(values)])) == 2)
        return cls(
            values=values, codes=codes, is_number=not categorical, is_category=categorical or is_flag, bin_count=bins
        )

    @cached_property
    def is_missing(self) -> Mask:
        return np.isnan(self.values)

    @cached_property
    def scores(self) -> Floats:
        return stats.standardized(self.values)

    @cached_property
    def rank_scores(self) -> Floats:
        return stats.standardized(stats.ranks_of(self.codes))

    @cached_property
    def bins(self) -> Codes:
        if self.is_category:
            return self.codes
        return entropy.bins_of(self.codes, self.bin_count)


def on_shared_rows(a: Variable, b: Variable) -> tuple[Variable, Variable]:
    shared = ~(a.is_missing | b.is_missing)
    if shared.all():
        return a, b
    a, b = (replace(side, values=side.values[shared], codes=side.codes[shared]) for side in (a, b))
    return a, b


def measure(a: Variable, b: Variable, *, neighbours: bool = False) -> dict[str, float]:
    """Each measure that is defined, by name. Both columns must vary and have no missing values."""
    return {name: value for name, value in _measures(a, b, neighbours) if not math.isnan(value)}


def strength(a: Variable, b: Variable, values: dict[str, float]) -> tuple[float, str] | None:
    """One number on the scale of a correlation, which many levels do not inflate, and the measure behind it."""
    if a.is_category and b.is_category:
        basis = "cramers_v_corrected"
    else:
        basis = "eta_squared_corrected" if a.is_category or b.is_category else "spearman"
    if basis not in values:
        return None
    size = math.sqrt(values[basis]) if basis == "eta_squared_corrected" else abs(values[basis])
    return size, basis


def _measures(a: Variable, b: Variable, neighbours: bool) -> Iterator[tuple[str, float]]:
    table = stats.crosstab(a.bins, b.bins)
    if a.is_number and b.is_number:
        for name, x, y in (("pearson", a.scores, b.scores), ("spearman", a.rank_scores, b.rank_scores)):
            correlation = stats.pearson_of_scores(x, y)
            yield name, correlation.r
            yield f"{name}_p", correlation.p_value
    if a.is_category and b.is_category:
        yield from _contingency(table).items()
    elif a.is_category or b.is_category:
        amount, group = (b, a) if a.is_category else (a, b)
        yield from _analysis_of_variance(stats.anova(amount.values, group.codes)).items()

    shared = entropy.information(table)
    yield "mutual_information", shared.mutual
    yield "symmetric_uncertainty", shared.symmetric_uncertainty
    yield "theils_u", shared.theils_u
    yield "theils_u_reverse", shared.theils_u_reverse
    if neighbours:
        # In a fixed order, because the noise that breaks ties is drawn for one column after the other.
        first, second = sorted((a, b), key=lambda variable: (variable.is_category, variable.codes.tobytes()))
        if first.is_category:
            estimate = shared.mutual  # two categories need no bins
        elif second.is_category:
            estimate = entropy.neighbour_information_by_group(first.values, second.codes)
        else:
            estimate = entropy.neighbour_information(first.values, second.values)
        yield "mutual_information_neighbours", estimate


def _analysis_of_variance(anova: stats.Anova) -> dict[str, float]:
    return {
        "anova_f": anova.f,
        "anova_df_between": anova.df_between,
        "anova_df_within": anova.df_within,
        "anova_p": anova.p_value,
        "eta_squared": anova.eta_squared,
        "eta_squared_corrected": anova.eta_squared_corrected,
    }


def _contingency(table: stats.Crosstab) -> dict[str, float]:
    return {
        "chi2": table.chi2,
        "chi2_df": table.df,
        "chi2_p": table.p_value(),
        "chi2_yates": table.chi2_yates,
        "chi2_yates_p": table.p_value(yates=True),
        "least_expected": table.least_expected,
        "phi": table.phi,
        "contingency_coefficient": table.contingency_coefficient,
        "cramers_v": table.cramers_v,
        "cramers_v_corrected": table.cramers_v_corrected,
    }
