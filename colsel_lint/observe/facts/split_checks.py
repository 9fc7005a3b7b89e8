"""Whether the folds of a score keep groups apart and follow time, judged by the values on their rows."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.row_sets import RowIds, positions_in, union
from colsel_lint.observe.following.source_tables import SourceTables
from colsel_lint.observe.scoring.run_scores import RunScore
from colsel_lint.plan.workflow import Evaluation

SplitKind = Literal["random", "group", "time"]
Values = NDArray[np.float64]  # NaN where a row has none

MAX_FOLDS_CHECKED = 10  # the other folds come from the same code
MAX_DATE_COLUMNS = 3

_KIND_OF_SPLITTER: dict[str | None, SplitKind] = {
    "kfold": "random",
    "stratified": "random",
    "group": "group",
    "time": "time",
}


class SplitChecker:
    """`group` and `time` are the columns that the user named."""

    def __init__(self, lineage: Lineage, tables: SourceTables, group: str | None, time: str | None) -> None:
        self.group = group
        self.time = time
        self._lineage = lineage
        self._tables = tables

    def with_split(self, evaluation: Evaluation, score: RunScore) -> Evaluation:
        """The evaluation, with what the folds of its score do to groups and time."""
        follows_time = self._follows(score, self.time) if self.time else None
        separates_groups = self.separates_named_groups(score)
        kind = _kind_of(score, follows_time, separates_groups)
        return replace(evaluation, split=kind, separates_groups=bool(separates_groups))

    def follows_some_date(self, score: RunScore) -> tuple[bool, str] | None:
        """Whether any date column has the training rows before the test rows, and its name. None if none is known."""
        names = [self.time] if self.time else self.date_columns[:MAX_DATE_COLUMNS]
        answers = [(follows, name) for name in names if (follows := self._follows(score, name)) is not None]
        return max(answers, key=lambda answer: answer[0], default=None)

    @cached_property
    def date_columns(self) -> list[str]:
        return list(dict.fromkeys(name for table in self._tables for name in _date_columns(table.head())))

    def groups(self, name: str, rows: RowIds) -> Values | None:
        column = self._tables.column(name, rows)
        if column is None:
            return None
        codes, _ = pd.factorize(column)
        return np.where(codes < 0, np.nan, codes)

    def times(self, name: str, rows: RowIds) -> Values | None:
        """None too for labels such as "Jan", whose order is not known."""
        from colsel_lint.table.open import open_table

        column = self._tables.column(name, rows)
        if column is None:
            return None
        table = open_table(column.to_frame(name), shown=name)
        return table.column(name) if table.columns[name].kind in ("date", "numeric") else None

    def separates_named_groups(self, score: RunScore) -> bool | None:
        return self.separates(score, self.group) if self.group else None

    def separates(self, score: RunScore, group: str) -> bool | None:
        """Whether no fold has a group on both sides. None if that is not known."""
        rows = self._rows_of(score)
        folds = self._values_by_fold(score, rows, self.groups(group, rows))
        return not any(np.isin(test, train).any() for train, test in folds) if folds else None

    def _follows(self, score: RunScore, time: str) -> bool | None:
        rows = self._rows_of(score)
        folds = self._values_by_fold(score, rows, self.times(time, rows))
        return all(train.max() <= test.min() for train, test in folds) if folds else None

    def _rows_of(self, score: RunScore) -> RowIds:
        sides = (side for fold in score.folds[:MAX_FOLDS_CHECKED] for side in (fold.train, fold.test))
        return self._lineage.ids.without_added(union(*sides))

    def _values_by_fold(self, score: RunScore, rows: RowIds, values: Values | None) -> list[tuple[Values, Values]]:
        """The known values on the training and the test rows of each fold that has some on both sides."""
        if values is None:
            return []

        def known_on(side: RowIds) -> Values:
            found = values[positions_in(self._lineage.ids.without_added(side), rows)]
            return found[~np.isnan(found)]

        folds = [(known_on(fold.train), known_on(fold.test)) for fold in score.folds[:MAX_FOLDS_CHECKED]]
        return [(train, test) for train, test in folds if len(train) and len(test)]


def _kind_of(score: RunScore, follows_time: bool | None, separates_groups: bool | None) -> SplitKind | None:
    """By the values of the named columns where those were found, and otherwise by the splitter."""
    by_splitter = kind_by_splitter(score)
    if follows_time:
        return "time"
    if separates_groups:
        return "group"
    if follows_time is None and separates_groups is None:
        return by_splitter
    # A split by time, of groups that recur, is a choice and no mistake.
    return "time" if by_splitter == "time" and follows_time is None else "random"


def kind_by_splitter(score: RunScore) -> SplitKind | None:
    return _KIND_OF_SPLITTER.get(score.split.method) if score.split else None


def _date_columns(head: pd.DataFrame) -> list[str]:
    """Also those that the program left as text."""
    from colsel_lint.table.open import open_table

    names = [name for name, dtype in head.dtypes.items() if isinstance(name, str) and dtype.kind in "MO"]
    if not names:
        return []
    table = open_table(head[names].reset_index(drop=True), shown="dates")
    return [name for name in names if name in table.columns and table.columns[name].kind == "date"]
