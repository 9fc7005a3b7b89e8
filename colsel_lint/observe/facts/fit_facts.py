"""Describes recorded fits as the Workflow's `Fit` facts, and gives calls the keys that fingerprints are made of."""

from collections import defaultdict
from dataclasses import replace
from typing import Literal

from colsel_lint.observe.facts.program_source import ProgramSource
from colsel_lint.observe.following.column_choices import ColumnChoice
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.row_sets import RowIds, is_subset, overlaps, union
from colsel_lint.observe.recording.call_sites import CodeLine
from colsel_lint.observe.recording.recorded_calls import FitCall, RecordedCall
from colsel_lint.plan.workflow import IN_FILE, TEST_ROWS, Fit

Role = Literal["select", "prepare", "resample", "model"]

_STEP_ROLES: dict[str, Role] = {"select": "select", "prepare": "prepare", "resample": "resample"}
_RANKING_WORDS = {"coef_": "coefficients", "scores_": "scores"}
_COPIES_KEY = "oversampling"


class FitDescriber:
    """`path` is that of the program, as findings show it."""

    def __init__(self, lineage: Lineage, source: ProgramSource, path: str) -> None:
        self._lineage = lineage
        self._source = source
        self._path = path
        self._occurrences: dict[tuple[str, str, str], dict[tuple[str, int], int]] = defaultdict(dict)
        for call in lineage.log.calls:
            self.key(call)

    def key(self, call: RecordedCall) -> str:
        """A name that survives edits elsewhere: the function, the step, and which of its kind it is there."""
        line = call.site[0]
        path = self._source.location(line).path
        occurrences = self._occurrences[path, line.scope, call.name]
        occurrence = occurrences.setdefault((line.file, line.number), len(occurrences) + 1)
        key = f"{line.scope}:{call.name}:{occurrence}"
        return key if path == self._path else f"{path}{IN_FILE}{key}"

    def step(self, call: FitCall, rows: str, choice: ColumnChoice | None = None) -> Fit:
        """For a fit upstream of a model. Another model may be one, if it chose columns or made a feature."""
        name = call.name
        if choice and choice.by_ranking and call.importance_name:
            name = f"the choice by {name}'s {_RANKING_WORDS.get(call.importance_name, 'importances')}"
        role = "select" if choice else _STEP_ROLES.get(call.entry.kind, "prepare")
        return self._fit(call, name, role, rows, is_certain=choice is None or choice.is_certain)

    def alone(self, call: FitCall, rows: str, is_certain: bool = True) -> Fit:
        """For a scored model, or for a fit that no score depends on."""
        return self._fit(call, call.name, _STEP_ROLES.get(call.entry.kind, "model"), rows, is_certain)

    def copies(self, line: CodeLine) -> Fit:
        """For oversampling by hand, which is known only by the copies that reached this line."""
        return Fit(
            name="oversampling before the split",
            role="resample",
            saw_target=True,
            rows="the rows of one class",
            location=self._source.location(line),
            key=f"{line.scope}:{_COPIES_KEY}",
            basis="observed",
            method="oversample",
        )

    def noisy_copies(self, line: CodeLine) -> Fit:
        """It is a guess, since repeated measurements of one unit can look the same."""
        name = "augmentation with noisy copies"
        return replace(
            self.copies(line), name=name, rows="the rows before this split, judging by their values", basis="inferred"
        )

    def rows_in_words(self, call: FitCall, train: RowIds, test: RowIds) -> str:
        """For a fit that saw test rows."""
        seen = self._lineage.rows_seen(call)
        if len(train) and not overlaps(train, seen):
            return TEST_ROWS
        count = len(seen) if call.continues else call.X.rows
        if is_subset(self._lineage.ids.without_added(union(train, test)), seen):
            return f"all {count:,} rows"
        return f"{count:,} rows, some of them held out"

    def _fit(self, call: FitCall, name: str, role: Role, rows: str, is_certain: bool) -> Fit:
        return Fit(
            name=name,
            role=role,
            saw_target=call.entry.saw_target,
            rows=rows,
            location=self._source.location(call.site[0]),
            key=self.key(call),
            basis="observed" if is_certain else "inferred",
            method=call.entry.method,
        )


def is_known_only_by_copies(fit: Fit) -> bool:
    return fit.key.endswith(f":{_COPIES_KEY}")
