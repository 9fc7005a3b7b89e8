"""What an audit gives the experiments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from colsel_lint.experiments.evaluation.parallel import Progress
    from colsel_lint.plan.procedure import Procedure
    from colsel_lint.plan.roles import Roles
    from colsel_lint.table.privacy import Labels
    from colsel_lint.table.table import Table


@dataclass(frozen=True, kw_only=True)
class Inputs:
    labels: Labels  # the table, with what may be shown of its values
    roles: Roles
    procedure: Procedure
    features: Sequence[str]  # those that a model can use
    test_table: Table | None = None
    frame: Any = None  # the user's own frame, so that a live estimator gets the types that it expects
    drop_redundant: Callable[..., Any] | None = None  # makes `DropRedundant`, which belongs to a higher layer
    seed: int = 0
    progress: Progress | None = None

    @property
    def table(self) -> Table:
        return self.labels.table
