"""Draws a bounded, seeded sample of a table's rows for the experiments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.experiments.rows.target_coding import TargetCoding
from colsel_lint.experiments.rows.time_labels import labels_in_time_order
from colsel_lint.leaks.repeated_rows import copy_groups
from colsel_lint.models.events import event_indicator
from colsel_lint.models.row_roles import offset_of, role_columns, strata_of, weights_of
from colsel_lint.models.variables import column_values
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.words import count, listing

if TYPE_CHECKING:
    from colsel_lint.plan.roles import Roles
    from colsel_lint.table.table import Table

FEWEST_ROWS = 10  # two for each of five folds
FEWEST_WHOLE_GROUPS = 50  # if fewer fit into the sample, it takes some rows of every group


@dataclass(frozen=True, kw_only=True)
class RowSampler:
    table: Table
    test_table: Table | None = None
    roles: Roles
    features: Sequence[str]
    target: TargetCoding
    groups: Floats | None = None  # a label for each row of the table, if rows belong together
    seed: int = 0

    def draw(self, most_rows: int) -> tuple[Dataset, list[str]]:
        """The rows, with those of the test table last, and notes on what was left out."""
        notes: list[str] = []
        usable = self._usable_rows(notes)
        positions = self._sample(self.table, usable, self.groups, most_rows)
        if len(positions) < len(usable):
            notes.append(f"on {len(positions):,} of {len(usable):,} rows")
        if len(positions) < FEWEST_ROWS:
            raise CannotMeasure(f"there are only {count(len(positions), 'row')} with a target")

        names = list(dict.fromkeys([*self.features, *self._required_columns]))
        batches = [self.table.take(self.table.row_numbers()[positions], names)]
        if self.test_table is not None:
            batches.append(self.test_table.take(self._test_rows(self.test_table, most_rows, notes), names))

        roles, columns = self.roles, (self.test_table or self.table).columns
        with_roles = {
            name: column_values(columns[name], np.concatenate([batch[name] for batch in batches]))
            for name in role_columns(roles)
        }
        values = np.vstack([batch.matrix([*self.features, self.target.name]) for batch in batches])
        copies = copy_groups(values)
        data = Dataset(
            X=self._frame(values[:, :-1]),
            y=self.target.encode(values[:, -1]),
            names=tuple(self.features),
            classes=self.target.classes,
            labels=self.target.labels,
            numbers=np.concatenate([batch.rows for batch in batches]),
            is_test=np.arange(len(values)) >= len(positions),
            copies=None if copies is None else pd.factorize(copies)[0],
            weights=weights_of(roles, with_roles),
            offset=offset_of(roles, with_roles),
            event=event_indicator(with_roles[roles.event], roles.event, roles.positive) if roles.event else None,
            strata=strata_of(roles, with_roles),
        )
        return self._with_groups_and_time(data, positions, notes), notes

    @property
    def _required_columns(self) -> list[str]:
        """The columns without which a row can be neither fitted nor scored."""
        return [self.target.name, *role_columns(self.roles)]

    @property
    def _time_column(self) -> str | None:
        name = self.roles.time
        return name if name and self.table.columns[name].kind != "text" else None

    def _usable_rows(self, notes: list[str]) -> Indices:
        """The positions of the rows that have a value in each required column, a time and a group."""
        needed = self._required_columns
        if self._time_column:
            needed.append(self._time_column)
        missing = {name: np.isnan(self.table.column(name)) for name in needed if self.table.columns[name].missing}
        if self.groups is not None and np.isnan(self.groups).any():
            missing["group"] = np.isnan(self.groups)
        if not missing:
            return np.arange(self.table.rows)
        incomplete = np.logical_or.reduce(list(missing.values()))
        notes.append(f"without the {count(int(incomplete.sum()), 'row')} with no {listing(list(missing), last='or')}")
        return np.flatnonzero(~incomplete)

    def _sample(self, table: Table, positions: Indices, groups: Floats | None, most: int) -> Indices:
        """At most this many of the positions. Small groups are drawn whole, since their size decides what they leak."""
        if len(positions) <= most:
            return positions
        rng = np.random.default_rng(self.seed)
        if groups is not None:
            _, codes, sizes = np.unique(groups[positions], return_inverse=True, return_counts=True)
            order = rng.permutation(len(sizes))
            chosen = order[np.cumsum(sizes[order]) <= most]
            if len(chosen) >= FEWEST_WHOLE_GROUPS:
                return positions[np.isin(codes, chosen)]
        if table.streamed:  # the table's own sample saves reading the file again
            sampled = np.searchsorted(table.row_numbers(), table.sample.rows)
            sampled = sampled[np.isin(sampled, positions)]
            if len(sampled) >= most:
                return np.sort(sampled[:most])
        return np.sort(rng.choice(positions, most, replace=False))

    def _test_rows(self, table: Table, most: int, notes: list[str]) -> Indices:
        """The numbers of the rows to draw from the test table."""
        if absent := [name for name in (*self._required_columns, *self.features) if name not in table.columns]:
            raise CannotMeasure(f"{table.path} has no column {absent[0]}")
        usable = self.target.is_known(table.column(self.target.name))
        for name in self._required_columns:
            usable &= ~np.isnan(table.column(name))
        positions = self._sample(table, np.flatnonzero(usable), None, most)
        if len(positions) < 2:
            raise CannotMeasure(f"{table.path} has no rows with a known target")
        if len(positions) < table.rows:
            notes.append(f"on {len(positions):,} of {table.rows:,} test rows")
        return table.row_numbers()[positions]

    def _frame(self, values: Floats) -> pd.DataFrame:
        """With the codes of each category turned back into its levels."""
        frame = pd.DataFrame(values, columns=pd.Index(list(self.features), dtype=object))
        for name in self.features:
            if self.table.columns[name].kind == "categorical":
                # A test table is read like the table, so its levels begin with the table's.
                levels = (self.test_table or self.table).columns[name].levels
                codes = frame[name].fillna(-1).to_numpy(dtype=np.intp)
                frame[name] = pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))
        return frame

    def _times(self, name: str, positions: Indices, notes: list[str]) -> Floats:
        values = self.table.column(name)[positions]
        if self.table.columns[name].kind != "categorical":
            return values
        in_order, is_known = labels_in_time_order(self.table, name)
        if not is_known:
            notes.append(f"with the labels of {name} in the order in which they first appear")
        return np.argsort(in_order)[values.astype(np.intp)].astype(float)

    def _with_groups_and_time(self, data: Dataset, positions: Indices, notes: list[str]) -> Dataset:
        """Test rows come after the others in time, each in a group of its own."""
        later = np.arange(1, data.is_test.sum() + 1)
        if self.groups is not None:
            codes = np.unique(self.groups[positions], return_inverse=True)[1]
            data = replace(data, groups=np.append(codes, codes.max() + later))
        if self._time_column:
            time = self._times(self._time_column, positions, notes)
            return replace(data, time=np.append(time, time.max() + later))
        if self.roles.time:
            notes.append(f"with the file's order for time, since {self.roles.time} is text")
            return replace(data, time=data.all_rows.astype(float))
        return data
