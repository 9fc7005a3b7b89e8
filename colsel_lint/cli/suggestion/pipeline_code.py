"""The part of the script that builds the pipeline which the experiments replay."""

from itertools import product
from typing import Any

from sklearn.compose import ColumnTransformer

from colsel_lint.cli.suggestion.script import INDENT, Brackets, Script, Verbatim, comment
from colsel_lint.experiments.evaluation.estimator_traits import is_sampler
from colsel_lint.experiments.pipeline.plan_pipeline import NamedSlot, PlanPipeline
from colsel_lint.plan.procedure import Procedure, Step

_COLUMN_SELECTORS = {"numbers": {"dtype_include": "number"}, "categories": {"dtype_exclude": "number"}}
_KEEP_OTHERS = {"remainder": "passthrough", "verbose_feature_names_out": False}
_CONSTANT_IF_EMPTY = '''\
def constant_if_empty(X):
    """In some folds the selection keeps no column. The model then gets a constant, from which it learns nothing."""
    return X if X.shape[1] else pd.DataFrame({"constant": [0.0] * len(X)})'''


def write_pipeline(script: Script, pipeline: PlanPipeline, procedure: Procedure, may_empty: bool) -> bool:
    """Defines `pipeline`, and `grid` if there is a search. Returns whether there is.

    `may_empty` says that in some fold the selection keeps no column.
    """
    script.add("", "# Every step is inside the pipeline, so it learns from training rows only.")
    lines = [INDENT + comment(_why_left_out(step)) for step in procedure.steps if not step.replayable]
    estimators = {named.name: named.make() for named in pipeline.slots}
    frame_outputs = pipeline.frame_outputs
    for position, named in enumerate(pipeline.slots):
        keeps_names = position < pipeline.frame_outputs
        lines += _step_lines(script, named.name, estimators[named.name], keeps_names)
        if may_empty and named.step.selects and not named.slot.added_as:
            lines += _entry(script, f"after_{named.name}", _constant_if_empty(script))
            if keeps_names:
                frame_outputs += 1
    if not procedure.can_replay_model:
        lines[-1] += "  # a placeholder: put your model here"
    if any(step.params for step in procedure.steps_and_model):
        lines.append(f"{INDENT}# params beside a short name are not set here; name the class to have them set.")
    module = "imblearn.pipeline" if any(map(is_sampler, estimators.values())) else "sklearn.pipeline"
    script.add(f"pipeline = {script.name(module, 'Pipeline')}([", *lines, "])")
    if not all(map(_returns_frames, list(estimators.values())[: pipeline.frame_outputs])):
        script.add(f'pipeline[:{frame_outputs}].set_output(transform="pandas")')

    grid = {key: values for named in pipeline.slots for key, values in _grid_of(named).items()}
    if grid:
        script.assign("grid", grid)
    return bool(grid)


def _step_lines(script: Script, name: str, estimator: Any, keeps_names: bool) -> list[str]:
    """The entry of one step. A step for one kind of column is defined above the pipeline, if that saves lines."""
    if not isinstance(estimator, ColumnTransformer) or estimator.transformers[0][0] not in _COLUMN_SELECTORS:
        return _entry(script, name, estimator)
    kind, inner, _ = estimator.transformers[0]
    selector = script.call(script.name("sklearn.compose", "make_column_selector"), **_COLUMN_SELECTORS[kind])
    script.assign_once(kind, selector)
    options: list[Brackets | str] = [script.keyword("remainder", estimator.remainder)]
    if keeps_names and estimator.remainder == "passthrough":
        options = [f"**{script.assign_once('keep_others', _KEEP_OTHERS)}"]
    elif keeps_names:
        options.append(script.keyword("verbose_feature_names_out", False))

    def entry_with(step: Any) -> list[str]:
        opening = f"{script.name('sklearn.compose', 'ColumnTransformer')}("
        return _entry(script, name, Brackets(opening, [script.source([(kind, step, Verbatim(kind))]), *options], ")"))

    lines = entry_with(inner)
    return lines if len(lines) == 1 else entry_with(script.assign_once(name, inner))


def _constant_if_empty(script: Script) -> Brackets:
    script.needs("pandas", "pd")
    script.define(_CONSTANT_IF_EMPTY)
    return script.call(script.name("sklearn.preprocessing", "FunctionTransformer"), Verbatim("constant_if_empty"))


def _entry(script: Script, name: str, estimator: Any) -> list[str]:
    return Brackets("(", [script.source(name), script.source(estimator)], ")").lines(INDENT, ",")


def _returns_frames(estimator: Any) -> bool:
    """Whether it does so without being asked."""
    return is_sampler(estimator) or not type(estimator).__module__.startswith("sklearn")


def _grid_of(named: NamedSlot) -> dict[str, list[Any]]:
    """By the estimator's own parameters, if each of the plan's sets just one. Otherwise a list of estimators."""
    grid = {}
    for name, values in named.search.items():
        variants = [_flat_parameters(named.make({name: value})) for value in values]
        key = _only_difference(variants)
        if key is None:
            combinations = product(*named.search.values())
            return {named.name: [named.make(dict(zip(named.search, chosen, strict=True))) for chosen in combinations]}
        grid[f"{named.name}__{key}"] = [variant[key] for variant in variants]
    return grid


def _flat_parameters(estimator: Any) -> dict[str, Any]:
    """Its parameters at every depth, and itself under "". Each estimator among them is reduced to its class."""
    parameters = {"": estimator, **estimator.get_params()}
    parameters.pop("transformers", None)  # a ColumnTransformer lists them by name as well
    return {key: type(value) if hasattr(value, "get_params") else value for key, value in parameters.items()}


def _only_difference(variants: list[dict[str, Any]]) -> str | None:
    """The one parameter in which the variants differ. None if they differ in several, or in a class."""
    if any(variant.keys() != variants[0].keys() for variant in variants):
        return None
    differing = [key for key in variants[0] if len({repr(variant[key]) for variant in variants}) > 1]
    if len(differing) != 1 or any(isinstance(variant[differing[0]], type) for variant in variants):
        return None
    return differing[0]


def _why_left_out(step: Step) -> str:
    if step.fit_on == "external":
        return f"{step.name} was fitted on other data: the features are taken to be its output."
    if step.applied:
        return f"{step.name} is already in the table. If it saw held-out rows, the score below is still too good."
    return "A choice by eye cannot be repeated here. If it shaped the features, the score below is still too good."
