"""Relations as sentences and as evidence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr, in_full
from colsel_lint.relations.keep import NOT_AN_EQUATION
from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.relation import Closeness, Relation, Support
from colsel_lint.relations.smooth import Smooth
from colsel_lint.stats.arrays import Floats
from colsel_lint.table.privacy import Labels, date_text
from colsel_lint.words import count, listing, number

MOST_WRITTEN_TERMS = 8
MOST_LISTED_LEVELS = 5
MOST_SOURCES_OF_SHOWN_FIT = 2  # among three related columns, some product comes close to any fourth
FIT_WORDS = {Closeness.EXACT: "exact", Closeness.APPROXIMATE: "approximate"}
COMPARISONS = ("<", "<=", ">", ">=")


class Wording:
    def __init__(self, labels: Labels) -> None:
        self.labels = labels

    def sentence(self, relation: Relation) -> str:
        """The statement, and the rows on which it holds."""
        statement, extent = self.statement(relation), self._extent(relation.support)
        if isinstance(relation, Lookup) and relation.mixed_entries:
            return f"{statement}, {extent}"
        if not isinstance(relation, Equation):
            return f"{statement} {extent}"
        if relation.fit in (Closeness.ROUNDED, Closeness.ALL_ROUNDED):
            return f"{statement}, to rounding, {extent}"
        if relation.fit == Closeness.APPROXIMATE:
            return f"{statement} {extent}, typically within {number(relation.mean_error, 2)}"
        comma = "," if relation.right.parts("table") else ""
        return f"{statement}{comma} {extent}"

    def statement(self, relation: Relation) -> str:
        if isinstance(relation, Equation) and relation.fit == Closeness.APPROXIMATE:
            return f"{self._close_fit(relation)} (a fit, {NOT_AN_EQUATION})"
        if isinstance(relation, Equation) and self._is_rounded_one_way(relation):
            direction = "up" if relation.intercept > 0 else "down"
            return f"{self._equation(replace(relation, intercept=0.0))} (rounded {direction})"
        if isinstance(relation, Equation):
            blanks = " (with missing values as 0)" if relation.has_blank_parts else ""
            return self._equation(relation) + blanks
        if isinstance(relation, Bins):
            return self._bins(relation)
        if isinstance(relation, Lookup):
            return self._lookup(relation)
        assert isinstance(relation, Smooth)
        r2 = np.floor(relation.r2 * 1e4) / 1e4  # never 1.0000
        return f"{_prediction(relation)} (a fit with held-out R² {r2:.4f}, {NOT_AN_EQUATION})"

    def formula(self, expression: Expr) -> str:
        return expression.text(self.labels.value)

    def evidence(self, relation: Relation) -> tuple[dict[str, Any], dict[str, Any]]:
        """What anyone may see, and what `--redact` withholds."""
        support = relation.support
        public: dict[str, Any] = {"share": support.share, "rows": support.rows, "failing": support.failing}
        private: dict[str, Any] = {"failing_rows": list(support.first_failing)} if support.failing else {}
        if isinstance(relation, Equation):
            if all(self.labels.may_show(level.name) for level in relation.right.parts("level")):
                public["expression"] = relation.right.code()
            public["fit"] = FIT_WORDS.get(relation.fit, "to rounding")
            if relation.fit == Closeness.APPROXIMATE:
                public |= {"typical_error": relation.mean_error, "tolerance": relation.margin}
        elif isinstance(relation, Smooth):
            public |= {"held_out_r2": relation.r2, "tolerance": relation.margin}
        elif isinstance(relation, Bins) and relation.number.op != "days" and not self._cuts_identify(relation):
            public["cuts"] = list(relation.cuts)
        return public, private

    def _extent(self, support: Support) -> str:
        words, rows = self.labels.words, count(support.rows, "row")
        if support.rows != self.labels.table.rows:
            rows += " that have the values"
        if not support.failing:
            return f"on all {rows}"
        exceptions = "" if words.redact else f" (not on {words.rows(support.first_failing, support.failing)})"
        return f"on {support.rows - support.failing:,} of {rows}{exceptions}"

    # Equations.

    def _equation(self, equation: Equation) -> str:
        coefficients = set(equation.coefficients)
        is_plain = all(term.is_column for term in equation.terms)
        if is_plain and equation.shape == "sum" and coefficients == {-1.0} and equation.intercept > 0:
            return f"{_sum_text(sorted([equation.left, *equation.sources]))} = {in_full(equation.intercept)}"
        if is_plain and coefficients == {1.0} and not equation.intercept:
            return f"{equation.left} = {_sum_text(equation.sources)}"
        statement = f"{equation.left} = {self.formula(equation.right)}"
        if equation.counts_from_epoch and self.labels.table.columns[equation.left].kind != "date":
            statement += " (with dates as days since 1970)"
        return ", ".join([statement, *map(self._constants_by_level, equation.right.parts("table"))])

    def _is_rounded_one_way(self, equation: Equation) -> bool:
        """To take a half away and round to a whole number is to round down."""
        is_whole = self.labels.table.columns[equation.left].whole and equation.fit == Closeness.ROUNDED
        return is_whole and abs(equation.intercept) == 1 / 2

    def _close_fit(self, fit: Equation) -> str:
        """Errors beyond rounding cannot tell a law from a coincidence. A long formula would still read as a law."""
        term, *others = fit.terms
        is_short = not (others or fit.intercept or term.constants or term.parts("table", "days"))
        if is_short and len(fit.sources) <= MOST_SOURCES_OF_SHOWN_FIT:
            return f"{fit.left} is close to {self.formula(fit.right)}"
        return _prediction(fit)

    def _constants_by_level(self, table: Expr) -> str:
        if not self.labels.may_show(table.args[0].name):
            return f"with a {table.name} for each of {len(table.entries)} levels"
        entries = [f"{entry.text()} for {self.formula(level)}" for level, entry in table.entries]
        return f"where the {table.name} is {listing(entries, MOST_LISTED_LEVELS)}"

    # Bins.

    def _bins(self, bins: Bins) -> str:
        subject = bins.number.text()
        if bins.is_sign:
            return f"{bins.left} follows from the sign of {subject}"
        if self._cuts_identify(bins):
            return f"{bins.left} is {subject} cut into {len(bins.values)} ranges"
        cuts = [date_text(cut) if bins.number.op == "days" else in_full(cut) for cut in bins.cuts]
        if len(cuts) > 1:
            return f"{bins.left} is {subject} cut at {listing(cuts, 8)}"
        comparison = ">" if bins.upper_included[0] else "≥"
        return self._definition(bins, bins.values[1], f"{subject} {comparison} {cuts[0]}")

    def _cuts_identify(self, bins: Bins) -> bool:
        """A cut through client numbers would show one of them."""
        return any(map(self.labels.identifies, bins.sources))

    def _definition(self, relation: Relation, value: float, condition: str) -> str:
        when = "when" if relation.support.failing else "exactly when"
        return f"{relation.left} is {self.labels.value(relation.left, value)} {when} {condition}"

    # Look-ups.

    def _lookup(self, lookup: Lookup) -> str:
        keys, values = lookup.entries[:-1], lookup.entries[-1]
        names = listing([key.text() for key in lookup.keys])
        if lookup.is_one_to_one:
            return self._pairing(lookup, names)
        if lookup.mixed_entries:
            return f"{lookup.left} follows from {names} at all but {lookup.mixed_entries} of its {len(values):,} levels"
        levels, counts = np.unique(values, return_counts=True)
        if len(levels) == 2:
            # The level with fewer entries has the shorter condition. Of equals, "yes" or 1 reads better.
            for level in levels if counts[0] < counts[1] else levels[::-1]:
                if condition := self._condition(lookup.keys, keys[:, values == level]):
                    return self._definition(lookup, level, condition)
        combinations = " combinations" if len(keys) > 1 else ""
        return f"{lookup.left} follows from {names} ({len(levels):,} values from {len(values):,}{combinations})"

    def _pairing(self, lookup: Lookup, key_name: str) -> str:
        left, key = self.labels.table.columns[lookup.left], self.labels.table.columns[lookup.sources[0]]
        pairs = lookup.entries.T
        if left.levels and key.levels and all(left.levels[int(value)] == key.levels[int(at)] for at, value in pairs):
            return f"{left.name} = {key_name}"
        # Numbers that lie far apart are a measurement that is taken once for each level, and no labels.
        if not left.levels and not (left.whole and left.high - left.low < 2 * len(pairs)):
            return f"{left.name} has its own value for each of the {len(pairs):,} values of {key_name}"
        statement = f"{left.name} is {key_name} under other labels"
        if not (self.labels.may_show(left.name) and self._may_show(lookup.keys[0])):
            return statement
        examples = [
            f"{self.labels.value(left.name, value)} for {self._key(lookup.keys[0], at)}" for at, value in pairs[:2]
        ]
        if len(pairs) > len(examples):
            examples.append("…")
        return f"{statement} ({', '.join(examples)})"

    def _condition(self, keys: tuple[Expr, ...], combinations: Floats) -> str | None:
        """Words for some combinations of the keys, if they are all the combinations of a few values of each."""
        values_of_each = [np.unique(values) for values in combinations]
        sizes = [len(values) for values in values_of_each]
        if np.prod(sizes) != combinations.shape[1] or max(sizes) > MOST_LISTED_LEVELS:
            return None
        conditions = []
        for key, values in zip(keys, values_of_each, strict=True):
            if key.op in COMPARISONS and values.tolist() == [1]:
                conditions.append(key.text())
            elif key.op not in COMPARISONS and self._may_show(key):
                conditions.append(f"{key.text()} is {listing([self._key(key, value) for value in values], last='or')}")
            else:
                return None
        return " and ".join(conditions)

    def _may_show(self, key: Expr) -> bool:
        return not key.is_column or self.labels.may_show(key.columns[0])

    def _key(self, key: Expr, value: float) -> str:
        return self.labels.value(key.columns[0], value) if key.is_column else in_full(value)


def _prediction(relation: Relation) -> str:
    return f"{relation.left} can be predicted from {listing(sorted(relation.sources))}"


def _sum_text(names: Sequence[str]) -> str:
    if len(names) > MOST_WRITTEN_TERMS:
        return f"{' + '.join(names[:3])} + … + {names[-1]} ({len(names)} columns)"
    return " + ".join(names)
