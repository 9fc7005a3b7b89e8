"""Gathers a watched run for the rules: its facts, the static trace of its files, and its final matrix."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.fitted import why_unjudged
from colsel_lint.engine.paths import absolute
from colsel_lint.engine.run import describe_crash
from colsel_lint.engine.session import Session
from colsel_lint.engine.sources import Source
from colsel_lint.engine.subjects import Gathered, Gatherer, hash_file
from colsel_lint.errors import InputError
from colsel_lint.plan.methods.short_names import MODELS
from colsel_lint.plan.roles import Roles
from colsel_lint.plan.workflow import Fit, Workflow
from colsel_lint.result import Input, Location, Record, Subject
from colsel_lint.words import Words

if TYPE_CHECKING:
    from colsel_lint.engine.observed_scores import Corrections
    from colsel_lint.observe.analysis import Analysis
    from colsel_lint.observe.final_matrix import FinalMatrix
    from colsel_lint.observe.recording.run_log import RunLog

MOST_STATSMODELS_FITS = 10  # the latest ones
MOST_CLASSES = 100


@dataclass
class GatheredRun(Gathered):
    place: Location | None = None  # where the final model is fitted
    model: str | None = None
    scores: Corrections | None = None
    remarks: list[str] = field(default_factory=list)

    @property
    def home(self) -> Location:
        return self.place or super().home

    def subject(self) -> Subject:
        not_checked = (*(reason for workflow in self.audit.code for reason in workflow.not_checked), *self.remarks)
        experiments = self.scores.overview() if self.scores else ()
        subject = super().subject()
        traced = tuple(dict.fromkeys(subject.traced))
        return replace(subject, model=self.model, traced=traced, not_checked=not_checked, experiments=experiments)


class ObservedRun:
    """`file` is where the program starts. Without it, as under `watch`, no static trace is made."""

    def __init__(
        self, session: Session, log: RunLog, shown: str, file: Path | None = None, skipped: Sequence[str] = ()
    ) -> None:
        self._session, self._log, self._file, self._skipped = session, log, file, skipped
        self.shown = shown
        self._fits: list[GatheredRun] = []
        self._problems: list[InputError] = []
        self.gathered: GatheredRun | None = None

    def judge(self, old: Record | None) -> Record:
        import numpy as np

        with np.errstate(all="ignore"):  # the program may have made these errors
            return self._session.judge(self._subjects(), self.shown, old)

    def failed(self, how: str) -> Record:
        """What a program did before it failed is not judged: its scores may be yet to come."""

        def refuse() -> Gathered:
            hint = f" ({self._skipped[0]})" if self._skipped else ""
            raise InputError(f"the program {how}, so it was not audited{hint}", self.shown)

        return self._session.judge([refuse], self.shown)

    def plan_text(self, path: Path) -> str:
        from colsel_lint.observe.plan_writing import PlanWriter

        request, folder = self._session.request, path.absolute().parent
        roles = Roles(categorical=request.categorical, keep=request.keep, group=request.group, time=request.time)
        traced = _traced_leaks(self.gathered.audit) if self.gathered else []
        return PlanWriter(self.analysis, folder, self._file, roles, request.purpose).text(traced)

    @cached_property
    def analysis(self) -> Analysis:
        from colsel_lint.observe.analysis import Analysis

        return Analysis(self._log, self.shown, self._session.paths.show)

    def _subjects(self) -> Iterator[Callable[[], Gathered]]:
        yield self._run
        while self._fits:
            yield partial(self._fits.pop, 0)

    def _run(self) -> Gathered:
        request, analysis = self._session.request, self.analysis
        remarks = [*self._skipped, *analysis.remarks()]
        workflows = self._workflows(remarks)
        self._fits = list(self._statsmodels_fits(workflows[0], remarks))
        # The run's subject holds the table of its final model. Further statsmodels fits are subjects of their own.
        if self._fits and analysis.final and analysis.final[0].entry.kind == "inference":
            gathered = self._fits.pop()
        else:
            roles = Roles(exclude=request.exclude, keep=request.keep, group=request.group, time=request.time)
            words, purpose = Words(request.redact), request.purpose or "predict"
            gathered = GatheredRun("run", Audit(path=self.shown, purpose=purpose, roles=roles, words=words))
            with self._guard("the matrix of its final model"):
                self._add_final_model(gathered)
        audit = gathered.audit
        audit.code = workflows
        gathered.remarks += remarks
        gathered.unread += self._problems
        gathered.unchecked = gathered.unchecked or self._why_unchecked(audit)
        if self._log.fault:
            site, error = self._log.fault
            where = f" at {analysis.sources.location(site[0])}" if site else ""
            problem = f"was not watched in full: the observer failed{where}: {describe_crash(error, request.redact)}"
            gathered.unread.append(InputError(problem, self.shown))
        if request.measure:
            from colsel_lint.engine.observed_scores import Corrections

            gathered.scores = Corrections(analysis, request, audit, _traced_leaks(audit))
            audit.measure_run = gathered.scores.of_fault
        self._add_inputs(gathered)
        self.gathered = gathered
        return gathered

    def _add_final_model(self, gathered: GatheredRun) -> None:
        analysis = self.analysis
        if analysis.final is None:
            return
        model = analysis.final[0]
        gathered.place, gathered.model = analysis.sources.location(model.site[0]), model.name
        family = MODELS[model.entry.method].kind if model.entry.method in MODELS else "other"
        gathered.audit.model_family = "linear" if family == "linear" else "tree" if family == "tree" else "other"
        if analysis.matrix:
            self._add_matrix(gathered, analysis.matrix)
        elif analysis.is_matrix_hidden:
            reason = "its pipeline makes it out of sight, with steps that cannot be run again"
            gathered.remarks.append(f"the matrix of {model.name} ({gathered.place}): {reason}")
        elif model.entry.kind != "inference":
            gathered.remarks.append(f"the matrix of {model.name} ({gathered.place}): too little of it could be kept")

    def _statsmodels_fits(self, run: Workflow, remarks: list[str]) -> Iterator[GatheredRun]:
        """Each as `check(fit)` gathers it, but shown at the line that fitted it."""
        from colsel_lint.observe.final_matrix import frame_sha256

        fits, request = self.analysis.statsmodels_fits, replace(self._session.request, provenance=False, measure=False)
        if len(fits) > MOST_STATSMODELS_FITS:
            remarks.append(f"only the last {MOST_STATSMODELS_FITS} of {len(fits):,} statsmodels fits were checked")
        for fit in fits[-MOST_STATSMODELS_FITS:]:
            place = self.analysis.sources.location(fit.site[0])
            shown = f"the matrix of {fit.name} ({place})"
            try:
                audit = Gatherer(request, self._session.paths).table(Source("table", fit.result, shown)).audit
            except InputError as error:
                remarks.append(f"{shown}: {error.problem}")
                continue
            assert audit.fit
            audit.path = self.shown
            if waivers := tuple(replace(one, shared=True) for one in run.waivers):
                audit.code = (Workflow(path=self.shown, waivers=waivers),)
            gathered = GatheredRun("run", audit, place=place, model=fit.name, unchecked=why_unjudged(audit))
            gathered.inputs.append(partial(_hashed_matrix, partial(frame_sha256, audit.fit.frame), shown))
            yield gathered

    @contextmanager
    def _guard(self, what: str) -> Iterator[None]:
        """A run may have taken hours, so a part that fails makes the audit incomplete and leaves the rest of it."""
        try:
            yield
        except InputError as error:
            self._problems.append(error)
        except Exception as error:
            problem = f"{what} could not be checked: {describe_crash(error, self._session.request.redact)}"
            self._problems.append(InputError(problem, self.shown))

    def _workflows(self, remarks: list[str]) -> tuple[Workflow, ...]:
        from colsel_lint.code.tracer import Tracer
        from colsel_lint.observe.facts.merging import Merger

        analysis, paths = self.analysis, self._session.paths
        trace = None
        if self._file:
            with self._guard("its source"):
                trace = Tracer(paths.show).workflow(absolute(self._file))
        if trace is None:
            return (replace(analysis.workflow, waivers=analysis.sources.waivers()),)
        remarks += [f"steps written by hand: {gap}" for gap in trace.not_checked if gap not in trace.lost]
        run, rest = Merger(analysis.lineage, analysis.facts, analysis.sources).merge(analysis.workflow, trace)
        # The program may have reached modules that the trace did not.
        known = {(waiver.rule, str(waiver.location)) for waiver in rest.waivers}
        more = [waiver for waiver in analysis.sources.waivers() if (waiver.rule, str(waiver.location)) not in known]
        run = replace(run, waivers=(*rest.waivers, *more), files=trace.files)
        return (run, replace(rest, waivers=())) if rest.evaluations else (run,)

    def _add_matrix(self, gathered: GatheredRun, matrix: FinalMatrix) -> None:
        from colsel_lint.engine.tables import Tables, require_columns
        from colsel_lint.observe.final_matrix import frame_sha256
        from colsel_lint.table.options import ReadOptions

        request, audit = self._session.request, gathered.audit
        shown = f"the matrix of {matrix.model.name} ({gathered.place})"
        categorical = request.categorical
        if matrix.target and matrix.model.is_classifier and matrix.frame[matrix.target].nunique() <= MOST_CLASSES:
            categorical += (matrix.target,)
        tables = Tables(replace(request, provenance=False))
        opened = tables.open(Source("table", matrix.frame, shown), ReadOptions(), categorical)
        require_columns(request, opened.table)
        audit.roles = replace(audit.roles, target=matrix.target, categorical=categorical)
        gathered.inputs.append(partial(_hashed_matrix, partial(frame_sha256, matrix.frame), shown))
        if len(matrix.frame) < matrix.total_rows:
            gathered.remarks.append(f"the table rules saw {len(matrix.frame):,} of the {matrix.total_rows:,} rows")
        measurements = opened.measurements(audit.roles)
        if not measurements.usable:  # such as one column of text
            return
        audit.measurements = measurements
        if matrix.is_scored.any():
            sides = {"the training rows": ~matrix.is_scored, shown: matrix.is_scored}
            audit.train, audit.test = (
                tables.open_like(opened, Source("table", matrix.frame[mask], name), ReadOptions()).table
                for name, mask in sides.items()
            )

    def _add_inputs(self, gathered: GatheredRun) -> None:
        """The program's own files, and the tables that it read from its project."""
        paths = self._session.paths
        code = [*([self._file] if self._file else []), *self.analysis.sources.files()]
        code += [paths.files[shown] for workflow in gathered.audit.code for shown in workflow.files]
        folders = [Path.cwd(), *(file.parent for file in code)]
        data = [file for file in self._log.files_read if any(map(file.is_relative_to, folders))]
        for file in filter(Path.is_file, dict.fromkeys([*code, *data])):
            gathered.inputs.append(partial(_hashed_file, file, paths.show(file), "code" if file in code else "data"))

    def _why_unchecked(self, audit: Audit) -> str | None:
        if any(workflow.evaluations for workflow in audit.code):
            return None
        if self._log.other_processes:
            return "no score was seen, and fits in other processes are not seen; run it in one process"
        if audit.measurements is None and self.analysis.final:
            return "no score was seen, and the model's columns could not be judged; check them as a table"
        if audit.measurements is None:
            return "no fit of a model was seen; run the program that trains it"
        return None


def _traced_leaks(audit: Audit) -> list[Fit]:
    """The leaking steps that only the static trace shows. The run's own Workflow comes first."""
    scores = [one for trace in audit.code[1:] for one in trace.evaluations if one.kind in ("cv", "test")]
    return list({fit.key: fit for score in scores for fit in score.exposed if fit.role != "model"}.values())


def _hashed_file(file: Path, shown: str, role: Literal["code", "data"]) -> tuple[Input, ...]:
    return (hash_file(file, shown, role),)


def _hashed_matrix(sha256: Callable[[], str], shown: str) -> tuple[Input, ...]:
    return (Input(shown, sha256(), "matrix"),)
