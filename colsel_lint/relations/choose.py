"""Chooses among the scored relations, best first, so that no column is explained twice or by itself."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.relation import Closeness, Relation, columns_of
from colsel_lint.relations.score import RelationScore


class Scored(NamedTuple):
    relation: Relation
    score: RelationScore
    implausibility: tuple[object, ...] = ()  # of an equation, against its other forms: see forms.py

    @property
    def rank(self) -> tuple[float, list[str]]:
        """Sorts the best first. Of equals the later name is explained, as `total2` is by `total`."""
        return -self.score.merit, [_reversed(self.relation.left), *self.relation.sources]


class Choice:
    """The relations taken so far, as a graph without cycles from each column to its sources."""

    def __init__(self) -> None:
        self.relations: list[Relation] = []
        self._ancestors: defaultdict[str, set[str]] = defaultdict(set)  # a column's sources, their sources, and so on
        self._descendants: defaultdict[str, set[str]] = defaultdict(set)
        self._column_sets: defaultdict[str, list[set[str]]] = defaultdict(list)  # of the relations that hold a column

    def derived_from(self, name: str) -> set[str]:
        return self._descendants[name]

    def is_explained(self, name: str) -> bool:
        return bool(self._ancestors[name])

    def take(self, relation: Relation, explaining: Sequence[str]) -> None:
        """Adds the relation for the first of these columns that is not yet explained, and that makes no cycle."""
        columns = set(columns_of(relation))
        taken = self._column_sets[relation.left]
        if columns in taken:
            return
        # Beside an exact relation, near-duplicates of its columns give the same one again, approximately.
        if relation.fit == Closeness.APPROXIMATE and any(len(columns & other) > 1 for other in taken):
            return
        for name in explaining:
            sources = columns - {name}
            ancestors = sources.union(*(self._ancestors[source] for source in sources))
            if not self.is_explained(name) and name not in ancestors:
                self._add(relation, name, ancestors)
                return

    def _add(self, relation: Relation, explained: str, ancestors: set[str]) -> None:
        self.relations.append(relation)
        descendants = {explained, *self._descendants[explained]}
        for name in descendants:
            self._ancestors[name] |= ancestors
        for name in ancestors:
            self._descendants[name] |= descendants
        columns = set(columns_of(relation))
        for name in columns:
            self._column_sets[name].append(columns)


def choose(candidates: Iterable[Scored], first: Iterable[Relation] = ()) -> Choice:
    """Each column is explained once, and never by a column that it explains. The `first` need no score."""
    choice = Choice()
    for relation in first:
        choice.take(relation, [relation.left])
    # A total may be split in two ways, by region and by product. The second split then explains one of its parts.
    second_splits: dict[frozenset[str], Relation] = {}
    candidates = _without_detours(_without_special_cases(list(candidates)))
    for candidate in sorted(_most_plausible(candidates), key=lambda one: one.rank):
        relation = candidate.relation
        columns = frozenset(columns_of(relation))
        if relation.shape == "sum" and choice.is_explained(relation.left):
            second_splits.setdefault(columns, relation)
        if columns not in second_splits:
            choice.take(relation, [relation.left])
    for split in sorted(filter(_may_split, second_splits.values()), key=lambda one: len(one.sources)):
        of_same_total = [one for one in choice.relations if one.left == split.left]
        if not any(_is_nested(set(split.sources), set(one.sources)) for one in of_same_total):
            choice.take(split, split.sources)
    return choice


def _may_split(relation: Relation) -> bool:
    """A rounded sum with weights is more likely the first sum again, with its parts written out."""
    return relation.fit == Closeness.EXACT or not relation.length.free


def _is_nested(one: set[str], other: set[str]) -> bool:
    return one < other or other < one


def _without_special_cases(candidates: Sequence[Scored]) -> list[Scored]:
    """A total that counts missing parts as zero also holds, perhaps with fewer parts, on the rows that have them."""
    sums = [one.relation for one in candidates if one.relation.shape == "sum"]
    with_blanks = [one for one in sums if isinstance(one, Equation) and one.has_blank_parts]

    def is_special_case(relation: Relation) -> bool:
        wider = (one for one in with_blanks if one.support.rows > relation.support.rows)
        return relation.shape == "sum" and any(set(columns_of(relation)) <= set(columns_of(one)) for one in wider)

    return [one for one in candidates if not is_special_case(one.relation)]


def _without_detours(candidates: Sequence[Scored]) -> list[Scored]:
    """Two short formulas that share a column imply a longer one without it, which says nothing more.

    The score cannot rule it out, since its errors may be smaller: the rounding of the shared column cancels.
    """
    column_sets = defaultdict(set)  # of the equations that hold each column
    for candidate in candidates:
        if candidate.implausibility and candidate.relation.fit != Closeness.APPROXIMATE:
            columns = frozenset(columns_of(candidate.relation))
            for name in columns:
                column_sets[name].add(columns)

    def is_detour(relation: Relation) -> bool:
        columns = frozenset(columns_of(relation))
        shorter = {other for name in columns for other in column_sets[name] if len(other) < len(columns)}
        return any(one ^ other <= columns <= one | other for one, other in combinations(shorter, 2))

    return [one for one in candidates if one.relation.shape != "formula" or not is_detour(one.relation)]


def _most_plausible(candidates: Iterable[Scored]) -> list[Scored]:
    """Detectors may find one equation in different forms. Only the most plausible form stays, but for a copy."""
    plausible = []
    rivals = defaultdict(list)
    for candidate in candidates:
        relation = candidate.relation
        if candidate.implausibility and relation.shape != "copy" and relation.fit != Closeness.APPROXIMATE:
            rivals[relation.shape, frozenset(columns_of(relation))].append(candidate)
        else:
            plausible.append(candidate)
    for forms in rivals.values():
        best = min(form.implausibility for form in forms)
        plausible += [form for form in forms if form.implausibility == best]
    return plausible


def choose_for_target(candidates: Iterable[Scored], target: str) -> list[Relation]:
    """The target may be explained many times, but each feature is named once."""
    chosen: list[Relation] = []
    named: set[str] = set()
    for candidate in sorted(candidates, key=lambda one: _target_rank(one, target)):
        features = set(columns_of(candidate.relation)) - {target}
        if features.isdisjoint(named):
            chosen.append(candidate.relation)
            named |= features
    return chosen


def _target_rank(candidate: Scored, target: str) -> tuple[bool, tuple[float, list[str]]]:
    """A copy holds both ways, and reads best with the target on the left."""
    relation = candidate.relation
    is_copy = relation.shape == "copy" and relation.fit != Closeness.APPROXIMATE
    return not (is_copy and relation.left == target), candidate.rank


def _reversed(name: str) -> str:
    """A text that sorts in the opposite order."""
    return "".join(chr(0x10FFFF - ord(letter)) for letter in name) + chr(0x10FFFF)
