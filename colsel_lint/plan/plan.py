"""A plan file once it has been read and found sound."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from colsel_lint.errors import InputError, unknown
from colsel_lint.plan.policy import Policy
from colsel_lint.plan.procedure import Procedure
from colsel_lint.plan.roles import Roles
from colsel_lint.result import Location, Purpose
from colsel_lint.table.options import ReadOptions


@dataclass(frozen=True)
class PlanInput:
    """A file, folder, glob or address that a plan names."""

    target: str  # to open: joined to the plan's folder, unless it is an address
    shown: str  # to print: joined to the plan's shown folder
    location: Location  # where the plan names it


@dataclass(frozen=True, kw_only=True)
class Plan:
    path: Path
    shown: str
    sha256: str
    data: PlanInput | None
    serving_data: PlanInput | None
    test_data: PlanInput | None
    code: tuple[PlanInput, ...]  # scripts, notebooks or folders
    roles: Roles
    purpose: Purpose
    read: ReadOptions
    procedure: Procedure
    policy: Policy
    named_columns: tuple[tuple[str, Location], ...]

    def check_columns(self, names: Collection[str]) -> None:
        """Refuse a plan that names a column which the table does not have."""
        for name, location in self.named_columns:
            if name not in names:
                raise InputError(unknown("column", name, names), location.path, location.line)
