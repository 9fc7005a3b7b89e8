"""Of all that the detectors propose, the best first, so that nothing is said twice and nothing rests on itself."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from colsel_lint.relations.relation import Fit, Relation, columns_of
from colsel_lint.relations.score import Score


@dataclass(frozen=True)
class Scored:
    relation: Relation
    score: Score

    @property
    def rank(self) -> tuple[float, list[str]]:
        """Sorts the best first. Of equals the later name is explained, as `total2` is by `total`."""
        return -self.score.merit, [_reversed(self.relation.left), *self.relation.sources]


class Choice:
    """The relations taken so far, as a graph without cycles from each column to the columns that it rests on."""

    def __init__(self) -> None:
        self.relations: list[Relation] = []
        self._rests_on: defaultdict[str, set[str]] = defaultdict(set)  # directly or not
        self._supports: defaultdict[str, set[str]] = defaultdict(set)  # the reverse
        self._sets: defaultdict[str, list[set[str]]] = defaultdict(list)  # the columns of each relation that holds it

    def derived_from(self, name: str) -> set[str]:
        return self._supports[name]

    def is_explained(self, name: str) -> bool:
        return bool(self._rests_on[name])

    def take(self, relation: Relation, fixing: Sequence[str]) -> None:
        """Adds it as the account of the first of these columns that has none, and that the others do not need."""
        columns = set(columns_of(relation))
        if columns in self._sets[relation.left]:
            return
        # Beside an exact relation, near-duplicates of its columns give the same one again, approximately.
        if relation.fit == Fit.APPROXIMATE and any(len(columns & other) > 1 for other in self._sets[relation.left]):
            return
        for name in fixing:
            below = (columns - {name}).union(*(self._rests_on[other] for other in columns - {name}))
            if not self.is_explained(name) and name not in below:
                self._add(relation, name, below)
                return

    def _add(self, relation: Relation, explained: str, below: set[str]) -> None:
        self.relations.append(relation)
        above = {explained, *self._supports[explained]}
        for name in above:
            self._rests_on[name] |= below
        for name in below:
            self._supports[name] |= above
        for name in columns_of(relation):
            self._sets[name].append(set(columns_of(relation)))


def choose(candidates: Iterable[Scored], first: Iterable[Relation] = ()) -> Choice:
    """Each column is explained once, and never by a column that it explains. The `first` need no score."""
    choice = Choice()
    for relation in first:
        choice.take(relation, [relation.left])
    splits: dict[frozenset[str], Relation] = {}
    for candidate in sorted(candidates, key=lambda one: one.rank):
        relation = candidate.relation
        columns = frozenset(columns_of(relation))
        if relation.shape == "sum" and choice.is_explained(relation.left):
            splits.setdefault(columns, relation)
        if columns not in splits:
            choice.take(relation, [relation.left])
    # A total may be split in two ways, by region and by product. The second split then fixes one of its parts.
    for split in sorted(splits.values(), key=lambda one: len(one.sources)):
        if not any(set(split.sources) < set(one.sources) for one in choice.relations if one.left == split.left):
            choice.take(split, split.sources)
    return choice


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
    is_copy = relation.shape == "copy" and relation.fit != Fit.APPROXIMATE
    return not (is_copy and relation.left == target), candidate.rank


def _reversed(name: str) -> str:
    """A text that sorts in the opposite order."""
    return "".join(chr(0x10FFFF - ord(letter)) for letter in name) + chr(0x10FFFF)
