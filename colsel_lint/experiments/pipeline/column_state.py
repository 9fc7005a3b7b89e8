"""What is known about the columns between two steps, before anything is fitted."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from colsel_lint.table.table import Table

Values = Mapping[str, Any]  # one for each of a step's parameters


@dataclass(frozen=True, kw_only=True)
class ColumnState:
    width: int  # at most
    dummies: int = 0  # the levels of all categories, at most
    missing: bool = False  # in numbers
    scaled: bool = False
    exact: bool = True  # False once the data decide how many columns there are
    opaque: bool = False  # another library's step may have left categories, or may not
    sparse: bool = False
    terms: bool = False  # they come from the design matrix of a formula

    @classmethod
    def of(cls, table: Table, features: Sequence[str], test_table: Table | None = None) -> ColumnState:
        columns = [table.columns[name] for name in features]
        tested = [test_table.columns[name] for name in features if name in test_table.columns] if test_table else []
        return cls(
            width=len(columns),
            dummies=sum(len(column.levels) for column in columns if column.kind == "categorical"),
            missing=any(column.missing for column in (*columns, *tested) if column.kind != "categorical"),
        )

    @property
    def categories(self) -> bool:
        return self.dummies > 0 or self.opaque

    @property
    def plain(self) -> bool:
        """Whether any scikit-learn estimator can take the columns."""
        return not self.categories and not self.missing

    def encoded(self) -> ColumnState:
        """After each category has become dummies."""
        return replace(self, width=self.width + self.dummies, dummies=0, opaque=False, scaled=False, exact=False)

    def coded(self) -> ColumnState:
        """After each category has become a number, or one for each class."""
        return replace(self, dummies=0, opaque=False, scaled=False, exact=self.exact and not self.categories)

    def selected(self, k: int | None = None) -> ColumnState:
        return replace(self, width=min(k or self.width, self.width), exact=False)


@dataclass(frozen=True)
class Part:
    """An estimator for the pipeline."""

    make: Callable[[Values], Any]
    after: ColumnState
    needs_frame: bool = False
    added: str | None = None  # its name, if the plan does not list it
    notes: tuple[str, ...] = ()  # what it simplifies or adds
