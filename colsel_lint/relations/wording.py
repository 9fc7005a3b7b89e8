"""Relations as sentences and as evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatchmethod
from typing import Any

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr, in_full
from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.relation import Fit, Relation, Support
from colsel_lint.relations.smooth import Smooth
from colsel_lint.stats.arrays import Floats
from colsel_lint.table.privacy import Labels, date_text
from colsel_lint.words import HIDDEN, count, listing, number

MOST_WRITTEN_TERMS = 8
MOST_LISTED_LEVELS = 5
FIT_WORDS = {Fit.EXACT: "exact", Fit.APPROXIMATE: "approximate"}
TESTS = ("<", "<=", ">", ">=")


@dataclass(frozen=True)
class Wording:
    labels: Labels

    def sentence(self, relation: Relation) -> str:
        statement, extent = self.statement(relation), self.extent(relation.support)
        if not isinstance(relation, Equation) or relation.fit == Fit.EXACT:
            return f"{statement} {extent}"
        if relation.fit == Fit.APPROXIMATE:
            return f"{statement} {extent}, typically within {number(relation.mean_error, 2)}"
        return f"{statement.removesuffix(',')}, to rounding, {extent}"

    def extent(self, support: Support) -> str:
        words, rows = self.labels.words, count(support.rows, "row")
        if support.rows != self.labels.table.rows:
            rows += " that have the values"
        if not support.failing:
            return f"on all {rows}"
        exceptions = "" if words.redact else f" (not on {words.rows(support.first_failing, support.failing)})"
        return f"on {support.rows - support.failing:,} of {rows}{exceptions}"

    def evidence(self, relation: Relation) -> tuple[dict[str, Any], dict[str, Any]]:
        """What anyone may see, and what `--redact` withholds."""
        support = relation.support
        public: dict[str, Any] = {"share": support.share, "rows": support.rows, "failing": support.failing}
        private: dict[str, Any] = {"failing_rows": list(support.first_failing)} if support.failing else {}
        if isinstance(relation, Equation):
            if all(self.labels.may_show(level.name) for level in relation.right.parts("level")):
                public["expression"] = relation.right.code()
            public["fit"] = FIT_WORDS.get(relation.fit, "to rounding")
            if relation.fit == Fit.APPROXIMATE:
                public |= {"typical_error": relation.mean_error, "tolerance": relation.margin}
        elif isinstance(relation, Smooth):
            public |= {"held_out_r2": relation.r2, "tolerance": relation.margin}
        elif isinstance(relation, Bins) and relation.number.op != "days" and not self._identifies(relation.sources):
            public["cuts"] = list(relation.cuts)
        return public, private

    def formula(self, expression: Expr) -> str:
        return expression.text(self.labels.value)

    @singledispatchmethod
    def statement(self, relation: Relation) -> str:
        raise NotImplementedError

    @statement.register
    def _(self, equation: Equation) -> str:
        coefficients = set(equation.coefficients)
        if equation.shape == "sum" and coefficients == {-1.0} and equation.intercept > 0:
            return f"{_folded(sorted([equation.left, *equation.sources]))} = {in_full(equation.intercept)}"
        if equation.is_linear and coefficients == {1.0} and not equation.intercept:
            return f"{equation.left} = {_folded(equation.sources)}"
        sign = "≈" if equation.fit == Fit.APPROXIMATE else "="
        tables = "".join(map(self._table, equation.right.parts("table")))
        return f"{equation.left} {sign} {self.formula(equation.right)}{tables}"

    @statement.register
    def _(self, smooth: Smooth) -> str:
        r2 = np.floor(smooth.r2 * 1e4) / 1e4  # never 1.0000
        sources = listing(smooth.sources)
        return f"{smooth.left} can be predicted from {sources}, by no simple formula (held-out R² {r2:.4f})"

    @statement.register
    def _(self, bins: Bins) -> str:
        subject = bins.number.text()
        if self._identifies(bins.sources):
            return f"{bins.left} is {subject} cut into {len(bins.values)} ranges"
        cuts = [date_text(cut) if bins.number.op == "days" else in_full(cut) for cut in bins.cuts]
        if len(cuts) == 1:
            test = f"{subject} {'>' if bins.upper_included[0] else '≥'} {cuts[0]}"
            return f"{bins.left} is {self.labels.value(bins.left, bins.values[1])} {_when(bins)} {test}"
        return f"{bins.left} is {subject} cut at {listing(cuts, 8)}"

    @statement.register
    def _(self, lookup: Lookup) -> str:
        keys, values = lookup.entries[:-1], lookup.entries[-1]
        names = listing([key.text() for key in lookup.keys])
        if lookup.is_one_to_one:
            return self._pairing(lookup, names)
        levels, counts = np.unique(values, return_counts=True)
        if len(levels) == 2 and not lookup.mixed_entries:
            for level in levels[::-1][np.argsort(counts[::-1], kind="stable")]:
                if condition := self._condition(lookup.keys, keys[:, values == level]):
                    return f"{lookup.left} is {self.labels.value(lookup.left, level)} {_when(lookup)} {condition}"
        if lookup.mixed_entries:
            return (
                f"{lookup.left} follows from {names} at all but {lookup.mixed_entries} of its {len(values):,} levels,"
            )
        finer = " combinations" if len(keys) > 1 else ""
        return f"{lookup.left} follows from {names} ({len(levels):,} values from {len(values):,}{finer})"

    def _identifies(self, names: Sequence[str]) -> bool:
        """A cut through client numbers is one of them."""
        return any(map(self.labels.identifies, names))

    def _table(self, table: Expr) -> str:
        if not self.labels.may_show(table.args[0].name):
            return f", with a {table.name} for each of {len(table.entries)} levels,"
        entries = [f"{entry.text()} for {self.formula(level)}" for level, entry in table.entries]
        return f", where the {table.name} is {listing(entries, MOST_LISTED_LEVELS)},"

    def _pairing(self, lookup: Lookup, key: str) -> str:
        ours, theirs = (self.labels.table.columns[name].levels for name in (lookup.left, lookup.sources[0]))
        if ours and theirs and all(ours[int(b)] == theirs[int(a)] for a, b in lookup.entries.T):
            return f"{lookup.left} = {key}"
        pairs = [
            f"{self.labels.value(lookup.left, b)} for {self._key(lookup.keys[0], a)}" for a, b in lookup.entries.T[:2]
        ]
        if lookup.entries.shape[1] > len(pairs):
            pairs.append("…")
        shown = "" if HIDDEN in "".join(pairs) else f" ({', '.join(pairs)})"
        return f"{lookup.left} is {key} under other labels{shown}"

    def _condition(self, keys: tuple[Expr, ...], chosen: Floats) -> str | None:
        """Words for a few combinations of the keys, if they are all the combinations of some values of each."""
        each = [np.unique(values) for values in chosen]
        if np.prod([len(values) for values in each]) != chosen.shape[1] or max(map(len, each)) > MOST_LISTED_LEVELS:
            return None
        tests = []
        for key, values in zip(keys, each, strict=True):
            if key.op in TESTS:
                tests.append(key.text() if values.tolist() == [1] else HIDDEN)
            else:
                tests.append(f"{key.text()} is {listing([self._key(key, value) for value in values], last='or')}")
        return None if HIDDEN in "".join(tests) else " and ".join(tests)

    def _key(self, key: Expr, value: float) -> str:
        return in_full(value) if key.args and key.op != "days" else self.labels.value(key.columns[0], value)


def _when(relation: Relation) -> str:
    return "when" if relation.support.failing else "exactly when"


def _folded(names: Sequence[str]) -> str:
    if len(names) > MOST_WRITTEN_TERMS:
        return f"{' + '.join(names[:3])} + … + {names[-1]} ({len(names)} columns)"
    return " + ".join(names)
