"""Repeats a model's fit with the arguments that the program gave it, above all with its early stopping."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Self

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

# The three boosters' names for these parameters.
_ROUNDS = (
    *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round", "num_rounds", "nrounds"),
    *("num_boost_round", "max_iter", "iterations"),
)
_STOPPING = (
    *("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change", "callbacks"),
    *("use_best_model", "od_type", "od_wait", "od_pval"),
)


class PipelineWithFitArguments(Pipeline):  # type: ignore[misc]
    """Passes `arguments` to the `fit` of its last step.

    `stopping_rows` are features and a target for early stopping. They go through the steps that were fitted on the
    training rows, as they would in a program without the leak.
    """

    def __init__(self, steps: Any, arguments: Mapping[str, Any], stopping_rows: tuple[Any, Any] | None = None) -> None:
        super().__init__(steps)
        self.arguments = arguments
        self.stopping_rows = stopping_rows

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        *transformers, model = (step for _, step in self.steps)
        for transformer in transformers:
            X = transformer.fit_transform(X, y)
        arguments = deepcopy(dict(self.arguments))  # callbacks keep state
        if sample_weight is not None:
            arguments["sample_weight"] = sample_weight
        if self.stopping_rows is not None:
            stopping_X, stopping_y = self.stopping_rows
            for transformer in transformers:
                stopping_X = transformer.transform(stopping_X)
            if has_fit_parameter(model, "eval_X"):  # from LightGBM 4.7
                arguments |= {"eval_X": stopping_X, "eval_y": stopping_y}
            else:
                arguments["eval_set"] = [(stopping_X, stopping_y)]
        # XGBoost's `train` takes some arguments that its estimators have as parameters.
        parameters = {name: arguments.pop(name) for name in list(arguments) if not has_fit_parameter(model, name)}
        model.set_params(**parameters).fit(X, y, **arguments)
        return self


def with_fixed_rounds(booster: Any, rounds: int) -> Any:
    """A booster like this one that runs so many rounds, and does not stop early."""
    params = {name: value for name, value in booster.get_params().items() if name not in (*_ROUNDS, *_STOPPING)}
    return type(booster)(**{**params, "n_estimators": rounds})
