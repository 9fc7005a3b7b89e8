"""The part of the script that builds the pipeline which the experiments replay."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from sklearn.compose import ColumnTransformer

from colsel_lint.cli.suggestion.script import INDENT, Brackets, Script, comment
from colsel_lint.experiments.evaluation.fitting import is_sampler
from colsel_lint.experiments.pipeline.plan_pipeline import PlanPipeline, Slot
from colsel_lint.plan.procedure import Procedure, Step

_KINDS = {"numbers": 'dtype_include="number"', "categories": 'dtype_exclude="number"'}
_ON_KIND = """\
def on_{kind}(step, others="passthrough"):
    branch = ("{kind}", step, make_column_selector({selector}))
    return ColumnTransformer([branch], remainder=others, verbose_feature_names_out=False)"""


def write_pipeline(script: Script, pipeline: PlanPipeline, procedure: Procedure) -> bool:
    """Defines `pipeline`, and `grid` if there is a search. Returns whether there is."""
    script.add("", "# Every step is inside the pipeline, so it learns from training rows only.")
    grid: dict[str, list[Any]] = {}
    lines = [INDENT + comment(_why_left_out(step)) for step in procedure.steps if not step.replayable]
    resamples = False
    for slot in pipeline.slots:
        step = slot.make(slot.step.first_values)
        resamples |= is_sampler(step)
        grid |= _grid(slot)
        lines += _entry(script, slot.name, step)
    if not procedure.can_replay_model:
        lines[-1] += "  # a placeholder: put your model here"
    if any(step.params for step in (*procedure.steps, procedure.model) if step):
        lines.append(f"{INDENT}# params beside a short name are not set here; name the class to have them set.")
    kind = script.name("imblearn.pipeline" if resamples else "sklearn.pipeline", "Pipeline")
    script.add(f"pipeline = {kind}([", *lines, "])")
    if pipeline.frame_slots:
        script.add(f'pipeline[:{pipeline.frame_slots}].set_output(transform="pandas")')
    if grid:
        script.assign("grid", grid)
    return bool(grid)


def _entry(script: Script, name: str, step: Any) -> list[str]:
    """The lines of one step. A step for one kind of column goes through a helper, which is defined once."""
    if isinstance(step, ColumnTransformer) and step.transformers[0][0] in _KINDS:
        kind, inner, _ = step.transformers[0]
        for imported in ("ColumnTransformer", "make_column_selector"):
            script.name("sklearn.compose", imported)
        script.define(_ON_KIND.format(kind=kind, selector=_KINDS[kind]))
        others = {} if step.remainder == "passthrough" else {"others": step.remainder}
        step = script.call(f"on_{kind}", inner, **others)
    entry = script.source((name, step))
    assert isinstance(entry, Brackets)
    return entry.lines(INDENT, ",")


def _grid(slot: Slot) -> dict[str, list[Any]]:
    """By the estimator's own parameters, if each of the plan's sets just one. Otherwise a list of estimators."""
    grid = {}
    for name, values in slot.search.items():
        variants = [_settings(slot.make(slot.step.first_values | {name: value})) for value in values]
        changed = {
            key for one in variants for key in one | variants[0] if repr(one.get(key)) != repr(variants[0].get(key))
        }
        key = changed.pop() if len(changed) == 1 else None
        if key is None or any(key not in one or isinstance(one[key], type) for one in variants):
            picks = (dict(zip(slot.search, pick, strict=True)) for pick in product(*slot.search.values()))
            return {slot.name: [slot.make(slot.step.first_values | pick) for pick in picks]}
        grid[f"{slot.name}__{key}"] = [one[key] for one in variants]
    return grid


def _settings(estimator: Any) -> dict[str, Any]:
    """Its parameters at every depth, with each estimator among them reduced to its class."""
    params: Mapping[str, Any] = {"": estimator, **estimator.get_params()}
    settings = {key: type(value) if hasattr(value, "get_params") else value for key, value in params.items()}
    return {key: value for key, value in settings.items() if key != "transformers"}  # those are listed by name too


def _why_left_out(step: Step) -> str:
    if step.fit_on == "external":
        return f"{step.name} was fitted on other data: the features are taken to be its output."
    if step.applied:
        return f"{step.name} is already in the table. If it saw held-out rows, the score below is still too good."
    return "A choice by eye cannot be repeated here. If it shaped the features, the score below is still too good."
