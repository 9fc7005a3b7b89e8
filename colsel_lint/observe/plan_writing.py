"""Writes what a run did as a plan. What a plan cannot say stays in comments, so that it claims nothing untrue."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

from colsel_lint.errors import InputError
from colsel_lint.libraries import Entry, look_up_object
from colsel_lint.models.from_statsmodels import ReadFit, read_fit
from colsel_lint.observe.analysis import Analysis
from colsel_lint.observe.facts.exposures import Judged
from colsel_lint.observe.final_matrix import source_names
from colsel_lint.observe.following.gathering import target_name
from colsel_lint.observe.plan_steps import WrittenStep, by_class, by_short_name
from colsel_lint.observe.recording.events import FitCall, Transformed
from colsel_lint.observe.recording.handlers import introspection
from colsel_lint.observe.scoring.scorers import metric_of, signed_values
from colsel_lint.plan.file.procedure_keys import VALIDATION
from colsel_lint.plan.formula import Formula, parse_formula
from colsel_lint.plan.methods.short_names import STEPS
from colsel_lint.plan.roles import Roles
from colsel_lint.plan.workflow import Fit
from colsel_lint.result import Location

WIDTH = 100


class PlanWriter:
    """`folder` is where the plan will be, and `roles` are those that the user gave."""

    def __init__(self, analysis: Analysis, folder: Path, code: Path | None, roles: Roles, purpose: str | None) -> None:
        if analysis.final is None:
            raise InputError("no fit of a model was seen, so there is no plan to write", analysis.path)
        self._analysis, self._folder, self._code, self._roles, self._purpose = analysis, folder, code, roles, purpose
        self._model, score = analysis.final
        # A score with a fault is the one to hold on to, even if a sound one follows.
        held_out = [one for one in analysis.facts.judged if one.evaluation.kind != "train"]
        faulty = [one for one in held_out if one.exposed or one.has_copies or one.search]
        self._judged = next(iter(faulty), None) or next((one for one in held_out if one.score is score), None)
        if self._judged:
            self._model = self._judged.score.folds[0].model
        self._fit: ReadFit | None = None
        with suppress(InputError):  # a kind of statsmodels fit that is not supported
            self._fit = None if self._model.result is None else read_fit(self._model.result)
        # A search stands for the refit of its winner.
        search = self._model.search
        self._whole = search.model if search else self._model
        self._group = roles.group or (self._judged and self._judged.score.split and self._judged.score.split.group)

    def text(self, traced: Sequence[Fit]) -> str:
        """`traced` are the leaking steps that only the static trace shows."""
        lines = [f"# What `colsel-lint run` saw {_one_line(self._analysis.path)} do. Paths are relative to this file."]
        lines += self._table_keys(has_hidden_inputs=bool(traced))
        steps, model = self._steps_and_model(traced)
        for step, fit_on in steps:
            lines += _section("[[steps]]", step, {"fit_on": fit_on})
        lines += _section("[model]", model, {})
        lines += self._validation()
        return "\n".join(lines) + "\n"

    def _relative(self, file: Path) -> str:
        return Path(os.path.relpath(file, self._folder)).as_posix()

    def _formula(self) -> Formula | None:
        """That of a statsmodels fit, if a plan may hold all of its terms."""
        with suppress(InputError):
            if self._fit and self._fit.formula and not self._fit.event:
                return parse_formula(self._fit.formula)
        return None

    def _table_keys(self, has_hidden_inputs: bool) -> Iterator[str]:
        roles, formula = self._roles, self._formula()
        target = formula.target if formula else target_name(self._analysis.lineage, self._model)
        validation = self._judged.score.validation if self._judged else None
        reached = validation.first_fit if validation and validation.first_fit else self._model
        features = [name for name in source_names(self._analysis.lineage, reached) if name != target]
        files, needed = self._analysis.log.files_read, {target, *(formula.columns if formula else ())}
        holding = [file for file, names in files.items() if needed.issubset(names or ()) and file.is_file()]
        keys: dict[str, Any] = {}
        if len(holding) == 1 and formula:
            keys = {"data": self._relative(holding[0]), "formula": formula.text}
        elif len(holding) == 1:
            names = files[holding[0]] or ()
            read = [name for name in names if name in set(features)]
            keys = {"data": self._relative(holding[0]), "target": target}
            if made := len(features) - len(read):
                yield f"# The table lacks {made:,} of the model's {len(features):,} columns. Only `run` judges those."
            unused = [name for name in names if name not in {*read, target, self._group, roles.time}]
            if has_hidden_inputs:
                yield "# The inputs of the steps done by hand were not seen. Exclude the columns that nothing uses."
            elif read and unused:
                keys |= {"features": read} if len(read) <= len(unused) else {"exclude": unused}
            given = {"categorical": roles.categorical, "keep": roles.keep}
            keys |= {key: [name for name in value if name in names] for key, value in given.items()}
            self._group = self._group if self._group in names else None
        else:
            yield '# data = "TABLE"  # no one file that the program read is known to hold these columns'
            keys = {"formula": formula.text} if formula else {"target": target}
        keys |= {
            "purpose": self._purpose or ("interpret" if self._fit else None),
            "group": self._group,
            "time": roles.time,
        }
        keys["code"] = [self._relative(self._code)] if self._code else None
        yield from (_key(name, value) for name, value in keys.items() if value)

    def _steps_and_model(self, traced: Sequence[Fit]) -> tuple[list[tuple[WrittenStep, str]], WrittenStep]:
        lineage, whole = self._analysis.lineage, self._whole
        behind = sorted(lineage.behind(whole.X).items(), key=lambda item: item[0].time)
        estimator = _built(whole)
        searched = _searched(estimator)
        *parts, last = introspection.leaves(estimator) if estimator is not None else (None,)
        # A plan's class gets every column, while its short names pick those that suit them.
        is_linear = self._is_linear([fit for fit, _ in behind]) and not _has_branches(estimator)

        steps: list[tuple[WrittenStep, str]] = []
        by_hand = self._steps_by_hand(traced)
        for fit, choice in behind:
            place = self._analysis.sources.location(fit.site[0])
            while by_hand and not _comes_after(by_hand[0][0], place):
                steps.append((by_hand.pop(0)[1], "all"))
            by_ranking = choice is not None and choice.by_ranking
            built = _built(fit) if is_linear and not by_ranking else None
            step = built and by_class(built, {}, is_model=False)
            if step or fit.entry.kind != "stateless":
                step = step or by_short_name(fit.name, fit.entry, is_model=False, chooses=choice is not None)
                if choice and step.method in STEPS and "k" in STEPS[step.method].parameters:
                    step.params = {"k": len(choice.variables)}
                steps.append((step, self._fit_on(fit)))
        steps += [(step, "all") for _, step in by_hand]
        if self._judged and self._judged.has_copies:
            steps.insert(0, (WrittenStep("oversample", remarks=["Done by the program's own code."]), "all"))
        for part in parts:
            entry = introspection.entry_of(part, lineage.log.own_code, has_target=True)
            step = by_class(part, searched.get(id(part), {}), is_model=False) if is_linear else None
            if step or entry.kind != "stateless":
                steps.append((step or by_short_name(type(part).__name__, entry, is_model=False), "train"))
        if self._fit and not self._fit.event:
            return steps, WrittenStep(self._fit.method)
        model = last is not None and by_class(last, searched.get(id(last), {}), is_model=True)
        return steps, model or by_short_name(self._model.name, self._model.entry, is_model=True)

    def _steps_by_hand(self, traced: Sequence[Fit]) -> list[tuple[Location, WrittenStep]]:
        """In the order of the source. A selector among them gets the model's width, since its own was not seen."""
        steps = []
        for fit in sorted(traced, key=lambda fit: (fit.location.cell or 0, fit.location.line)):
            step = _traced_step(fit)
            if fit.role == "select" and step.method in STEPS and "k" in STEPS[step.method].parameters:
                step.params = {"k": self._model.X.width}
                step.remarks.append("How many columns it keeps was not seen. k is the number that the model got.")
            steps.append((fit.location, step))
        return steps

    def _is_linear(self, fits: Sequence[FitCall]) -> bool:
        """Whether each step got all the columns that the one before it gave."""
        outputs = {event.fit: event.output.width for event in self._analysis.log.of_type(Transformed)}
        for fit, following in zip(fits, [*fits[1:], self._whole], strict=False):
            width = outputs.get(fit, fit.X.width) if fit.support is None else len(fit.support)
            if fit.entry.kind not in ("model", "rank") and width != following.X.width:
                return False
        return True

    def _fit_on(self, fit: FitCall) -> str:
        if self._judged is None:
            return "all"
        if fit.name in {one.name for one in self._judged.exposed}:
            return "all"
        ids, train = self._analysis.lineage.ids, self._judged.score.folds[0].train
        return "train" if ids.share(ids[fit.X].rows, train) > 0 else "external"

    def _validation(self) -> Iterator[str]:
        judged = self._judged
        keys = self._validation_keys(judged) if judged else {"method": "none"}
        if keys["method"] == "group" and not self._group:
            yield from ("", "# The folds keep groups whole. Name their column as `group` above, and then add:")
            yield from ("# [validation]", *(f"# {_key(name, value)}" for name, value in keys.items()))
            return
        yield from ("", "[validation]", *(_key(name, value) for name, value in keys.items()))
        score = "none" if judged is None else "test" if "test_size" in keys else "cv"
        yield from ("", "[reporting]", _key("score", score))
        if judged and judged.score.values and "metric" in keys:
            yield _key("claimed", float(f"{fmean(signed_values(judged.score)):.4g}")) + "  # the score as run"
        if any(evaluation.kind == "p-values" for evaluation in self._analysis.workflow.evaluations):
            yield _key("p_values", "same-rows")

    def _validation_keys(self, judged: Judged) -> dict[str, Any]:
        score = judged.score
        first, method = score.folds[0], score.split.method if score.split else None
        keys: dict[str, Any] = {}
        if score.is_cross_validated:
            method = method or ("stratified" if self._model.is_classifier else "kfold")
            folds = round(1 + len(first.train) / len(first.test)) if len(first.train) and method != "time" else None
            keys = {"method": method, "folds": max(2, folds or len(score.folds))}
            if method != "time" and (repeats := len(score.folds) // keys["folds"]) > 1:
                keys["repeats"] = repeats
            if _searched(_built(self._whole)) and not judged.search:
                keys["nested"] = True
        else:
            train = self._analysis.lineage.ids.without_added(first.train)
            share = len(first.test) / len(self._analysis.lineage.ids.union(train, first.test))
            keys = {
                "method": "group" if method == "group" else "holdout",
                "test_size": min(max(round(share, 2), 0.01), 0.99),
            }
            if judged.evaluation.candidates != 1:
                keys["test_uses"] = judged.evaluation.candidates or 2
        if (metric := metric_of(score)) in VALIDATION["metric"].choices:
            keys["metric"] = metric
        return keys


def _comes_after(place: Location, other: Location) -> bool:
    return place.path == other.path and (place.cell or 0, place.line) > (other.cell or 0, other.line)


def _traced_step(fit: Fit) -> WrittenStep:
    # A plan's correlation steps rank by the target. Correlations among the features only show which repeat others.
    is_among_features = fit.method in ("correlation", "spearman") and not fit.saw_target
    method = "drop_redundant" if is_among_features else fit.method
    step = by_short_name(fit.name, Entry(fit.role, fit.saw_target, method), is_model=False)
    remarks = [f"{step.remarks[0]} The code does it by hand, at {fit.location}."]
    if is_among_features:
        remarks.append("Its cut-off was not seen. Give it as `threshold`, or delete this step if it drops no column.")
    if step.method == "target_encode":
        remarks.append("If the column that it groups by holds numbers, list that under `categorical` above.")
    return WrittenStep(step.method, remarks=remarks)


def _built(fit: FitCall) -> Any:
    """An unfitted object to read parameters from. Only a library's constructor runs."""
    built = fit.blueprint.maker(**fit.blueprint.params) if fit.blueprint else None
    return built if hasattr(built, "get_params") else None


def _has_branches(estimator: Any) -> bool:
    if estimator is None:
        return False
    state = vars(estimator)
    inner = introspection.inner_steps(estimator) or ()
    return "transformers" in state or "transformer_list" in state or any(map(_has_branches, inner))


def _searched(estimator: Any) -> dict[int, dict[str, Any]]:
    """The values that a search tries, by the identity of the step that they are for."""
    entry = look_up_object(estimator)
    if entry is None or entry.kind != "search":
        return {}
    space = getattr(estimator, "param_grid", None) or getattr(estimator, "param_distributions", None) or {}
    parts, found = estimator.estimator.get_params(), dict[int, dict[str, Any]]()
    for key, values in (space if isinstance(space, Mapping) else space[0]).items():
        owner, _, name = key.rpartition("__")
        found.setdefault(id(parts.get(owner, estimator.estimator)), {})[name] = values
    return found


def _section(heading: str, step: WrittenStep, more: Mapping[str, Any]) -> Iterator[str]:
    yield ""
    yield from (f"# {_one_line(remark)}" for remark in step.remarks)
    if step.method is None:
        return
    yield from (heading, _key("method", step.method))
    if step.params:
        keys = {"params": step.params} if "." in step.method else step.params
        yield from (_key(name, value) for name, value in keys.items())
    yield from (_key(name, value) for name, value in more.items())


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _key(name: str, value: Any) -> str:
    line = f"{name} = {_toml(value)}"
    if isinstance(value, list) and len(line) > WIDTH:
        return "\n".join([f"{name} = [", *(f"    {_toml(item)}," for item in value), "]"])
    return line


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        items = (
            f"{key if key.isascii() and key.isidentifier() else _toml(key)} = {_toml(item)}"
            for key, item in value.items()
        )
        return f"{{ {', '.join(items)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, float):
        return repr(value)  # also inf
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
