"""The state of one search for relations: what has been found, and so what is left to explain."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.equation import Equation, Fit
from colsel_lint.relations.fitting import SINGLE_ERROR
from colsel_lint.relations.keep import preference
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Relation, columns_of
from colsel_lint.relations.screens import Screens
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import unit_rows
from colsel_lint.stats.precision import FEWEST_VALUES

SETTLED = 0.99
FORMULAS_TRIED = 200  # for each set of columns, roughly
NAMES_OF_RESULTS = re.compile(r"total|sum|avg|ave(rage|$)|mean|diff|delta|change|duration|profit|margin", re.IGNORECASE)


def is_loose(relation: Relation) -> bool:
    return relation.fit == Fit.APPROXIMATE if isinstance(relation, Equation) else relation.support.failing > 0


def _is_named_after(name: str, other: str) -> bool:
    """As wage_sq and lwage are after wage. But x10 is not after x1."""
    rest = name.lower().replace(other.lower(), "", 1)
    return len(other) > 2 and len(rest) < len(name) and not rest.isdigit()


class Search:
    """Each feature is explained once, and never by a column that it explains. A target may be explained many times."""

    def __init__(self, pool: Pool, roles: Roles, lefts: Sequence[str], sources: Sequence[str]) -> None:
        self.pool, self.roles = pool, roles
        self.lefts, self.sources = sorted(lefts), set(sources)
        self.among_features = set(lefts) == self.sources
        self.screens = Screens(pool, lefts, sources)
        self.found: list[Relation] = []
        self.explained: dict[str, Relation] = {}
        self.originals: dict[str, str] = {}  # of each copy
        self.waiting: list[Relation] | None = []  # loose relations, until every tight one has had its turn
        self.suspects: dict[str, list[str]] = {}  # columns that a few others predict well, with no formula yet
        self.partners: dict[str, list[str]] = {}  # that the screen for sums saw
        self.limits: list[str] = []

    def is_open(self, left: str) -> bool:
        """A relation with many exceptions stands only until one without them is found: |a − b| may look like a − b."""
        return left not in self.explained or self.explained[left].support.share < SETTLED

    def usable(self, left: str, sources: Iterable[str]) -> list[str]:
        """Of these columns, with copies replaced by their originals, those that may explain `left`."""
        originals = dict.fromkeys(self.original(name) for name in sources)
        return [name for name in originals if name in self.sources and not self._rests_on(name, left)]

    def original(self, name: str) -> str:
        while name in self.originals:
            name = self.originals[name]
        return name

    def allows(self, relation: Relation) -> bool:
        if self.among_features:
            earlier = self.explained.get(relation.left)
            if earlier and (is_loose(relation) or 1 - relation.support.share > (1 - earlier.support.share) / 3):
                return False
            return self.is_open(relation.left) and not any(
                self._rests_on(name, relation.left) for name in relation.sources
            )
        return not any(set(columns_of(found)) <= set(columns_of(relation)) for found in self.found)

    def is_strong(self, relation: Relation) -> bool:
        """The evidence floor: more than chance would give among all the sets of columns that could have been tried."""
        sets = math.comb(len(self.screens.names), len(relation.sources) + self.among_features)
        formulas = FORMULAS_TRIED if isinstance(relation, Equation) and not relation.is_linear else 1
        return chance.clears_floor(relation.support.surprise, relation.support.informative, sets * formulas)

    def adopt(self, relation: Relation | None, copy: bool = False) -> bool:
        """Of the relations that chance could produce, only copies are worth a note."""
        if relation is None or not self.allows(relation):
            return False
        # With few values to choose from, a strong association already matches on nine rows in ten.
        if (
            relation.support.failing
            and self.pool.is_discrete(relation.left)
            and relation.support.share < (0.94 if self.pool.levels(relation.left) == 2 else 0.92)
        ):
            return False
        strong = self.is_strong(relation)
        if not strong and not (copy and self.among_features and not relation.support.failing):
            return False
        if self.waiting is not None and not copy and is_loose(relation):
            self.waiting.append(relation)
            return False
        if self.among_features and relation.left in self.explained:
            self.found.remove(self.explained[relation.left])
        self.found.append(relation)
        self.explained[relation.left] = relation
        if copy and strong and self.among_features and not self.is_open(relation.left):
            self.originals[relation.left] = relation.sources[0]
        return True

    def adopt_most_natural(self, directions: Iterable[Equation | None]) -> bool:
        """The same relation solved for each of its columns: take the one that was most likely computed."""
        found = list(filter(None, directions))
        # A quotient has no value where its divisor is zero, so the product says more.
        rows = max(one.support.rows for one in found)
        ordered = sorted(found, key=lambda one: (one.support.rows < 0.99 * rows, self._unnaturalness(one)))
        # One that fails more often than another is no true form of it.
        fewest = min((1 - one.support.share for one in ordered if one.fit < Fit.APPROXIMATE), default=1)
        return any(self.adopt(one) for one in ordered if 1 - one.support.share <= 1.5 * fewest + 0.02)

    def is_mere_likeness(self, equation: Equation) -> bool:
        """Next to a near-duplicate, all kinds of formulas fit approximately."""
        closest = max(self.screens.correlated[equation.left].values(), default=0)
        return equation.fit == Fit.APPROXIMATE and len(equation.sources) > 1 and closest > 0.998

    def other_lefts(self, equation: Equation) -> list[str]:
        worthwhile = self.among_features and not self.is_mere_likeness(equation)
        return [name for name in equation.sources if self.is_open(name)] if worthwhile else []

    def preference(self, name: str) -> tuple[float, float, float, float, bool, int, str]:
        column = self.pool.table.columns[name]
        return (*preference(self.roles, column), column.kind != "date", -self.pool.levels(name), name)

    def _rests_on(self, name: str, left: str) -> bool:
        relation = self.explained.get(name)
        return name == left or (relation is not None and any(self._rests_on(one, left) for one in relation.sources))

    def _unnaturalness(self, equation: Equation) -> tuple[object, ...]:
        """A computed column's own rounding accounts for the errors; unrounded, it has the most digits.

        A name that holds its sources' says more, except in a sum, whose parts are named after the total.
        After these, prefer the shorter formula, and sources that vary freely of each other.
        """
        pool, left = self.pool, equation.left
        half_step = float(np.max(pool.precision(left).half_step(np.array([abs(pool.mode(left))]))))
        exact = equation.fit == Fit.EXACT or equation.typical_error < SINGLE_ERROR * pool.spread(left)
        rounded_itself = equation.fit == Fit.ROUNDED or equation.typical_error < 0.7 * half_step
        coarseness = 1 / pool.levels(left) if pool.levels(left) <= FEWEST_VALUES else half_step / pool.spread(left)
        units = unit_rows(pool.ranks[pool.positions(equation.sources)])
        return (
            pool.table.columns[left].kind == "date",
            equation.fit == Fit.APPROXIMATE,
            any(term.fitted_constants for term in equation.terms),
            len(equation.sources),
            0 if equation.is_linear else -sum(_is_named_after(left, name) for name in equation.sources),
            not exact and not (rounded_itself and equation.typical_error > 0.37 * half_step),
            equation.fit > Fit.EXACT and exact and equation.right.uses("exp"),  # people take logarithms
            not (equation.is_linear and NAMES_OF_RESULTS.search(left)),
            round(math.log(coarseness + 1e-14, 4)) if exact else 0,
            len(equation.terms),
            round(float(((units @ units.T) ** 2).mean()), 2),
            equation.length,
            left,
        )
