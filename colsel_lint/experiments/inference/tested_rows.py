"""The rows on which a plan's p-values are computed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from colsel_lint.experiments.inference.selectors import (
    PipelineSelection,
    TermSelection,
    selection_of,
    selects_by_terms,
)
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.row_sample import FEWEST_ROWS, RowSampler
from colsel_lint.experiments.studies.from_plan import PlanStudy
from colsel_lint.stats.arrays import Mask
from colsel_lint.stats.regression import Outcome
from colsel_lint.words import count

# Selection by terms takes the whole table up to this size, so that the ordinary p-values are the user's own.
MOST_ROWS, MOST_CELLS = 500_000, 10_000_000
FEWEST_COMPLETE = 0.5  # if a smaller share of the rows is complete, the user cannot have dropped the others


def prepare(study: PlanStudy) -> tuple[PlanStudy, TermSelection | PipelineSelection]:
    """The study on the rows that its selection saw and that statsmodels would use, and that selection."""
    study = replace(study, score_notes=())
    if selects_by_terms(study):
        study = _with_more_rows(study)
    study = _complete_cases(_without_test_rows(study))
    selection = selection_of(study)

    # A formula can make missing values of its own, such as the logarithm of zero.
    usable = np.isfinite(selection.outcome.y)
    if selection.outcome.offset is not None:
        usable &= np.isfinite(selection.outcome.offset)
    if selection.candidates:
        usable &= np.isfinite(selection.candidates.terms.x).all(axis=1)
    if not usable.all():
        study = _only(study, usable, "with a missing or infinite value")
        selection = selection_of(study)
    _refuse_impossible_values(selection.outcome)
    return study, selection


def _without_test_rows(study: PlanStudy) -> PlanStudy:
    """Rows that were set aside for a test score stay in only if the selection saw them."""
    saw_all = any(step.fit_on == "all" and step.spec.sees_target for step in study.procedure.steps)
    rows = study.data.own_rows if saw_all or not study.scheme.test_share else np.sort(study.non_test_rows)
    return replace(study, data=study.data.take(rows), scheme=replace(study.scheme, score="cv", test_share=None))


def _with_more_rows(study: PlanStudy) -> PlanStudy:
    """The replay of scores may have drawn fewer rows than a selection by terms can afford."""
    table, roles, size = study.plan.inputs.table, study.roles, study.plan.size
    most = min(MOST_ROWS, MOST_CELLS // (size.width + size.dummies))
    if size.rows >= min(table.rows, most):
        return study
    groups = table.column(roles.group) if roles.group else None
    sampler = RowSampler(table=table, roles=roles, features=study.data.names, target=study.plan.target, groups=groups)
    data, notes = sampler.draw(most)
    return replace(study, data=data, row_notes=notes)


def _complete_cases(study: PlanStudy) -> PlanStudy:
    """Unless the plan fills missing values, rows that have any are left out, as R and statsmodels do."""
    if study.data.weights is not None:
        study = _only(study, study.data.weights > 0, "of weight 0")
    if any(step.method in ("impute", "woe") for step in study.steps.values()):
        return study
    complete = study.data.X.notna().all(axis=1).to_numpy()
    if study.roles.formula or complete.mean() >= FEWEST_COMPLETE:
        return _only(study, complete, "with missing values")
    return replace(study, notes=[*study.notes, "with medians for missing values, since most rows have some"])


def _only(study: PlanStudy, usable: Mask, others: str) -> PlanStudy:
    """`others` describes the rows that are left out."""
    if usable.all():
        return study
    note = f"without the {count(int((~usable).sum()), 'row')} {others}"
    if usable.sum() < FEWEST_ROWS:
        raise CannotMeasure(f"too few rows are left {note}")
    return replace(study, data=study.data.take(np.flatnonzero(usable)), row_notes=[*study.row_notes, note])


def _refuse_impossible_values(outcome: Outcome) -> None:
    if outcome.family in ("poisson", "negative_binomial") and outcome.y.min() < 0:
        raise CannotMeasure("a model of counts needs a target that is never negative")
    if outcome.family == "gamma" and outcome.y.min() <= 0:
        raise CannotMeasure("a gamma model needs a positive target")
