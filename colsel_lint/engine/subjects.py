"""Loads what one plan, table or script brings, ready for the rules."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.audit_model import FITTED, describe_model, is_fit, read_result
from colsel_lint.engine.coefficients import coefficient_tables
from colsel_lint.engine.json_values import json_value
from colsel_lint.engine.paths import Paths
from colsel_lint.engine.request import Request
from colsel_lint.engine.sources import Source, code_of, file_source, is_foreign, named_by, table_source
from colsel_lint.errors import InputError, MissingFile
from colsel_lint.figures import shareable
from colsel_lint.plan.procedure_description import describe_procedure
from colsel_lint.plan.roles import SINGLE_COLUMN_ROLES, Roles
from colsel_lint.plan.workflow import Workflow
from colsel_lint.result import Experiment, Input, Location, Subject, SubjectKind, Unchecked
from colsel_lint.words import Words

if TYPE_CHECKING:
    from colsel_lint.code.tracer import Tracer
    from colsel_lint.engine.table_cache import Tables
    from colsel_lint.plan.plan import Plan

_FEWEST_COLUMNS_FOR_BLAS_THREADS = 500


@dataclass
class LoadedSubject:
    kind: SubjectKind
    audit: Audit
    plan: Plan | None = None
    inputs: list[Callable[[], tuple[Input, ...]]] = field(default_factory=list)  # hashes may still be under way
    foreign: list[Source] = field(default_factory=list)  # a plan's code in other languages
    unchecked: Unchecked | None = None  # of a run: why the rules had nothing to judge
    unread: list[InputError] = field(default_factory=list)  # a plan's scripts that could not be read

    @property
    def home(self) -> Location:
        """Findings on a table are shown in its plan, since the table may be binary or outside the repository."""
        return self.plan.data.location if self.plan and self.plan.data else Location(self.audit.path)

    def algebra_threads(self) -> AbstractContextManager[object]:
        """Limits BLAS to one thread on a narrow table.

        Batches of rows already run on threads. With small matrices BLAS's own threads only wait for each other,
        which can triple the time of a check on a busy machine.
        """
        measurements = self.audit.measurements
        if measurements is None or len(measurements.table.columns) >= _FEWEST_COLUMNS_FOR_BLAS_THREADS:
            return nullcontext()
        from threadpoolctl import threadpool_limits

        limit: AbstractContextManager[object] = threadpool_limits(1, user_api="blas")
        return limit

    def untraced(self) -> list[str]:
        """The parts of the code that could not be followed."""
        if self.kind == "code":
            return [reason for workflow in self.audit.code for reason in workflow.not_checked]
        return [f"{workflow.path}: {reason}" for workflow in self.audit.code for reason in workflow.not_checked]

    def subject(self) -> Subject:
        """The entry for the result. Ask after the rules, since the experiments build on the drops that they advise."""
        audit, procedure = self.audit, self.audit.procedure
        not_checked = [*(procedure.not_checked if procedure else ()), *self.untraced()]
        fitted_model = audit.fit.model.name if audit.fit else None
        return Subject(
            path=audit.path,
            kind=self.kind,
            purpose=audit.purpose,
            target=audit.roles.target,
            model=procedure.model.name if procedure and procedure.model else fitted_model,
            declared=(*describe_model(audit), *(describe_procedure(procedure) if procedure else ())),
            traced=tuple(line for workflow in audit.code for line in _traced(workflow)),
            not_checked=tuple(not_checked),
            experiments=tuple(self._experiments()),
        )

    def _experiments(self) -> Iterator[Experiment]:
        overview = self.audit.lab.overview(self.audit.drops, self.audit.undecided) if self.audit.lab else ()
        for experiment in (*coefficient_tables(self.audit), *overview):
            figures = shareable(experiment.figures, self.audit.words.redact)
            yield replace(experiment, evidence=json_value(experiment.evidence), figures=figures)


def _traced(workflow: Workflow) -> Iterator[str]:
    for fit in workflow.fits:
        yield f"{fit.location}: {fit.name} is fitted on {fit.rows}" + (", with the target" if fit.saw_target else "")
    reports = {"cv": "a cross-validated score", "test": "a test score", "train": "a training score"}
    for evaluation in workflow.evaluations:
        yield f"{evaluation.location}: {evaluation.name} gives {reports.get(evaluation.kind, evaluation.kind)}"


class SubjectLoader:
    def __init__(self, request: Request, paths: Paths, folders: Sequence[Path] = ()) -> None:
        self._request, self._paths, self._folders = request, paths, folders
        self._tables: Tables | None = None

    @cached_property
    def tracer(self) -> Tracer:
        from colsel_lint.code.tracer import Tracer

        return Tracer(self._paths.show, self._folders)

    def script(self, source: Source) -> LoadedSubject:
        loaded = LoadedSubject("code", self._audit(source.shown, None))
        self._add_code(loaded, source.target, source.named)
        return loaded

    def table(self, source: Source) -> LoadedSubject:
        if self._request.no_data:
            raise InputError("is a table, and --no-data leaves tables unread; name a plan or a script", source.shown)
        if is_fit(source.target):
            audit = read_result(source.target, self._audit(FITTED, None), self._request)
            loaded = LoadedSubject("fit", audit)
            self._add_data(loaded, replace(source, target=audit.fit and audit.fit.frame))
            return loaded
        loaded = LoadedSubject(
            "table" if self._request.estimator is None else "estimator", self._audit(source.shown, None)
        )
        self._add_data(loaded, source)
        return loaded

    def plan(self, plan: Plan) -> LoadedSubject:
        loaded = LoadedSubject("plan", self._audit(plan.shown, plan), plan)
        loaded.inputs.append(lambda: (Input(plan.shown, plan.sha256, "plan"),))
        for source in (plan.data, plan.serving_data, plan.test_data, *plan.code):
            if source and source.shown.startswith("../"):
                self._paths.show(source.target, source.shown)
        named = named_by(plan)
        for path in named:
            self._paths.show(path)  # read or not, it is an input that no output may overwrite
        data = self._request.data
        if data is None and plan.data:
            data = plan.data.target
        if data is not None and not self._request.no_data:
            try:
                self._add_data(loaded, table_source(data, self._paths))
            except MissingFile as error:
                problem = f"{error.problem}; fetch it, or judge plans and code alone with --no-data"
                raise InputError(problem, error.path) from None
        code = code_of(plan, self._paths)
        if code:
            self.tracer.expect(path for path in code if not is_foreign(path))
        for path in code:
            script = file_source(path, self._paths)
            if script.kind == "foreign":
                loaded.foreign.append(replace(script, named=path in named))
                continue
            try:
                self._add_code(loaded, path, path in named)
            except InputError as error:
                loaded.unread.append(error)
        return loaded

    def _audit(self, shown: str, plan: Plan | None) -> Audit:
        request = self._request
        procedure = plan.procedure if plan else None
        if request.estimator is not None:
            from colsel_lint.plan.live.estimator import read_estimator

            procedure = read_estimator(request.estimator, request.cv, request.groups, metric=request.scoring)
        return Audit(
            path=shown,
            purpose=request.purpose or (plan.purpose if plan else "predict"),
            model_family=procedure.model_family if procedure else None,
            roles=_with_formula(_requested_roles(plan.roles if plan else Roles(), request)),
            words=Words(request.redact),
            procedure=procedure,
        )

    def _add_code(self, loaded: LoadedSubject, path: Path, named: bool) -> None:
        workflow = self.tracer.workflow(path, named=named)
        loaded.audit.code += (workflow,)
        if named and (error := self.tracer.syntax_error(path)):
            loaded.unread.append(error)
        files = {shown: self._paths.files[shown] for shown in (workflow.path, *workflow.files)}
        loaded.inputs.append(lambda: tuple(hash_file(file, shown, "code") for shown, file in files.items()))

    def _add_data(self, loaded: LoadedSubject, source: Source) -> None:
        from colsel_lint.engine.table_cache import Tables, read_options, require_columns, require_usable_target
        from colsel_lint.table.options import ReadOptions

        request, audit, plan = self._request, loaded.audit, loaded.plan
        if self._tables is None:
            self._tables = Tables(request)
        tables = self._tables
        options = read_options(plan.read if plan else ReadOptions(), request.read, self._paths)
        opened = tables.open(source, options, audit.roles.categorical)
        loaded.inputs.append(opened.inputs)
        require_columns(request, opened.table)
        if plan:
            plan.check_columns(opened.table.columns)
        audit.roles = _with_formula(audit.roles, opened.table.columns)
        require_usable_target(opened.table, audit.roles.target)
        audit.measurements = opened.measurements(audit.roles)

        serving = request.serving_data
        if serving is None and plan and plan.serving_data:
            serving = plan.serving_data.target
        if serving is not None:
            # Rows that are met in use have no labels to join.
            companion = tables.open_like(opened, table_source(serving, self._paths), replace(options, join=None))
            audit.serving = companion.table
            loaded.inputs.append(companion.inputs)
        if plan and plan.test_data:
            companion = tables.open_like(opened, table_source(plan.test_data.target, self._paths), options)
            audit.test = companion.table
            loaded.inputs.append(companion.inputs)
        if request.measure:
            from colsel_lint.engine.measuring import experiments_on

            audit.lab = experiments_on(audit, request, source.target)


def _requested_roles(planned: Roles, request: Request) -> Roles:
    """The plan's roles. An option replaces a single column, and adds to a list."""
    if request.formula:
        planned = replace(planned, target=None, features=None)
    single = {name: getattr(request, name) for name in (*SINGLE_COLUMN_ROLES, "formula", "positive")}
    return replace(
        planned,
        **{name: value for name, value in single.items() if value is not None},
        force=(*planned.force, *request.force),
        exclude=(*planned.exclude, *request.exclude),
        categorical=(*planned.categorical, *request.categorical),
        keep=(*planned.keep, *request.keep),
    )


def _with_formula(roles: Roles, columns: Collection[str] | None = None) -> Roles:
    """The roles, with the target and the features that their formula gives."""
    if not roles.formula:
        return roles
    from colsel_lint.plan.formula import roles_from_formula

    return roles_from_formula(roles, columns)


def hash_file(path: Path, shown: str, role: Literal["data", "plan", "code", "baseline"]) -> Input:
    with path.open("rb") as file:
        return Input(shown, hashlib.file_digest(file, "sha256").hexdigest(), role)
