"""The subjects that a run gives to the rules: the run with its final matrix, and each further statsmodels fit."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.audit_model import why_unjudged
from colsel_lint.engine.paths import Paths
from colsel_lint.engine.request import Request
from colsel_lint.engine.sources import Source
from colsel_lint.engine.subjects import LoadedSubject, SubjectLoader
from colsel_lint.engine.table_cache import Tables, require_columns
from colsel_lint.errors import InputError, unknown
from colsel_lint.observe.auditing.corrected_scores import CorrectedScores
from colsel_lint.observe.auditing.final_matrix import FinalMatrix
from colsel_lint.observe.auditing.run_analysis import RunAnalysis
from colsel_lint.observe.recording.recorded_calls import FitCall
from colsel_lint.plan.methods.short_names import MODELS
from colsel_lint.plan.workflow import Workflow
from colsel_lint.result import Input, Location, Subject
from colsel_lint.table.options import ReadOptions

MAX_CLASSES = 100  # a classifier's target with more is judged as the numbers or the text that it is


@dataclass
class RunSubject(LoadedSubject):
    model: str | None = None
    fitted_at: Location | None = None
    scores: CorrectedScores | None = None
    remarks: list[str] = field(default_factory=list)  # on what was not checked

    @property
    def home(self) -> Location:
        return self.fitted_at or super().home

    @property
    def matrix_name(self) -> str:
        return f"the matrix of {self.model} ({self.fitted_at})"

    def untraced(self) -> list[str]:
        return [*(reason for workflow in self.audit.code for reason in workflow.not_checked), *self.remarks]

    def subject(self) -> Subject:
        subject = super().subject()
        experiments = self.scores.overview() if self.scores else ()
        return replace(subject, model=self.model, traced=tuple(dict.fromkeys(subject.traced)), experiments=experiments)


def add_final_model(subject: RunSubject, analysis: RunAnalysis, request: Request) -> None:
    if analysis.final is None:
        return
    model = analysis.final.fit
    subject.model, subject.fitted_at = model.name, analysis.source.location(model.site[0])
    kind = MODELS[model.entry.method].kind if model.entry.method in MODELS else None
    subject.audit.model_family = kind if kind in ("linear", "tree") else "other"
    if analysis.matrix:
        _add_matrix(subject, analysis, analysis.matrix, request)
    elif analysis.final.is_matrix_hidden:
        reason = "its pipeline makes it in other processes, with steps that cannot be run again"
        subject.remarks.append(f"{subject.matrix_name}: {reason}")
    elif model.entry.kind != "inference":
        subject.remarks.append(f"{subject.matrix_name}: too little of it could be kept")
    if analysis.matrix is None:
        _require_split_columns(analysis, analysis.tables.names, analysis.path)


def _add_matrix(subject: RunSubject, analysis: RunAnalysis, matrix: FinalMatrix, request: Request) -> None:
    audit, shown = subject.audit, subject.matrix_name
    context = analysis.context_columns(matrix)
    frame = _with_columns(matrix.frame, context)
    _require_split_columns(analysis, list(frame.columns), shown)
    categorical = request.categorical
    is_classifier = analysis.final and analysis.final.fit.is_classifier
    if matrix.target and is_classifier and frame[matrix.target].nunique() <= MAX_CLASSES:
        categorical += (matrix.target,)
    tables = Tables(replace(request, provenance=False))
    opened = tables.open(Source("table", frame, shown), ReadOptions(), categorical)
    require_columns(request, opened.table)
    exclude = (*request.exclude, *(name for name in context if name not in (request.group, request.time)))
    audit.roles = replace(audit.roles, target=matrix.target, categorical=categorical, exclude=exclude)
    subject.inputs.append(partial(_hash_matrix, matrix.frame, shown))
    if len(frame) < matrix.total_rows:
        subject.remarks.append(f"the table rules saw {len(frame):,} of the {matrix.total_rows:,} rows")

    measurements = opened.measurements(audit.roles)
    if not measurements.usable:  # such as a single column of text
        return
    audit.measurements = measurements
    if matrix.is_test.any():
        train = Source("table", frame[~matrix.is_test], "the training rows")
        test = Source("table", frame[matrix.is_test], f"the test set of {subject.model} ({subject.fitted_at})")
        audit.train = tables.open_like(opened, train, ReadOptions()).table
        audit.test = tables.open_like(opened, test, ReadOptions()).table


def _with_columns(frame: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    return pd.concat([frame, pd.DataFrame(columns)], axis=1) if columns else frame


def _require_split_columns(analysis: RunAnalysis, available: list[str], shown: str) -> None:
    for role, name in (("group column", analysis.splits.group), ("time column", analysis.splits.time)):
        if name is None or name in available:
            continue
        if name in analysis.tables.names:
            problem = f"its rows were not found in the table that holds the {role} {name!r}"
            raise InputError(f"{problem}; keep that table's index, or add the column to the model's frame", shown)
        raise InputError(unknown(role, name, [*available, *analysis.tables.names]), shown)


def statsmodels_subject(
    fit: FitCall, analysis: RunAnalysis, run: Workflow, request: Request, paths: Paths
) -> RunSubject:
    """The fit as `check(fit)` reads it, but shown at its line. Raises InputError for a kind that is not supported."""
    subject = RunSubject("run", Audit(path=analysis.path), model=fit.name)
    subject.fitted_at = analysis.source.location(fit.site[0])
    # The group and the time are for judging the split, which the subject of the run does.
    request = replace(request, provenance=False, measure=False, group=None, time=None)
    try:
        audit = SubjectLoader(request, paths).table(Source("table", fit.statsmodels_result, subject.matrix_name)).audit
    except InputError as error:
        raise InputError(error.problem, subject.matrix_name) from None
    assert audit.fit
    audit.path = analysis.path
    if run.waivers:
        waivers = tuple(replace(waiver, shared=True) for waiver in run.waivers)
        audit.code = (Workflow(path=analysis.path, waivers=waivers),)
    subject.audit, subject.unchecked = audit, why_unjudged(audit)
    subject.inputs.append(partial(_hash_matrix, audit.fit.frame, subject.matrix_name))
    return subject


def _hash_matrix(frame: pd.DataFrame, shown: str) -> tuple[Input, ...]:
    """The SHA-256 is that of the column names and of pandas' hash of each row."""
    row_hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    sha256 = hashlib.sha256(repr(list(frame.columns)).encode() + row_hashes.tobytes())
    return (Input(shown, sha256.hexdigest(), "matrix"),)
