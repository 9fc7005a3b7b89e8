"""Audits a finished run: merges its facts with the static trace, and passes its subjects to the session."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np

from colsel_lint.code.tracer import Tracer
from colsel_lint.engine.audit import Audit
from colsel_lint.engine.paths import absolute
from colsel_lint.engine.rule_runner import describe_crash
from colsel_lint.engine.session import Session
from colsel_lint.engine.subjects import hash_file
from colsel_lint.errors import InputError
from colsel_lint.observe.auditing.corrected_scores import CorrectedScores
from colsel_lint.observe.auditing.run_analysis import RunAnalysis
from colsel_lint.observe.auditing.run_subjects import RunSubject, add_final_model, statsmodels_subject
from colsel_lint.observe.facts.block_trace import trace_block
from colsel_lint.observe.facts.program_source import ProgramSource
from colsel_lint.observe.facts.trace_merging import TraceMerger
from colsel_lint.observe.recording.call_sites import CodeLine
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.plan.roles import Roles
from colsel_lint.plan.workflow import Fit, Workflow
from colsel_lint.result import Input, Record, Unchecked
from colsel_lint.words import Words

MAX_STATSMODELS_FITS = 10  # the latest ones are checked, since each is a subject of its own in the report


class ObservedRun:
    """`start` is the file of a program, or the line of a `watch` block. `skipped` says what was not run."""

    def __init__(self, session: Session, log: RunLog, start: Path | CodeLine, skipped: Sequence[str] = ()) -> None:
        self._session = session
        self._log = log
        self._start = start
        self._remarks = list(skipped)
        self._problems: list[InputError] = []
        self._statsmodels_subjects: list[RunSubject] = []
        self.subject: RunSubject | None = None  # of the run itself, once it has been judged

        self._source = ProgramSource(log, session.paths.show)
        self.shown = session.paths.show(start) if isinstance(start, Path) else self._source.unit_of(start.file).shown

    @cached_property
    def analysis(self) -> RunAnalysis:
        request = self._session.request
        return RunAnalysis(self._log, self._source, self.shown, request.group, request.time)

    def judge(self, baseline: Record | None) -> Record:
        with np.errstate(all="ignore"):  # the program may have turned these warnings into errors
            return self._session.judge(self._subjects(), self.shown, baseline)

    def plan_text(self, path: Path) -> str:
        """The run as a plan that is to be saved at `path`."""
        from colsel_lint.observe.plan_writing.plan_writer import PlanWriter

        request = self._session.request
        roles = Roles(categorical=request.categorical, keep=request.keep, group=request.group, time=request.time)
        traced = _traced_leaks(self.subject.audit) if self.subject else []
        file = self._start if isinstance(self._start, Path) else None
        return PlanWriter(self.analysis, path.absolute().parent, file, roles, request.purpose).text(traced)

    def _subjects(self) -> Iterator[Callable[[], RunSubject]]:
        yield self._run_subject
        while self._statsmodels_subjects:  # which `_run_subject` has found by now
            yield partial(self._statsmodels_subjects.pop, 0)

    def _run_subject(self) -> RunSubject:
        request, analysis = self._session.request, self.analysis
        self._remarks += analysis.remarks()
        workflows = self._workflows()
        self._statsmodels_subjects = list(self._read_statsmodels_fits(workflows[0]))
        subject = self._subject_of_final_model()
        subject.audit.code = workflows
        subject.remarks += self._remarks
        subject.unread += [*self._problems, *self._observer_errors()]
        subject.unchecked = subject.unchecked or self._why_unchecked(subject.audit)
        subject.inputs += self._input_files(workflows)
        if request.measure:
            subject.scores = CorrectedScores(analysis, request, subject.audit, _traced_leaks(subject.audit))
            subject.audit.measure_run = subject.scores.of_fault
        self.subject = subject
        return subject

    def _subject_of_final_model(self) -> RunSubject:
        request, final = self._session.request, self.analysis.final
        ends_with_statsmodels = self._statsmodels_subjects and final and final.fit.entry.kind == "inference"
        if ends_with_statsmodels and not (request.group or request.time):
            return self._statsmodels_subjects.pop()
        roles = Roles(exclude=request.exclude, keep=request.keep, group=request.group, time=request.time)
        audit = Audit(path=self.shown, purpose=request.purpose or "predict", roles=roles, words=Words(request.redact))
        subject = RunSubject("run", audit)
        with self._guard("the matrix of its final model"):
            add_final_model(subject, self.analysis, request)
        return subject

    def _read_statsmodels_fits(self, run: Workflow) -> Iterator[RunSubject]:
        fits = self.analysis.statsmodels_fits
        if len(fits) > MAX_STATSMODELS_FITS:
            self._remarks.append(f"only the last {MAX_STATSMODELS_FITS} of {len(fits):,} statsmodels fits were checked")
        for fit in fits[-MAX_STATSMODELS_FITS:]:
            try:
                yield statsmodels_subject(fit, self.analysis, run, self._session.request, self._session.paths)
            except InputError as error:
                self._remarks.append(str(error))

    @contextmanager
    def _guard(self, what: str) -> Iterator[None]:
        """A run may have taken hours. So a part that fails makes the audit incomplete, and the rest goes on."""
        try:
            yield
        except InputError as error:
            self._problems.append(error)
        except Exception as error:
            problem = f"{what} could not be checked: {describe_crash(error, self._session.request.redact)}"
            self._problems.append(InputError(problem, self.shown))

    def _workflows(self) -> tuple[Workflow, ...]:
        """That of the run, and then what the static trace adds to it, if anything."""
        analysis, show = self.analysis, self._session.paths.show
        trace, fits_outside = None, frozenset[str]()
        with self._guard("its source"):
            if isinstance(self._start, Path):
                trace = Tracer(show).workflow(absolute(self._start))
            elif block := trace_block(self._start, self._source, show):
                trace, fits_outside = block.workflow, block.fits_outside
            else:
                self._remarks.append("steps written by hand: the source of the watched block is not known")
        if trace is None:
            return (replace(analysis.workflow, waivers=self._source.waivers()),)

        self._remarks += [f"steps written by hand: {part}" for part in trace.not_checked if part not in trace.lost]
        merger = TraceMerger(analysis.lineage, analysis.facts, self._source, analysis.splits, fits_outside)
        run, remainder = merger.merge(analysis.workflow, trace)
        # The program may have reached modules that the trace did not.
        waivers = {(waiver.rule, str(waiver.location)): waiver for waiver in (*self._source.waivers(), *trace.waivers)}
        run = replace(run, waivers=tuple(waivers.values()), files=trace.files)
        return (run, replace(remainder, waivers=())) if remainder.evaluations else (run,)

    def _observer_errors(self) -> Iterator[InputError]:
        if self._log.observer_error:
            site, error = self._log.observer_error
            where = f" at {self._source.location(site[0])}" if site else ""
            crash = describe_crash(error, self._session.request.redact)
            yield InputError(f"was not watched in full: the observer failed{where}: {crash}", self.shown)

    def _input_files(self, workflows: Sequence[Workflow]) -> Iterator[Callable[[], tuple[Input, ...]]]:
        """Hashes the program's own files, and the tables that it read from its project."""
        paths = self._session.paths
        code = [self._start] if isinstance(self._start, Path) else []
        code += self._source.files_on_disk()
        code += [paths.files[shown] for workflow in workflows for shown in workflow.files]
        folders = [Path.cwd(), *(file.parent for file in code)]
        data = [file for file in self._log.files_read if any(map(file.is_relative_to, folders))]
        for file in dict.fromkeys([*code, *data]):
            if file.is_file():
                yield partial(_hash_input, file, paths.show(file), "code" if file in code else "data")

    def _why_unchecked(self, audit: Audit) -> Unchecked | None:
        if any(workflow.evaluations for workflow in audit.code):
            return None
        if self._log.other_processes:
            return Unchecked("no score was seen, and fits in other processes are not seen", "run it in one process")
        if audit.measurements is not None:
            return None
        if self.analysis.final:
            return Unchecked("no score was seen, and the model's columns could not be judged", "check them as a table")
        return Unchecked("no fit of a model was seen", "run the program that trains it")


def _traced_leaks(audit: Audit) -> list[Fit]:
    """The leaking steps that only the static trace shows."""
    _run, *traces = audit.code
    exposed = [fit for trace in traces for score in trace.held_out_scores for fit in score.exposed]
    return list({fit.key: fit for fit in exposed if fit.role != "model" and not fit.undersamples}.values())


def _hash_input(file: Path, shown: str, role: Literal["code", "data"]) -> tuple[Input, ...]:
    return (hash_file(file, shown, role),)
