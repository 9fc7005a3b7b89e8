"""What a finished run shows. Each part is worked out once, on first use."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from colsel_lint.observe.facts.exposures import RunFacts
from colsel_lint.observe.facts.source_files import Sources
from colsel_lint.observe.final_matrix import FinalMatrix, final_matrix, final_model
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.recording.events import FitCall
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.sites import CodeLine
from colsel_lint.observe.refitting.rehearsal import rehearse_last_pipeline
from colsel_lint.observe.scoring.pairing import pair_metrics
from colsel_lint.observe.scoring.run_scores import RunScore, find_scores
from colsel_lint.plan.workflow import Workflow
from colsel_lint.words import listing

MOST_PLACES = 3  # that one remark names


class Analysis:
    """`show` gives the name of a file in findings, and `path` is that of the program."""

    def __init__(self, log: RunLog, path: str, show: Callable[[Path], str]) -> None:
        self.log, self.path = log, path
        files = [line.file for site in log.sites for line in site]
        self.sources = Sources(dict.fromkeys([*files, *log.own_files]), show)
        rehearse_last_pipeline(log)
        pairings = pair_metrics(log)  # first, since the targets that metrics are given help to recognise rows
        self.lineage = Lineage(log, self.sources.mentions)
        self.scores = find_scores(self.lineage, pairings)
        self.facts = RunFacts(self.lineage, self.scores, self.sources, path)

    @cached_property
    def workflow(self) -> Workflow:
        evaluations = self.facts.evaluations()
        fits = self.facts.fits(evaluations)
        return Workflow(path=self.path, fits=fits, evaluations=evaluations, not_checked=tuple(self._not_seen()))

    @cached_property
    def final(self) -> tuple[FitCall, RunScore | None] | None:
        return final_model(self.lineage, self.scores)

    @cached_property
    def matrix(self) -> FinalMatrix | None:
        """None too for a statsmodels fit, which brings its own table."""
        if self.final is None or self.final[0].entry.kind == "inference":
            return None
        return None if self.is_matrix_hidden else final_matrix(self.lineage, *self.final)

    @property
    def is_matrix_hidden(self) -> bool:
        """Whether the final model is the end of a pipeline whose steps could be neither seen nor repeated."""
        validation = self.final and self.final[1] and self.final[1].validation
        return bool(validation and validation.parts and not validation.first_fit)

    @property
    def statsmodels_fits(self) -> list[FitCall]:
        return [fit for fit in self.log.of_type(FitCall) if fit.result is not None]

    def remarks(self) -> Iterator[str]:
        """What was not seen, but hides no leak."""
        if lines := self.log.library_workers:
            yield f"fits in the other processes of {self._places(lines)} were not seen; the call itself is judged"
        if lines := self.log.cut_short:
            yield f"the later rounds of the loop at {self._places(lines)} were not followed"

    def _not_seen(self) -> Iterator[str]:
        if lines := self.log.other_processes:
            yield f"fits in other processes, which {self._places(lines)} started, were not seen"
        for line, name in self.log.unseen_fits.items():
            yield f"which rows the {name} of {self._places([line])} was fitted on: that fit was not seen"

    def _places(self, lines: Iterable[CodeLine]) -> str:
        return listing(list({str(self.sources.location(line)): None for line in lines}), most=MOST_PLACES)
