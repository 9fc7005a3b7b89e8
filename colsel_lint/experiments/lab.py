"""The experiments under their former name, until the engine has switched."""

from typing import Any

from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.runner import Experiments
from colsel_lint.plan.procedure import Procedure
from colsel_lint.result import Location
from colsel_lint.table.privacy import Labels
from colsel_lint.words import Words


class Lab(Experiments):
    def __init__(self, table: Any, roles: Any, procedure: Any, *, groups: Any = tuple, **options: Any) -> None:
        procedure = procedure or Procedure(location=Location(table.path))
        labels = Labels(table, Words(), roles.group)
        super().__init__(Inputs(labels=labels, roles=roles, procedure=procedure, **options), groups)
