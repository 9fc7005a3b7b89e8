"""Runs detectors, each within a budget that is counted in fits, so that the findings never depend on the clock."""

from collections.abc import Iterable
from typing import NamedTuple

from colsel_lint.relations.choose import Scored
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.forms import Tried, scored_forms
from colsel_lint.relations.relation import Relation
from colsel_lint.relations.scope import Detector, Scope

MOST_FINDS = 100  # of one kind. More are one family, and nobody reads them one by one
STILL_FINDING = 0.75  # a find this late in a budget suggests that more were to come

Identity = tuple[str, frozenset[Expr]]


class Budget(NamedTuple):
    """A detector tries its likeliest candidates first, and is stopped once so many fits have come to nothing."""

    detector: Detector
    sought: str  # in words, for the note that it was stopped
    failures: int
    finds: int = MOST_FINDS


class Proposals:
    """The scored candidates of some detectors. An equation that several of them find is scored once."""

    def __init__(self) -> None:
        self.candidates: list[Scored] = []
        self.unfinished: list[str] = []  # what was still being found when its detector was stopped
        self._tried: Tried = set()
        self._is_strong: dict[Identity, bool] = {}  # for each equation that was scored

    @property
    def strong(self) -> list[Scored]:
        return [one for one in self.candidates if one.score.is_strong]

    def add(self, budgets: Iterable[Budget], scope: Scope) -> None:
        if scope.lefts and len(scope.names) > 1:
            for budget in budgets:
                self._run(budget, scope)

    def _run(self, budget: Budget, scope: Scope) -> None:
        finds = failures = failures_at_last_find = 0
        for attempt in budget.detector(scope):
            if failures >= budget.failures or finds >= budget.finds:
                if finds >= budget.finds or failures_at_last_find > STILL_FINDING * budget.failures:
                    self.unfinished.append(budget.sought)
                return
            are_strong = [self._score(relation, scope) for relation in attempt if relation]
            if any(are_strong):
                finds, failures_at_last_find = finds + 1, failures
            else:
                failures += max(len(attempt), 1)

    def _score(self, relation: Relation, scope: Scope) -> bool:
        """Adds the relation in each of its forms, and says whether any of them is beyond chance."""
        identity = _identity(relation)
        if identity and identity in self._is_strong:
            return self._is_strong[identity]
        forms = scored_forms(relation, scope, self._tried)
        self.candidates += forms
        is_strong = any(one.score.is_strong for one in forms)
        if identity:
            self._is_strong[identity] = is_strong
        return is_strong


def _identity(relation: Relation) -> Identity | None:
    """The left side and the terms decide the whole fit."""
    return (relation.left, frozenset(relation.terms)) if isinstance(relation, Equation) else None
