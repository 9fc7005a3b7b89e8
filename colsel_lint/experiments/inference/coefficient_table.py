"""The table of coefficients, as evidence: a row for each term, which holds a row for each of its levels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import exp, isfinite, isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from colsel_lint.experiments.inference.named_terms import Key, NamedTerms, keys_of
from colsel_lint.experiments.inference.wald import Tests
from colsel_lint.experiments.results import plain
from colsel_lint.models.design import INTERCEPT
from colsel_lint.models.term_design import TermName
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
    significant = sum(p_value < LEVEL for p_value in p_values)
    return f"{significant} of {count(len(p_values), 'term')} with p < {LEVEL}"


@dataclass(frozen=True, kw_only=True)
class CoefficientTable:
    design: NamedTerms
    ordinary: Tests
    labels: Labels
    ratio: str | None = None
    can_diverge: bool = False  # the model has a link such as the logit, under which a huge error means separation
    classes: Sequence[str] = ()  # if there is an equation for each but the first
    adjusted: Mapping[Key, AdjustedTest] = field(default_factory=dict)

    def evidence(self) -> dict[str, Any]:
        terms = self.design.terms
        rows = []
        for term, name in enumerate(self.design.names):
            rows.append(self._term_row(name, terms.x[:, terms.term_of_column == term]))
        intercept = None
        if Key(INTERCEPT) in self.ordinary:
            intercept = self._term_row(TermName(INTERCEPT, ()), terms.x[:, :0])
        return {"effect": self.ratio or "coefficient", "coefficients": rows, "intercept": intercept}

    def shown(self, name: TermName) -> str:
        """A step such as a one-hot encoder puts labels into the names of its columns, and those may be private."""
        columns = self.labels.table.columns
        if name.column is None or name.column in columns:
            return name.name
        categories = (column.name for column in columns.values() if column.levels and column.name in name.name)
        private = [column for column in categories if not self.labels.may_show(column)]
        return f"a level of {max(private, key=len)}" if private else name.name

    def _term_row(self, name: TermName, x: Floats) -> Row:
        """`x` holds the term's columns."""
        shown = self.shown(name)
        row: Row = {"column": name.column if name.column in self.labels.table.columns else shown, "term": shown}
        is_one_coefficient = not name.levels and not self.classes
        row |= self._numbers(Key(name.name), x[:, 0] if is_one_coefficient and x.size else None)
        test = self.ordinary.get(Key(name.name))
        if test is None:
            varies = x.size and np.ptp(x, axis=0).any()
            row["note"] = "cannot be estimated beside the other terms" if varies else "does not vary"
        elif isnan(test.p_value):
            row["note"] = "has too many coefficients to test at once with these standard errors"
        if is_one_coefficient or any(map(self._identifies, name.labelled_by)):
            return row
        return row | {"levels": self._level_rows(name, x)}

    def _identifies(self, column: str) -> bool:
        return column in self.labels.table.columns and self.labels.identifies(column)

    def _may_show(self, column: str) -> bool:
        """A fit may use a column only in an interaction. The table then lacks it, so its labels cannot be judged."""
        return column in self.labels.table.columns and self.labels.may_show(column)

    def _level_rows(self, name: TermName, x: Floats) -> list[Row]:
        labels: list[str | None] = [*name.levels] or [None]
        if name.reference is not None:
            labels.insert(0, name.reference)
        if not all(map(self._may_show, name.labelled_by)):
            labels = [f"level {number + 1}" for number in range(len(labels))]
        rows: list[Row] = []
        if name.reference is not None:
            rows.append({"level": labels.pop(0), "reference": True})
        for position, key in enumerate(keys_of(name, max(len(self.classes) - 1, 1))):
            column = position % len(labels)
            row: Row = {"level": labels[column]}
            if key.equation is not None:
                row["class"] = self.classes[key.equation + 1]
            rows.append(row | self._numbers(key, x[:, column] if x.size else None))

        # Every level is compared with the reference, so a small reference shows through all of them.
        reference_rows = np.count_nonzero(~x.any(axis=1))
        if name.reference is not None and not self.labels.may_summarise(int(reference_rows)):
            return [row | dict.fromkeys(row.keys() & {*_NUMBERS, "ratio"}) for row in rows]
        return rows

    def _numbers(self, key: Key, column: Floats | None) -> Row:
        row: Row = dict.fromkeys(_NUMBERS)
        test, adjusted = self.ordinary.get(key), self.adjusted.get(key)
        if test is None:
            return row
        if column is not None:
            on_rarer_side = min(np.count_nonzero(column != 0), np.count_nonzero(column != 1))  # of a dummy
            if not self.labels.may_summarise(int(on_rarer_side)):
                return row | {"note": "withheld, since it rests on a few rows"}
            if self.can_diverge and test.error * column.std() > DIVERGED_ERROR:
                return row | {"note": "has no finite estimate"}
        row |= {"estimate": plain(test.estimate), "naive_p": plain(test.p_value)}
        row["naive_low"], row["naive_high"] = map(plain, test.interval())
        if adjusted:
            row["selective_p"] = plain(adjusted.p_value)
            if isfinite(adjusted.low) and isfinite(adjusted.high):
                row["selective_low"], row["selective_high"] = plain(adjusted.low), plain(adjusted.high)
        if self.ratio and test.estimate is not None:
            row["ratio"] = plain(exp(test.estimate)) if test.estimate < LARGEST_EXPONENT else None
        return row
