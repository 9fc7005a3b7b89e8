"""The experiments on one audit. Each runs on first use, once, and reports a failure instead of raising it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from colsel_lint.experiments.results import Measured, Stability
from colsel_lint.plan.roles import Roles
from colsel_lint.result import Drop, Experiment

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Procedure
    from colsel_lint.table.table import Table

Progress = Callable[[str, int, int], None]  # what is running, units done, units in all


class Lab:
    def __init__(
        self,
        table: Table,
        roles: Roles,
        procedure: Procedure | None,
        *,
        features: Sequence[str],
        groups: Callable[[], Sequence[tuple[str, ...]]] = tuple,
        seed: int = 0,
        progress: Progress | None = None,
        test_table: Table | None = None,
        drop_redundant: Callable[..., Any] | None = None,
    ) -> None:
        """`groups` gives the correlated groups, and `drop_redundant` builds the transformer for that step."""

    def scores(self, blame: int | Literal["search", "split"] | None = None) -> Measured:
        """Declared, honest and shuffled scores. `blame` is the finding's fault: a step's index, the search or the folds."""
        raise NotImplementedError

    def p_values(self) -> Measured:
        """Naive p-values beside ones that allow for the selection, and the false-positive rate."""
        raise NotImplementedError

    def stability(self) -> Stability:
        """How often each column and correlated group is kept across folds."""
        raise NotImplementedError

    def importance(self) -> Measured:
        """Permutation importance by column and by correlated group."""
        raise NotImplementedError

    def overview(self, drops: Mapping[str, Drop] | Sequence[Drop]) -> tuple[Experiment, ...]:
        """The experiments that belong to the audit as a whole."""
        raise NotImplementedError
