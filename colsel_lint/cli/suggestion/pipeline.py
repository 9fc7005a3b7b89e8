"""The part of the script that builds the plan's steps and model as one scikit-learn pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

from colsel_lint.cli.suggestion.script import Code, Script, comment, literal
from colsel_lint.experiments.models import TREES, recipe
from colsel_lint.plan.procedure import Procedure, Step

_OURS = "colsel_lint.experiments.sklearn_steps"


@dataclass
class PipelineWriter:
    script: Script
    classes: int  # 0 for a numeric target
    plain: bool  # every feature is a number with no gaps, so scikit-learn's own steps do what the replay does
    width: int
    seed: int
    grid: dict[str, Sequence[Any]] = field(default_factory=dict)

    def write(self, procedure: Procedure) -> None:
        """Defines `pipeline`, and `grid` if there is a search."""
        lines: list[str] = []
        # Numbered, because a search sorts its parameters by name and should try them in the plan's order.
        for position, step in enumerate(procedure.steps, 1):
            if step.replayable:
                name = f"{position}_{step.method}"
                lines.append(f"({literal(name)}, {self._step(name, step, procedure.steps[: position - 1])}),")
            else:
                lines.append(comment(_why_left_out(step)))
        model = procedure.model
        if not self.plain:
            fill = not (model and model.method in TREES)
            lines.append(f'("encode", {self.script.call(_OURS, "Encode", fill=fill)}),')
        if model and model.method != "other":
            lines.append(f'("model", {self._model(model)}),')
        else:
            dummy = self.script.call("sklearn.dummy", "DummyClassifier" if self.classes else "DummyRegressor")
            lines.append(f'("model", {dummy}),  # a placeholder: put your model here')
        if any(step.params for step in (*procedure.steps, model) if step):
            lines.append("# The plan's params are another library's, and are not set here.")
        resamples = any(step.method == "oversample" and step.replayable for step in procedure.steps)
        kind = self.script.name("imblearn.pipeline" if resamples else "sklearn.pipeline", "Pipeline")
        self.script.add("", "# Every step is inside the pipeline, so it learns from training rows only.")
        self.script.add(f"pipeline = {kind}([", *(f"    {line}" for line in lines), "])")
        if self.grid:
            self.script.add("grid = {", *(f"    {literal(k)}: {literal(v)}," for k, v in self.grid.items()), "}")

    def _step(self, name: str, step: Step, before: Sequence[Step]) -> Code:
        values = {**step.parameters, **{key: choices[0] for key, choices in step.search.items()}}
        given = {key: value for key, value in values.items() if value is not None}
        self.grid |= {f"{name}__{key}": choices for key, choices in step.search.items()}
        call = self.script.call
        if step.method == "oversample":
            return call(_OURS, "Oversample", **given, seed=self.seed)
        if step.method == "drop_redundant":
            return Code(f'{call("colsel_lint", "DropRedundant", **given)}.set_output(transform="pandas")')
        if self.plain and (own := self._scikit_learns(name, step, given, before)):
            return own
        classes = True if self.classes and step.spec.sees_target else None
        seed = self.seed if step.spec.kind == "embedded" else None
        return call(_OURS, "PlanStep", step.method, **given, classes=classes, seed=seed)

    def _scikit_learns(self, name: str, step: Step, given: dict[str, Any], before: Sequence[Step]) -> Code | None:
        call = self.script.call
        if step.method == "standardize":
            return call("sklearn.preprocessing", "StandardScaler")
        if step.method == "impute":
            return call("sklearn.impute", "SimpleImputer", **given)
        if step.method == "variance" and "k" not in given:
            return call("sklearn.feature_selection", "VarianceThreshold", **given)
        # These two complain when asked for more columns than they are given.
        all_columns = not any(earlier.selects or earlier.method == "pca" for earlier in before)
        sizes: Sequence[Any] = step.search.get("k", [given.get("k")])
        if set(given) != {"k"} or not all_columns or max(sizes) > self.width:
            return None
        if step.method == "pca":
            if "k" in step.search:
                self.grid[f"{name}__n_components"] = self.grid.pop(f"{name}__k")
            return call("sklearn.decomposition", "PCA", n_components=given["k"], svd_solver="full")
        if step.method == "anova" or (step.method == "correlation" and self.classes <= 2):
            test = self.script.name("sklearn.feature_selection", "f_classif" if self.classes else "f_regression")
            return call("sklearn.feature_selection", "SelectKBest", test, k=given["k"])
        return None

    def _model(self, model: Step) -> Code:
        picks = (dict(zip(model.search, values, strict=True)) for values in product(*model.search.values()))
        recipes = [recipe(model.method, {**model.parameters, **pick}, self.classes, self.seed) for pick in picks]
        first = recipes[0]
        values = {key: list(dict.fromkeys(each.arguments.get(key) for each in recipes)) for key in first.arguments}
        alike = all((each.name, each.arguments.keys()) == (first.name, first.arguments.keys()) for each in recipes)
        if alike and prod(map(len, values.values())) == len(recipes):
            self.grid |= {f"model__{key}": choices for key, choices in values.items() if len(choices) > 1}
        else:  # a penalty of zero, for one, calls for another class
            self.grid["model"] = [self.script.call(each.module, each.name, **each.arguments) for each in recipes]
        return self.script.call(first.module, first.name, **first.arguments)


def _why_left_out(step: Step) -> str:
    if step.fit_on == "external":
        return f"{step.name} was fitted on other data: the features are taken to be its output."
    if step.applied:
        return f"{step.name} is already in the table. If it saw held-out rows, the score below is still too good."
    return "A choice by eye cannot be repeated here. If it shaped the features, the score below is still too good."
