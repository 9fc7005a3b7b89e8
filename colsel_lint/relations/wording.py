"""Relations as sentences and as evidence."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from colsel_lint.relations.equation import Equation, Fit
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.relation import Relation, Support
from colsel_lint.stats.arrays import Floats
from colsel_lint.table.privacy import Labels, date_text
from colsel_lint.table.table import Table
from colsel_lint.words import HIDDEN, Words, count, listing, number

MOST_WRITTEN_TERMS = 8


@dataclass(frozen=True)
class Wording:
    labels: Labels

    @property
    def table(self) -> Table:
        return self.labels.table

    @property
    def words(self) -> Words:
        return self.labels.words

    def sentence(self, relation: Relation) -> str:
        extent = self.extent(relation.support)
        if isinstance(relation, Equation) and relation.fit == Fit.APPROXIMATE:
            return f"{self.statement(relation)} {extent}, typically within {number(relation.typical_error, 2)}"
        rounded = isinstance(relation, Equation) and relation.fit > Fit.EXACT
        return f"{self.statement(relation)}{', to rounding,' if rounded else ''} {extent}"

    def statement(self, relation: Relation) -> str:
        if isinstance(relation, Equation):
            return self._equation(relation)
        if isinstance(relation, Lookup):
            return self._lookup(relation)
        assert isinstance(relation, Bins)
        return self._bins(relation)

    def extent(self, support: Support) -> str:
        rows = count(support.rows, "row") + ("" if support.rows == self.table.rows else " that have the values")
        if not support.failing:
            return f"on all {rows}"
        exceptions = "" if self.words.redact else f" (not on {self.words.rows(support.first_failing, support.failing)})"
        return f"on {support.rows - support.failing:,} of {rows}{exceptions}"

    def evidence(self, relation: Relation) -> tuple[dict[str, Any], dict[str, Any]]:
        """What anyone may see, and what `--redact` withholds."""
        support = relation.support
        public: dict[str, Any] = {"share": support.share, "rows": support.rows, "failing": support.failing}
        private: dict[str, Any] = {"failing_rows": list(support.first_failing)} if support.failing else {}
        if isinstance(relation, Equation):
            labelled = relation.right.uses("level")
            (private if labelled else public)["expression"] = relation.right.code()
            public["fit"] = {Fit.EXACT: "exact", Fit.APPROXIMATE: "approximate"}.get(relation.fit, "to rounding")
            if relation.fit == Fit.APPROXIMATE:
                public |= {"typical_error": relation.typical_error, "tolerance": relation.margin}
        elif isinstance(relation, Bins) and relation.number.op != "days":
            public["cuts"] = list(relation.cuts)
        return public, private

    def value(self, name: str, value: float) -> str:
        return self.labels.value(name, value)

    def _equation(self, equation: Equation) -> str:
        sign = "≈" if equation.fit == Fit.APPROXIMATE else "="
        if equation.is_linear and set(equation.slopes) == {-1.0} and equation.intercept > 0 and len(equation.terms) > 1:
            return f"{_folded(sorted([equation.left, *equation.sources]))} = {number(equation.intercept, 6)}"
        if equation.is_linear and set(equation.slopes) == {1.0} and not equation.intercept:
            return f"{equation.left} = {_folded(list(equation.sources))}"
        return f"{equation.left} {sign} {equation.right.text(self.words.label)}"

    def _lookup(self, lookup: Lookup) -> str:
        keys, values = lookup.entries[:-1], lookup.entries[-1]
        names = listing([key.text() for key in lookup.keys])
        if lookup.is_one_to_one and self._same_labels(lookup):
            return f"{lookup.left} = {names}"
        if lookup.is_one_to_one:
            pairs = [
                f"{self.value(lookup.left, b)} for {self._key(lookup.keys[0], a)}" for a, b in lookup.entries.T[:2]
            ]
            shown = "" if HIDDEN in "".join(pairs) else f" ({', '.join(pairs)}{', …' * (len(values) > 2)})"
            return f"{lookup.left} is {names} under other labels{shown}"
        levels, counts = np.unique(values, return_counts=True)
        for level in levels[::-1][np.argsort(counts[::-1], kind="stable")] if len(levels) == 2 else ():
            if condition := self._condition(lookup.keys, keys[:, values == level]):
                return f"{lookup.left} is {self.value(lookup.left, level)} {_when(lookup)} {condition}"
        finer = " combinations" if len(keys) > 1 else ""
        return f"{lookup.left} follows from {names} ({len(levels):,} values from {len(values):,}{finer})"

    def _same_labels(self, lookup: Lookup) -> bool:
        ours, theirs = (self.table.columns[name].levels for name in (lookup.left, lookup.sources[0]))
        return bool(ours and theirs) and all(ours[int(b)] == theirs[int(a)] for a, b in lookup.entries.T)

    def _condition(self, keys: tuple[Expr, ...], chosen: Floats) -> str | None:
        """Words for a few combinations of the keys, if they are all the combinations of some values of each."""
        each = [np.unique(values) for values in chosen]
        if np.prod([len(values) for values in each]) != chosen.shape[1] or max(map(len, each)) > 5:
            return None
        tests = [
            f"{key.text()} is {listing([self._key(key, value) for value in values], last='or')}"
            for key, values in zip(keys, each, strict=True)
        ]
        return None if HIDDEN in "".join(tests) else " and ".join(tests)

    def _key(self, key: Expr, value: float) -> str:
        return number(value, 6) if key.args else self.value(key.name, value)

    def _bins(self, bins: Bins) -> str:
        cuts = [date_text(cut) if bins.number.op == "days" else number(cut, 6) for cut in bins.cuts]
        if len(cuts) == 1:
            test = f"{bins.number.text()} {'>' if bins.upper_included[0] else '≥'} {cuts[0]}"
            return f"{bins.left} is {self.value(bins.left, bins.values[1])} {_when(bins)} {test}"
        return f"{bins.left} is {bins.number.text()} cut at {listing(cuts, 8)}"


def _when(relation: Relation) -> str:
    return "when" if relation.support.failing else "exactly when"


def _folded(names: list[str]) -> str:
    if len(names) > MOST_WRITTEN_TERMS:
        return f"{' + '.join(names[:3])} + … + {names[-1]} ({len(names)} columns)"
    return " + ".join(names)
