"""Everything that can be worked out from the log of a finished run."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import pandas as pd

from colsel_lint.observe.auditing.final_matrix import FinalMatrix, MatrixBuilder, find_final_model
from colsel_lint.observe.facts.program_source import ProgramSource
from colsel_lint.observe.facts.run_facts import RunFacts
from colsel_lint.observe.facts.split_checks import MAX_DATE_COLUMNS, SplitChecker
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.source_tables import SourceTables
from colsel_lint.observe.recording.call_sites import CodeLine
from colsel_lint.observe.recording.recorded_calls import FitCall
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.refitting.hidden_pipeline import record_hidden_pipeline
from colsel_lint.observe.scoring.metric_pairing import pair_metrics
from colsel_lint.observe.scoring.run_scores import find_scores
from colsel_lint.plan.workflow import Workflow
from colsel_lint.table.privacy import is_identifier_name
from colsel_lint.words import listing

MAX_PLACES_NAMED = 3  # in one remark
MAX_UNIT_COLUMNS = 3  # such as a customer, a store and a device


class RunAnalysis:
    """`path` is that of the program as findings show it. `group` and `time` are the columns that the user named."""

    def __init__(self, log: RunLog, source: ProgramSource, path: str, group: str | None, time: str | None) -> None:
        self.log = log
        self.source = source
        self.path = path
        record_hidden_pipeline(log)
        pairings = pair_metrics(log)  # before the lineage, since the targets that metrics get help to recognise rows
        self.lineage = Lineage(log, source.mentions)
        self.tables = SourceTables(self.lineage)
        self.splits = SplitChecker(self.lineage, self.tables, group, time)
        scores = find_scores(self.lineage, pairings)
        self.facts = RunFacts(self.lineage, scores, source, self.splits, path)
        self.final = find_final_model(self.lineage, scores)

    @cached_property
    def workflow(self) -> Workflow:
        evaluations = self.facts.evaluations()
        fits = self.facts.fits(evaluations)
        return Workflow(path=self.path, fits=fits, evaluations=evaluations, not_checked=tuple(self._unseen_fits()))

    @cached_property
    def matrix(self) -> FinalMatrix | None:
        """None too for a statsmodels fit, which brings its own table."""
        if self.final is None or self.final.fit.entry.kind == "inference" or self.final.is_matrix_hidden:
            return None
        return MatrixBuilder(self.lineage, self.final).build()

    @property
    def statsmodels_fits(self) -> list[FitCall]:
        return [fit for fit in self.log.calls_of(FitCall) if fit.statsmodels_result is not None]

    def context_columns(self, matrix: FinalMatrix) -> dict[str, pd.Series]:
        """Columns of the program's tables that are no features, but that the rules need to judge the split.

        They are the named group and time, any dates, and any identifiers that are on both sides of the split.
        """
        splits, score = self.splits, self.final.score if self.final else None
        names = [name for name in (splits.group, splits.time) if name]
        if score and not splits.group:
            identifiers = [name for name in self.tables.names if is_identifier_name(name) and name not in matrix.frame]
            names += [name for name in identifiers[:MAX_UNIT_COLUMNS] if splits.separates(score, name) is False]
        if names and not splits.time:  # a known unit is no fault if its test rows come later
            names += splits.date_columns[:MAX_DATE_COLUMNS]
        columns = {name: self.tables.column(name, matrix.rows) for name in names if name not in matrix.frame}
        return {name: column for name, column in columns.items() if column is not None}

    def remarks(self) -> Iterator[str]:
        """On what was not seen, but hides no leak."""
        if lines := self.log.library_workers:
            yield f"fits in the other processes of {self._places(lines)} were not seen; the call itself is judged"
        if lines := self.log.limits.truncated_loops:
            yield f"the later rounds of the loop at {self._places(lines)} were not followed"

    def _unseen_fits(self) -> Iterator[str]:
        if lines := self.log.other_processes:
            yield f"fits in other processes, which {self._places(lines)} started, were not seen"
        for line, name in self.log.unseen_fits.items():
            yield f"which rows the {name} of {self._places([line])} was fitted on: that fit was not seen"

    def _places(self, lines: Iterable[CodeLine]) -> str:
        places = dict.fromkeys(str(self.source.location(line)) for line in lines)
        return listing(list(places), most=MAX_PLACES_NAMED)
