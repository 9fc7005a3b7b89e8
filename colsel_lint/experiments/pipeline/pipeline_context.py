"""What all the slots of one plan's pipeline need to know, and the slots that a plan takes for granted."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from sklearn.impute import SimpleImputer

from colsel_lint.experiments.estimators import preprocessing
from colsel_lint.experiments.estimators.formula_terms import FormulaDesign
from colsel_lint.experiments.pipeline.column_state import ColumnState
from colsel_lint.experiments.pipeline.named_classes import ClassBuilder
from colsel_lint.experiments.pipeline.slot import Slot, Values, on_numbers
from colsel_lint.experiments.rows.target_coding import TargetCoding

if TYPE_CHECKING:
    from colsel_lint.plan.formula import Formula
    from colsel_lint.plan.procedure import Step

FAMILIES = ("poisson", "negative_binomial", "gamma", "cox")


@dataclass(frozen=True, kw_only=True)
class PipelineContext:
    """Each method that returns a list of slots returns none where the columns need none."""

    target: TargetCoding
    features: Sequence[str]
    model: Step
    force: Sequence[str] = ()
    formula: Formula | None = None
    dot: tuple[str, ...] = ()  # the columns that a `.` in the formula stands for
    has_weights: bool = False
    has_offset: bool = False
    has_time_folds: bool = False
    marks_missing: bool = False  # an imputer that the plan does not list adds a flag for each column that it fills
    drop_redundant: Callable[..., Any] | None = None  # as in `Inputs`
    seed: int = 0

    @property
    def family(self) -> Any:
        """The model's short name, if it is one of `FAMILIES`."""
        return self.model.method if not self.model.is_class and self.model.method in FAMILIES else None

    def build_class(self, path: str, values: Values) -> Any:
        return ClassBuilder(self.target, self.seed).build(path, values)

    def formula_design(self, before: ColumnState) -> list[Slot]:
        """Makes the design matrix of the formula."""
        formula = self.formula
        if formula is None or before.is_formula_design:
            return []
        after = ColumnState(width=len(formula.terms) + before.dummies, is_width_exact=False, is_formula_design=True)
        return [Slot(lambda _: FormulaDesign(formula.text, self.dot), after, needs_frame=True, added_as="formula")]

    def imputing(self, before: ColumnState) -> list[Slot]:
        """Fills missing numbers, and leaves categories as they are."""
        if not before.has_missing:
            return []
        after = replace(before, has_missing=False, is_width_exact=False)
        fills = "medians and flags" if self.marks_missing else "medians"
        slot = on_numbers(lambda _: self._imputer(), before, after)
        return [replace(slot, added_as="impute", notes=(f"with {fills} for missing values",))]

    def encoding(
        self, before: ColumnState, *, fill: bool, sparse: bool = False, drop_first: bool = False
    ) -> list[Slot]:
        """Makes dummies of the categories, and with `fill` imputes missing numbers."""
        imputing = self.imputing(before) if fill else []
        if not before.has_categories:
            return imputing

        def make(_: Values) -> Any:
            dummies = preprocessing.one_hot(sparse=sparse, drop_first=drop_first)
            return preprocessing.on_categories(dummies, self._imputer() if imputing else "passthrough")

        after = before
        notes: tuple[str, ...] = ("with categories one-hot encoded",) if before.dummies else ()
        if imputing:
            after, notes = imputing[0].after, notes + imputing[0].notes
        return [Slot(make, after.with_dummies(), needs_frame=True, added_as="encode", notes=notes)]

    def forced(self, columns: ColumnState) -> list[str]:
        """The forced columns; or in a formula's design, the main effects that are made of them."""
        if not self.formula or not columns.is_formula_design:
            return list(self.force)
        main_effects = [term for term in self.formula.terms if len(term.factors) == 1]
        return [term.name for term in main_effects if set(term.columns) <= set(self.force)]

    def beside_forced(self, selector: Slot) -> Slot:
        """Keeps the forced columns away from a selector that knows nothing of them."""
        pattern = "|".join(map(self._pattern_of, self.forced(selector.after)))
        if not pattern:
            return selector
        return Slot(
            lambda values: preprocessing.beside_forced(selector.make(values), pattern),
            selector.after,
            needs_frame=True,
            notes=("with the forced columns set aside while the others are selected",),
        )

    def _imputer(self) -> SimpleImputer:
        return SimpleImputer(strategy="median", add_indicator=self.marks_missing)

    def _pattern_of(self, name: str) -> str:
        """Matches `van` and its dummies `van_a` and `van[0]`, but not another feature such as `van_age`."""
        longer_names = [other for other in self.features if other.startswith(f"{name}_")]
        exclusions = "".join(f"(?!{re.escape(other)}(?:_|$))" for other in longer_names)
        return rf"^{exclusions}{re.escape(name)}(?:[_\[]|$)"
