"""What an audit brings to the experiments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from colsel_lint.experiments.evaluation.parallel import Progress
from colsel_lint.plan.procedure import Procedure

if TYPE_CHECKING:
    from colsel_lint.plan.roles import Roles
    from colsel_lint.table.privacy import Labels
    from colsel_lint.table.table import Table


@dataclass(frozen=True, kw_only=True)
class Inputs:
    labels: Labels  # of the table
    roles: Roles
    procedure: Procedure
    features: Sequence[str]  # those that a model can use
    test_table: Table | None = None
    frame: Any = None  # the user's own frame, which a live estimator then meets with its own types
    drop_redundant: Callable[..., Any] | None = None
    seed: int = 0
    progress: Progress | None = None

    @property
    def table(self) -> Table:
        return self.labels.table
