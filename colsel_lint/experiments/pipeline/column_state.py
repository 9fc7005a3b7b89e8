"""What is known about the columns between two steps, before anything is fitted."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from colsel_lint.table.table import Table


@dataclass(frozen=True, kw_only=True)
class ColumnState:
    """The counts are upper bounds, since a selection may have removed any column."""

    width: int
    levels: Mapping[str, int] = field(default_factory=dict)  # how many each category has
    has_missing: bool = False  # among the numbers
    is_scaled: bool = False
    is_width_exact: bool = True  # False once the data decide how many columns there are
    may_have_new_categories: bool = False  # another library's step may have made some
    is_sparse: bool = False
    is_formula_design: bool = False

    @classmethod
    def of(cls, table: Table, features: Sequence[str], test_table: Table | None = None) -> ColumnState:
        columns = [table.columns[name] for name in features]
        test_columns = test_table.columns if test_table else {}
        of_both = [*columns, *(test_columns[name] for name in features if name in test_columns)]
        return cls(
            width=len(columns),
            levels={column.name: len(column.levels) for column in columns if column.kind == "categorical"},
            has_missing=any(column.missing for column in of_both if column.kind != "categorical"),
        )

    @property
    def dummies(self) -> int:
        return sum(self.levels.values())

    @property
    def encoded_width(self) -> int:
        return self.width + self.dummies

    @property
    def has_categories(self) -> bool:
        return self.dummies > 0 or self.may_have_new_categories

    @property
    def is_complete_numbers(self) -> bool:
        """Whether any scikit-learn estimator can take the columns."""
        return not self.has_categories and not self.has_missing

    def with_dummies(self, only: Collection[str] | None = None) -> ColumnState:
        """After all categories, or `only` some, have become dummies."""
        after = replace(self, is_scaled=False, is_width_exact=False)
        if only is None:
            return replace(after, width=self.encoded_width, levels={}, may_have_new_categories=False)
        remaining = {name: levels for name, levels in self.levels.items() if name not in only}
        return replace(after, width=self.encoded_width - sum(remaining.values()), levels=remaining)

    def with_codes(self) -> ColumnState:
        """After each category has become a number, or one for each class."""
        is_width_exact = self.is_width_exact and not self.has_categories
        return replace(self, levels={}, may_have_new_categories=False, is_scaled=False, is_width_exact=is_width_exact)

    def selected(self, k: int | None = None) -> ColumnState:
        return replace(self, width=min(k or self.width, self.width), is_width_exact=False)
