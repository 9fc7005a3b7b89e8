"""The table of coefficients, as evidence: a row for each term, which holds a row for each of its levels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import exp, inf
from typing import TYPE_CHECKING, Any

import numpy as np

from colsel_lint.experiments.inference.named_terms import Key, NamedTerms, TermName
from colsel_lint.experiments.inference.wald import Tests, keys_of
from colsel_lint.experiments.results import plain
from colsel_lint.models.design import INTERCEPT
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.regression_families import LARGEST_EXPONENT
from colsel_lint.stats.selective import LEVEL, AdjustedTest
from colsel_lint.words import count

if TYPE_CHECKING:
    from colsel_lint.table.privacy import Labels

# What exp(coefficient) is.
RATIOS = {
    "binomial": "odds ratio",
    "multinomial": "relative risk ratio",
    "poisson": "rate ratio",
    "negative_binomial": "rate ratio",
    "gamma": "ratio of means",
    "cox": "hazard ratio",
}
# On a log scale, for one standard deviation of the column. Only a coefficient that runs off to infinity has more.
DIVERGED_ERROR = 10.0
_NUMBERS = ("estimate", "naive_p", "selective_p", "naive_low", "naive_high", "selective_low", "selective_high")

Row = dict[str, Any]


def summary_of(evidence: Mapping[str, Any]) -> str:
    p_values = [row["naive_p"] for row in evidence["coefficients"] if row["naive_p"] is not None]
    return f"{sum(p_value < LEVEL for p_value in p_values)} of {count(len(p_values), 'term')} with p < {LEVEL}"


@dataclass(frozen=True, kw_only=True)
class CoefficientTable:
    design: NamedTerms
    ordinary: Tests
    labels: Labels
    ratio: str | None = None
    bounded_scale: bool = False  # the model has a link, on whose scale a huge error means separation
    classes: Sequence[str] = ()  # if there is an equation for each but the first
    adjusted: Mapping[Key, AdjustedTest] = field(default_factory=dict)

    def evidence(self) -> dict[str, Any]:
        rows = [self._term_row(term, name) for term, name in enumerate(self.design.names)]
        intercept = self._term_row(None, TermName(INTERCEPT, ())) if Key(INTERCEPT) in self.ordinary else None
        return {"effect": self.ratio or "coefficient", "coefficients": rows, "intercept": intercept}

    def shown(self, name: TermName) -> str:
        """A step such as a one-hot encoder puts labels into the names of its columns."""
        columns = self.labels.table.columns
        if name.column is None or name.column in columns:
            return name.name
        sources = [one for one in columns if one in name.name and columns[one].levels and not self.labels.may_show(one)]
        return f"a level of {max(sources, key=len)}" if sources else name.name

    def _term_row(self, term: int | None, name: TermName) -> Row:
        terms = self.design.terms
        x = terms.x[:, terms.term_of_column == term]
        shown = self.shown(name)
        row: Row = {"column": name.column if name.column in self.labels.table.columns else shown, "term": shown}
        is_single = not name.levels and not self.classes
        row |= self._numbers(Key(name.name), x[:, 0] if is_single and x.size else None)
        if term is not None and Key(name.name) not in self.ordinary:
            row["note"] = (
                "cannot be estimated beside the other terms" if x.size and np.ptp(x, axis=0).any() else "does not vary"
            )
        if is_single or any(map(self._identifies, name.labelled_by)):
            return row
        return row | {"levels": self._level_rows(name, x)}

    def _identifies(self, column: str) -> bool:
        return column in self.labels.table.columns and self.labels.identifies(column)

    def _level_rows(self, name: TermName, x: Floats) -> list[Row]:
        # A fit may use a column only in an interaction. The table then lacks it, and cannot vouch for its labels.
        hidden = not all(one in self.labels.table.columns and self.labels.may_show(one) for one in name.labelled_by)
        rows: list[Row] = []
        if name.reference is not None:
            rows.append({"level": "level 1" if hidden else name.reference, "reference": True})
        first = len(rows) + 1
        for position, key in enumerate(keys_of(name, max(len(self.classes) - 1, 1))):
            column = position % max(len(name.levels), 1)
            row: Row = {"level": f"level {first + column}" if hidden else key.level}
            if key.equation is not None:
                row["class"] = self.classes[key.equation + 1]
            rows.append(row | self._numbers(key, x[:, column] if x.size else None))
        if name.reference is not None and not self.labels.may_summarise(int((~x.any(axis=1)).sum())):
            return [row | dict.fromkeys(row.keys() & {*_NUMBERS, "ratio"}) for row in rows]
        return rows

    def _numbers(self, key: Key, column: Floats | None) -> Row:
        row: Row = dict.fromkeys(_NUMBERS)
        test, adjusted = self.ordinary.get(key), self.adjusted.get(key)
        if test is None:
            return row
        if column is not None:
            if not self.labels.may_summarise(int(min((column != 0).sum(), (column != 1).sum()))):
                return row | {"note": "withheld, since it rests on a few rows"}
            if self.bounded_scale and test.error * column.std() > DIVERGED_ERROR:
                return row | {"note": "has no finite estimate"}
        row |= {"estimate": plain(test.estimate), "naive_p": plain(test.p_value)}
        row["naive_low"], row["naive_high"] = map(plain, test.interval())
        if adjusted:
            row["selective_p"] = plain(adjusted.p_value)
            if -inf < adjusted.low <= adjusted.high < inf:
                row["selective_low"], row["selective_high"] = plain(adjusted.low), plain(adjusted.high)
        if self.ratio and test.estimate is not None:
            row["ratio"] = plain(exp(test.estimate)) if test.estimate < LARGEST_EXPONENT else None
        return row
