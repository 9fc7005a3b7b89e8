"""Everything that rules may ask about one subject. Costly parts are computed on first use, once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

from colsel_lint.engine.observation import ByColumn, Skipped
from colsel_lint.engine.planned_model import PlannedModel
from colsel_lint.engine.waivers import Waivers
from colsel_lint.plan.roles import Roles
from colsel_lint.plan.workflow import Evaluation, Fit, Workflow
from colsel_lint.result import Drop, Finding, Purpose, Undecided
from colsel_lint.table.privacy import Labels
from colsel_lint.words import Words

if TYPE_CHECKING:
    from colsel_lint.experiments.results import Measured
    from colsel_lint.experiments.runner import Experiments
    from colsel_lint.models.from_statsmodels import ReadFit
    from colsel_lint.models.model import Model
    from colsel_lint.plan.procedure import Procedure
    from colsel_lint.relations.measurements import Measurements
    from colsel_lint.table.table import Table

# What a rule's severity and settings may depend on: whether coefficients will be read, or a tree model predicts.
Stance = Literal["default", "interpret", "tree"]


@dataclass(kw_only=True)
class Audit:
    NO_TABLE: ClassVar[str] = "no table was given"

    path: str
    purpose: Purpose = "predict"
    model_family: Literal["linear", "tree", "other"] | None = None
    roles: Roles = field(default_factory=Roles)
    words: Words = field(default_factory=Words)
    procedure: Procedure | None = None  # from a plan or a live estimator
    code: tuple[Workflow, ...] = ()  # one for each script or notebook
    measurements: Measurements | None = None
    fit: ReadFit | None = None  # a statsmodels result; the table then holds its target and main effects
    serving: Table | None = None
    test: Table | None = None  # a plan's test_data
    train: Table | None = None  # of a run, whose table holds these rows and those of `test`, in their first order
    # Of a run that measures: the corrected score for an evaluation, given the fits that a finding blames.
    # None stands for the score of the final model.
    measure_run: Callable[[Evaluation | None, Sequence[Fit]], Measured | None] | None = None
    lab: Experiments | None = None  # only when experiments were asked for
    drops: dict[str, Drop] = field(default_factory=dict)  # advised so far, by column
    undecided: dict[str, Undecided] = field(default_factory=dict)  # likewise
    by_column: list[ByColumn] = field(default_factory=list)  # what rules measured for the table of variables
    findings: list[Finding] = field(default_factory=list)  # made so far and not waived
    waived: list[Finding] = field(default_factory=list)
    waivers: Waivers = field(default_factory=Waivers)

    @property
    def stance(self) -> Stance:
        if self.purpose == "interpret":
            return "interpret"
        return "tree" if self.model_family == "tree" else "default"

    @property
    def data(self) -> Measurements:
        """The table's shared measurements. Without a table, the rule that asks is skipped."""
        if self.measurements is None:
            raise Skipped(self.NO_TABLE)
        return self.measurements

    @property
    def planned_model(self) -> PlannedModel:
        return PlannedModel(self.data, self.roles, self.procedure, self.purpose)

    @cached_property
    def model_or_reason(self) -> Model | str:
        return self.fit.model if self.fit else self.planned_model.build()

    @property
    def model(self) -> Model:
        """The declared or fitted model with its rows; least squares if there is none."""
        if isinstance(self.model_or_reason, str):
            raise Skipped(self.model_or_reason)
        return self.model_or_reason

    @property
    def labels(self) -> Labels:
        """The table's values in words, as far as they may be shown."""
        return Labels(self.data.table, self.words, self.roles.group)

    @property
    def leaking(self) -> tuple[str, ...]:
        """The columns that a `target-leak` error names so far."""
        leaks = [finding for finding in self.findings if finding.rule == "target-leak"]
        errors = [finding for finding in leaks if finding.severity == "error"]
        named = dict.fromkeys(name for finding in errors for name in finding.columns)
        if errors:  # a finding on a line of code may know its columns only by the drops that it advises
            named |= dict.fromkeys(name for name, drop in self.drops.items() if drop.rule == "target-leak")
        return tuple(name for name in named if name in self.drops or name in self.undecided)
