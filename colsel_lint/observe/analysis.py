"""What a finished run shows. Each part is worked out once, on first use."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from colsel_lint.observe.events import Fitted
from colsel_lint.observe.facts import Facts
from colsel_lint.observe.final_matrix import FinalMatrix, final_matrix, final_model
from colsel_lint.observe.journal import Journal
from colsel_lint.observe.lineage import Lineage
from colsel_lint.observe.pairing import pair_metrics
from colsel_lint.observe.rehearsal import rehearse_last_pipeline
from colsel_lint.observe.scores import Score, find_scores
from colsel_lint.observe.sites import Line
from colsel_lint.observe.sources import Sources
from colsel_lint.plan.workflow import Workflow
from colsel_lint.words import listing

MOST_PLACES = 3  # that one remark names


class Analysis:
    """`show` gives the name of a file in findings, and `path` is that of the program."""

    def __init__(self, journal: Journal, path: str, show: Callable[[Path], str]) -> None:
        self.journal, self.path = journal, path
        files = [line.file for site in journal.sites for line in site]
        self.sources = Sources(dict.fromkeys([*files, *journal.own_files]), show)
        rehearse_last_pipeline(journal)
        pairings = pair_metrics(journal)  # first, since the targets that metrics are given help to recognise rows
        self.lineage = Lineage(journal, self.sources.mentions)
        self.scores = find_scores(self.lineage, pairings)
        self.facts = Facts(self.lineage, self.scores, self.sources, path)

    @cached_property
    def workflow(self) -> Workflow:
        evaluations = self.facts.evaluations()
        fits = self.facts.fits(evaluations)
        return Workflow(path=self.path, fits=fits, evaluations=evaluations, not_checked=tuple(self._not_seen()))

    @cached_property
    def final(self) -> tuple[Fitted, Score | None] | None:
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
    def statsmodels_fits(self) -> list[Fitted]:
        return [fit for fit in self.journal.of_type(Fitted) if fit.result is not None]

    def remarks(self) -> Iterator[str]:
        """What was not seen, but hides no leak."""
        if lines := self.journal.library_workers:
            yield f"fits in the other processes of {self._places(lines)} were not seen; the call itself is judged"
        if lines := self.journal.cut_short:
            yield f"the later rounds of the loop at {self._places(lines)} were not followed"

    def _not_seen(self) -> Iterator[str]:
        if lines := self.journal.other_processes:
            yield f"fits in other processes, which {self._places(lines)} started, were not seen"
        for line, name in self.journal.unseen_fits.items():
            yield f"which rows the {name} of {self._places([line])} was fitted on: that fit was not seen"

    def _places(self, lines: Iterable[Line]) -> str:
        return listing(list({str(self.sources.location(line)): None for line in lines}), most=MOST_PLACES)
