"""What the parts of one plan's pipeline all need to know."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from colsel_lint.experiments.estimators import preprocessing
from colsel_lint.experiments.estimators.formula_terms import FormulaDesign
from colsel_lint.experiments.pipeline.column_state import ColumnState, Part, Values
from colsel_lint.experiments.pipeline.named_classes import ClassBuilder
from colsel_lint.experiments.rows.target_coding import Target

if TYPE_CHECKING:
    from colsel_lint.plan.formula import Formula
    from colsel_lint.plan.procedure import Step

FAMILIES = ("poisson", "negative_binomial", "gamma", "cox")


@dataclass(frozen=True, kw_only=True)
class Context:
    target: Target
    features: Sequence[str]
    model: Step
    force: Sequence[str] = ()
    formula: Formula | None = None
    has_weights: bool = False
    has_offset: bool = False
    marks_missing: bool = False  # an imputer that the plan does not list adds a flag for each column that it fills
    drop_redundant: Callable[..., Any] | None = None  # builds `DropRedundant`, which lives in a higher layer
    seed: int = 0

    @property
    def family(self) -> Any:
        """The model's short name, if it is neither least squares nor for classes."""
        return self.model.method if not self.model.is_class and self.model.method in FAMILIES else None

    def build_class(self, path: str, values: Values) -> Any:
        return ClassBuilder(self.target, self.seed).build(path, values)

    def formula_design(self, before: ColumnState) -> list[Part]:
        """The part that makes the formula's design matrix, unless there is no formula or that is done."""
        formula = self.formula
        if formula is None or before.terms:
            return []
        after = ColumnState(width=len(formula.terms) + before.dummies, exact=False, terms=True)
        return [Part(lambda _: FormulaDesign(formula), after, needs_frame=True, added="formula")]

    def as_numbers(
        self, before: ColumnState, *, fill: bool, sparse: bool = False, drop_first: bool = False
    ) -> list[Part]:
        """The part, if any is needed, that one-hot encodes the categories and with `fill` imputes missing numbers."""
        if not before.categories:
            return self.imputing(before) if fill else []
        imputer = self.imputing(before)[0] if fill and before.missing else None
        encoder = partial(preprocessing.encoder, sparse=sparse, drop_first=drop_first)
        notes = ("with categories one-hot encoded",) if before.dummies else ()
        return [
            Part(
                lambda _: encoder(self._imputer() if imputer else "passthrough"),
                (imputer.after if imputer else before).encoded(),
                needs_frame=True,
                added="encode",
                notes=notes + (imputer.notes if imputer else ()),
            )
        ]

    def imputing(self, before: ColumnState) -> list[Part]:
        """The part, if any is needed, that fills missing numbers and leaves categories as they are."""
        if not before.missing:
            return []
        part = on_numbers(lambda _: self._imputer(), before, replace(before, missing=False, exact=False))
        note = f"with medians {'and flags ' if self.marks_missing else ''}for missing values"
        return [replace(part, added="impute", notes=(note,))]

    def _imputer(self) -> Any:
        return preprocessing.median_imputer(self.marks_missing)

    def forced(self, state: ColumnState) -> list[str]:
        """The forced columns; or after a formula's design, the main effects that are made of them."""
        if not self.formula or not state.terms:
            return list(self.force)
        terms = self.formula.terms
        return [term.name for term in terms if len(term.factors) == 1 and set(term.columns) <= set(self.force)]

    def beside_forced(self, selector: Part) -> Part:
        """For a selector that knows nothing of forced columns."""
        pattern = "|".join(map(self._pattern_of, self.forced(selector.after)))
        if not pattern:
            return selector
        return Part(
            lambda values: preprocessing.beside_forced(selector.make(values), pattern),
            selector.after,
            needs_frame=True,
            notes=("with the forced columns set aside while the others are selected",),
        )

    def _pattern_of(self, name: str) -> str:
        """Matches a column and its dummies, but no other column whose name begins alike."""
        others = "".join(f"(?!{re.escape(other)}(?:_|$))" for other in self.features if other.startswith(f"{name}_"))
        return rf"^{others}{re.escape(name)}(?:[_\[]|$)"


def on_numbers(make: Callable[[Values], Any], before: ColumnState, after: ColumnState) -> Part:
    if not before.categories:
        return Part(make, after)
    return Part(lambda values: preprocessing.on_numbers(make(values)), after, needs_frame=True)


def on_categories(make: Callable[[Values], Any], after: ColumnState) -> Part:
    return Part(lambda values: preprocessing.on_categories(make(values)), after, needs_frame=True)
