"""Writes what a run did as a plan. What a plan cannot express goes into comments, so that it claims nothing untrue."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

from colsel_lint.errors import InputError
from colsel_lint.models.from_statsmodels import ReadFit, read_fit
from colsel_lint.observe.auditing.final_matrix import FinalModel
from colsel_lint.observe.auditing.input_columns import input_names
from colsel_lint.observe.auditing.run_analysis import RunAnalysis
from colsel_lint.observe.facts.run_facts import AuditedScore
from colsel_lint.observe.following.gathering import target_name
from colsel_lint.observe.following.row_sets import union
from colsel_lint.observe.plan_writing.step_names import WrittenStep
from colsel_lint.observe.plan_writing.toml_text import assignments, comment
from colsel_lint.observe.plan_writing.written_steps import StepWriter
from colsel_lint.observe.scoring.scorers import metric_name, signed_values
from colsel_lint.plan.file.procedure_keys import VALIDATION
from colsel_lint.plan.formula import Formula, parse_formula
from colsel_lint.plan.roles import Roles
from colsel_lint.plan.workflow import Fit

MIN_TEST_SIZE = 0.01  # the share is written with two digits, and must lie between 0 and 1
MIN_FOLDS = 2


class PlanWriter:
    """`folder` is where the plan will be, `code` is the program's file, and `roles` are those that the user gave."""

    def __init__(
        self, analysis: RunAnalysis, folder: Path, code: Path | None, roles: Roles, purpose: str | None
    ) -> None:
        if analysis.final is None:
            raise InputError("no fit of a model was seen, so there is no plan to write", analysis.path)
        self._analysis = analysis
        self._folder = folder
        self._code = code
        self._roles = roles
        self._purpose = purpose
        self._audited = _score_to_record(analysis, analysis.final)
        self._final = FinalModel(self._audited.score.model, self._audited.score) if self._audited else analysis.final
        self._steps = StepWriter(analysis, self._final.fit, self._audited)
        self._statsmodels_fit: ReadFit | None = None
        if self._final.fit.statsmodels_result is not None:
            with suppress(InputError):  # a kind of fit that is not supported
                self._statsmodels_fit = read_fit(self._final.fit.statsmodels_result)

        self._formula = self._parse_formula()
        self._target = self._formula.target if self._formula else target_name(analysis.lineage, self._final.fit)
        self._data_file, self._data_columns = self._find_data()
        split = self._audited.score.split if self._audited else None
        self._group = roles.group or (split.group if split else None)
        if self._data_file and self._group not in self._data_columns:
            self._group = None

    def text(self, traced: Sequence[Fit]) -> str:
        """`traced` are the leaking steps that only the static trace shows."""
        lines = [comment(f"What `colsel-lint run` saw {self._analysis.path} do. Paths are relative to this file.")]
        lines += self._top_level_keys(has_steps_by_hand=bool(traced))
        for step in self._steps.steps(traced):
            lines += _section("[[steps]]", step)
        fit = self._statsmodels_fit
        lines += _section("[model]", WrittenStep(fit.method) if fit and not fit.event else self._steps.model())
        lines += self._validation_and_reporting()
        return "\n".join(lines) + "\n"

    def _parse_formula(self) -> Formula | None:
        """That of a statsmodels fit, if a plan may hold all its terms."""
        fit = self._statsmodels_fit
        with suppress(InputError):
            return parse_formula(fit.formula) if fit and fit.formula and not fit.event else None
        return None

    def _find_data(self) -> tuple[Path | None, Sequence[str]]:
        """The only file that the program read which holds the target, and its columns."""
        needed = {self._target, *(self._formula.columns if self._formula else ())}
        files = self._analysis.log.files_read
        holders = [(file, names) for file, names in files.items() if names and needed <= set(names) and file.is_file()]
        return holders[0] if len(holders) == 1 else (None, ())

    def _relative(self, file: Path) -> str:
        return Path(os.path.relpath(file, self._folder)).as_posix()

    def _top_level_keys(self, has_steps_by_hand: bool) -> Iterator[str]:
        keys: dict[str, Any] = {"data": self._data_file and self._relative(self._data_file)}
        keys |= {"formula": self._formula.text} if self._formula else {"target": self._target}
        if self._data_file is None:
            yield '# data = "TABLE"  # no one file that the program read is known to hold these columns'
        elif not self._formula:
            comments, column_keys = self._column_keys(has_steps_by_hand)
            yield from map(comment, comments)
            keys |= column_keys
        keys["purpose"] = self._purpose or ("interpret" if self._statsmodels_fit else None)
        keys |= {"group": self._group, "time": self._roles.time}
        keys["code"] = [self._relative(self._code)] if self._code else None
        yield from assignments({name: value for name, value in keys.items() if value})

    def _column_keys(self, has_steps_by_hand: bool) -> tuple[list[str], dict[str, Any]]:
        """Comments, and the keys that say which columns of the file are features."""
        comments, keys, columns = [], {}, self._data_columns
        inputs = set(input_names(self._analysis.lineage, self._final.last_step)) - {self._target}
        features = [name for name in columns if name in inputs]
        if absent := len(inputs) - len(features):
            comments.append(
                f"The table lacks {absent:,} of the model's {len(inputs):,} columns. Only `run` judges those."
            )
        with_role = {*features, self._target, self._group, self._roles.time}
        unused = [name for name in columns if name not in with_role]
        if has_steps_by_hand:
            comments.append(
                "The inputs of the steps done by hand were not seen. Exclude the columns that nothing uses."
            )
        elif features and unused:
            keys = {"features": features} if len(features) <= len(unused) else {"exclude": unused}
        keys["categorical"] = [name for name in self._roles.categorical if name in columns]
        keys["keep"] = [name for name in self._roles.keep if name in columns]
        return comments, keys

    def _validation_and_reporting(self) -> Iterator[str]:
        audited = self._audited
        keys = self._validation_keys(audited) if audited else {"method": "none"}
        yield ""
        if keys["method"] == "group" and not self._group:
            yield comment("The folds keep groups whole. Name their column as `group` above, and then add:")
            yield from map(comment, ("[validation]", *assignments(keys)))
            return
        yield from ("[validation]", *assignments(keys), "", "[reporting]")
        yield from assignments({"score": audited.evaluation.kind if audited else "none"})
        if audited and audited.score.values and "metric" in keys:
            claimed = float(f"{fmean(signed_values(audited.score)):.4g}")
            yield f"claimed = {claimed!r}  # the score as run"
        if any(evaluation.kind == "p-values" for evaluation in self._analysis.workflow.evaluations):
            yield from assignments({"p_values": "same-rows"})

    def _validation_keys(self, audited: AuditedScore) -> dict[str, Any]:
        score = audited.score
        method = score.split.method if score.split else None
        if audited.evaluation.split in ("group", "time"):  # which the rows may show although no splitter was used
            method = audited.evaluation.split
        keys = self._fold_keys(audited, method) if score.is_cross_validated else self._holdout_keys(audited, method)
        # A plan has no words for a cut-off or a transformation that the program applied to its predictions.
        if metric_name(score) in VALIDATION["metric"].choices and score.method and not score.postprocessing:
            keys["metric"] = metric_name(score)
        return keys

    def _fold_keys(self, audited: AuditedScore, method: str | None) -> dict[str, Any]:
        folds = audited.score.folds
        keys: dict[str, Any] = {"method": method or ("stratified" if self._final.fit.is_classifier else "kfold")}
        if method == "time" or not len(folds[0].train):
            keys["folds"] = max(MIN_FOLDS, len(folds))
        else:
            keys["folds"] = max(MIN_FOLDS, round(1 + len(folds[0].train) / len(folds[0].test)))
            if (repeats := len(folds) // keys["folds"]) > 1:
                keys["repeats"] = repeats
        if self._steps.has_search and not audited.search:
            keys["nested"] = True
        return keys

    def _holdout_keys(self, audited: AuditedScore, method: str | None) -> dict[str, Any]:
        fold = audited.score.folds[0]
        rows = union(self._analysis.lineage.ids.without_added(fold.train), fold.test)
        test_size = min(max(round(len(fold.test) / len(rows), 2), MIN_TEST_SIZE), 1 - MIN_TEST_SIZE)
        is_kept = method in ("group", "time") or (method == "stratified" and self._final.fit.is_classifier)
        keys: dict[str, Any] = {"method": method if is_kept else "holdout", "test_size": test_size}
        if audited.evaluation.candidates != 1:
            keys["test_uses"] = audited.evaluation.candidates or 2  # an unknown number is at least two
        return keys


def _score_to_record(analysis: RunAnalysis, final: FinalModel) -> AuditedScore | None:
    """A score with a fault is the one that the plan must hold, even if a correct one follows."""
    held_out = analysis.facts.held_out
    faulty = [audited for audited in held_out if audited.is_faulty]
    of_final_model = [audited for audited in held_out if audited.score is final.score]
    return next(iter(faulty or of_final_model), None)


def _section(heading: str, step: WrittenStep) -> Iterator[str]:
    yield ""
    yield from map(comment, step.comments)
    if step.method is None:
        return
    keys: dict[str, Any] = {"method": step.method}
    is_class = "." in step.method
    keys |= {"params": step.params} if is_class and step.params else step.params
    if step.fit_on:
        keys["fit_on"] = step.fit_on
    yield heading
    yield from assignments(keys)
