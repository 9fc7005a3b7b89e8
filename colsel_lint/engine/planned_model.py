"""Which model a plan's roles and steps describe, and on which columns. Numerical code loads only to build it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from colsel_lint.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from colsel_lint.models.model import Model
    from colsel_lint.plan.procedure import Procedure, Step
    from colsel_lint.plan.roles import Roles
    from colsel_lint.relations.measurements import Measurements
    from colsel_lint.result import Purpose

# The VIFs of the table's columns do not describe these models, even roughly.
JUDGED_BY_INFORMATION = ("poisson", "negative_binomial", "gamma", "cox")
_ENCODERS = ("woe", "target_encode")
_KEEP_THE_COLUMNS = ("impute", "standardize", *_ENCODERS)


def replayed_steps(procedure: Procedure | None) -> list[Step]:
    return [step for step in procedure.steps if step.replayable] if procedure else []


def model_method(procedure: Procedure | None, roles: Roles) -> str:
    """The short name of the model to fit. Least squares stands in for one with a penalty or no coefficients."""
    model = procedure.model if procedure else None
    if model is None:
        return "cox" if roles.event else "ols"
    has_likelihood = model.method in ("logistic", *JUDGED_BY_INFORMATION)
    return model.method if has_likelihood and not model.penalty else "ols"


def reshaping_step(procedure: Procedure | None) -> Step | None:
    """A step, such as principal components, after which the model no longer sees the table's columns."""
    preparing = (step for step in replayed_steps(procedure) if step.spec.kind == "prepare")
    return next((step for step in preparing if step.method not in _KEEP_THE_COLUMNS), None)


class PlannedModel:
    def __init__(self, data: Measurements, roles: Roles, procedure: Procedure | None, purpose: Purpose) -> None:
        self._data, self._roles, self._procedure, self._purpose = data, roles, procedure, purpose
        self._steps = replayed_steps(procedure)
        self._method = model_method(procedure, roles)

    @property
    def is_judged_by_terms(self) -> bool:
        """Whether collinearity is judged on the model's design, because the table's columns would not show it."""
        if self._roles.formula:
            return True
        differs_from_table = self._roles.weights or self._method in JUDGED_BY_INFORMATION or self._encoders
        return bool(differs_from_table) and reshaping_step(self._procedure) is None

    def build(self) -> Model | str:
        """The model with its rows, or else why there is none."""
        from colsel_lint.models.declared import FAMILIES, Declaration, OutOfRange, declared_model
        from colsel_lint.models.design import TooWide
        from colsel_lint.models.events import BadRole
        from colsel_lint.plan.formula import formula_for, main_effects

        table, roles = self._data.table, self._roles
        if roles.formula:
            formula = formula_for(roles, table.columns)
        else:
            formula = main_effects(self._data.target or "", sorted(self._features()))
        if not formula.terms:
            return "no column can be a term of the model"
        encodings = self._encodings(self._encoders, formula.columns)
        # Only `separation` asks for a plain predictor's model, and that is not worth another pass over a large file.
        keeps_to_sample = table.streamed and self._purpose == "predict" and not self.is_judged_by_terms
        declaration = Declaration(
            formula=formula,
            roles=roles,
            family=FAMILIES[self._method],
            most_rows=len(table.sample) if keeps_to_sample else None,
            fills_missing=any(step.method == "impute" for step in self._steps),
            encodings=encodings,
            encode=self._encode if encodings else None,
        )
        try:
            if roles.strata and self._method != "cox":
                raise InputError('strata() needs a Cox model; give method = "cox" and the event, or write C(column)')
            return declared_model(table, declaration) or "no row has a value for every term of the model"
        except (TooWide, OutOfRange) as error:
            return error.problem
        except InputError as error:
            if self._procedure is None:
                raise
            place = self._procedure.place(error.key if isinstance(error, BadRole) else "formula")
            raise InputError(error.problem, place.path, place.line) from None

    def _features(self) -> list[str]:
        """Without those whose missing values or levels would leave too few rows, and codes that are not computed."""
        usable = tuple(self._data.usable)
        encoded = self._encodings([step for step in self._steps if step.method in _ENCODERS], usable)
        computed = self._encodings(self._encoders, usable)
        plain = (name for name in usable if name not in encoded and name not in self._data.design.set_aside)
        return [*computed, *plain]

    @cached_property
    def _encoders(self) -> list[Step]:
        """The steps whose codes are judged. Fitting them loads scikit-learn, which a check of a predictor avoids."""
        target = self._data.target
        if target is None or self._procedure is None or self._procedure.model_family not in (None, "linear"):
            return []
        methods = []
        if self._has_two_classes:
            methods.append("woe")
        if self._purpose == "interpret" and len(self._data.table.columns[target].levels) <= 2:
            methods.append("target_encode")
        return [step for step in self._steps if step.method in methods]

    @cached_property
    def _has_two_classes(self) -> bool:
        table, target = self._data.table, self._data.target or ""
        column, values = table.columns[target], table.sample[target]
        return not ((values > column.low) & (values < column.high)).any()

    def _encodings(self, steps: list[Step], names: tuple[str, ...]) -> dict[str, str]:
        """For each of these columns that a step encodes, the method of the first such step."""
        encodings: dict[str, str] = {}
        for step in steps:
            for name in self._encoded_by(step, names):
                encodings.setdefault(name, step.method)
        return encodings

    def _encoded_by(self, step: Step, names: tuple[str, ...]) -> list[str]:
        """Our own `woe` also cuts numbers into bins. Other encoders leave numbers alone."""
        if step.method == "woe" and self._is_short_name(step):
            return list(names)
        return [name for name in names if self._data.table.columns[name].kind == "categorical"]

    def _is_short_name(self, step: Step) -> bool:
        return not step.is_class and not (self._procedure and self._procedure.live)

    def _encode(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The features after the encoders, and after any imputing before them, all fitted on the frame's rows."""
        import pandas as pd

        from colsel_lint.experiments.sklearn_steps import PlanStep

        target = self._data.target or ""
        features, y = frame.drop(columns=target), frame[target]
        if self._has_two_classes:
            y = pd.Series(pd.Categorical(y).codes, index=y.index)
        last = self._steps.index(self._encoders[-1])
        for step in self._steps[: last + 1]:
            names = []
            if step.method == "impute":
                names = list(features.columns)
            elif step in self._encoders:
                names = self._encoded_by(step, tuple(features.columns))
            if names:
                parameters = dict(step.parameters) if self._is_short_name(step) else {}
                transformer = PlanStep(step.method, **parameters, classes=self._has_two_classes)
                transformed = transformer.fit(features[names], y).transform(features[names])
                features = features.drop(columns=names).join(transformed)
        return features
