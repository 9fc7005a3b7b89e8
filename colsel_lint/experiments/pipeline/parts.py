"""The estimators behind each step and model of a plan: a library's own wherever one does the job."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import feature_selection
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from colsel_lint.experiments.budget import MOST_ELIMINATION_ROUNDS, MOST_NEIGHBOUR_INFORMATION
from colsel_lint.experiments.pipeline import models, preparation
from colsel_lint.experiments.pipeline.classes import ClassBuilder, import_library
from colsel_lint.experiments.pipeline.formula_terms import FormulaDesign, FormulaSelector
from colsel_lint.experiments.pipeline.layout import Layout, Part
from colsel_lint.experiments.pipeline.regression_models import BinaryRegression, Regression
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.sklearn_steps import SMOTE_NEIGHBOURS, Oversample, PlanStep
from colsel_lint.experiments.stepwise import Selection
from colsel_lint.experiments.target import Target
from colsel_lint.plan.classes import BOOSTERS
from colsel_lint.plan.formula import Formula

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Step

Values = Mapping[str, Any]
FEWEST_SPARSE_DUMMIES = 300
NONZERO = 1e-10  # SelectFromModel's own threshold would drop a column for being in large units
_FAMILIES = ("poisson", "negative_binomial", "gamma", "cox")
_ENCODERS = tuple(f"sklearn.preprocessing.{name}Encoder" for name in ("OneHot", "Ordinal", "Target"))
_TAKE_FRAMES = ("feature_engine.", "category_encoders.", "imblearn.over_sampling.SMOTEN")
_COPY_ROWS = ("RandomOverSampler", "RandomUnderSampler")
_BY_NEWTON = ("logistic", "poisson", "gamma")
_BY_TERMS = ("anova", "correlation", "forward", "backward", "stepwise", "exhaustive")
_BEFORE_FORMULA = ("impute", "woe", "target_encode")  # other steps work on its design matrix
_SEEDED = ("lasso", "lasso_cv", "tree_importance", "mutual_info")


@dataclass(frozen=True, kw_only=True)
class Parts:
    """Each method gives the parts for one step, of which the last is the step itself."""

    target: Target
    features: Sequence[str]
    model: Step | None
    force: Sequence[str] = ()
    formula: Formula | None = None
    has_weights: bool = False
    has_offset: bool = False
    drop_redundant: Callable[..., Any] | None = None  # builds `DropRedundant`, which lives in a higher layer
    seed: int = 0

    def of_step(self, step: Step, layout: Layout) -> list[Part]:
        if step.spec.kind == "resample" and not self.target.classes:
            raise CannotMeasure("resampling needs a target with classes")
        if self.formula and not layout.terms and step.method not in _BEFORE_FORMULA and step.spec.kind != "resample":
            design = self._design(self.formula, layout)
            return [design, *self.of_step(step, design.after)]
        if step.path:
            return self._class_step(step, step.path, layout)
        if step.method == "oversample":
            return [self._oversample(step, layout)]
        if step.method == "drop_redundant":
            return [self._beside_forced(Part(self._drop_redundant, layout.selected(None), needs_frame=True))]
        return [self._selector(step, layout)] if step.selects else self._preparation(step, layout)

    def of_model(self, step: Step, layout: Layout) -> list[Part]:
        if self.formula and not layout.terms:
            design = self._design(self.formula, layout)
            return [design, *self.of_model(step, design.after)]
        make = partial(self._model, step, layout.width + layout.dummies)
        sample, module = make(_first_values(step)), (step.path or "").rpartition(".")[0]
        if self.has_weights and not has_fit_parameter(sample, "sample_weight"):
            raise CannotMeasure(f"{step.name} cannot be fitted with weights")
        tags = None if module in BOOSTERS else get_tags(sample).input_tags
        if takes_categories(step) and layout.categories:
            return [Part(make, layout, needs_frame=True)]
        # Without a penalty, a full set of dummies and the intercept have no single solution.
        drop_first = step.method in _BY_NEWTON and not step.penalty and not step.path
        sparse = tags is not None and tags.sparse and not tags.allow_nan and layout.dummies >= FEWEST_SPARSE_DUMMIES
        added = _as_numbers(layout, fill=tags is not None and not tags.allow_nan, sparse=sparse, drop_first=drop_first)
        return [*added, Part(make, replace(layout, sparse=sparse))]

    def _model(self, step: Step, width: int, values: Values) -> Any:
        if step.path is None and step.method in _FAMILIES and self.target.classes:
            raise CannotMeasure(f"a {step.method} model needs a numeric target")
        if self.has_offset or (step.path is None and step.method in ("negative_binomial", "cox")):
            model = self._by_likelihood(step)
        elif step.path:
            return self._classes.build(step.path, values)
        else:
            model = models.model_of(step.method, values, self.target.classes, width, self.seed)
        if self.formula and not self.formula.intercept and "fit_intercept" in model.get_params():
            model.set_params(fit_intercept=False)
        return model

    def _by_likelihood(self, step: Step) -> Any:
        if step.path is None and not step.penalty:
            if step.method == "logistic" and self.target.classes == 2:
                return BinaryRegression("binomial")
            if step.method in (*_FAMILIES, "ols") and not self.target.classes:
                return Regression(self._family or "gaussian")
        raise CannotMeasure(f"{step.name} cannot be fitted with an offset")

    def _design(self, formula: Formula, layout: Layout) -> Part:
        after = Layout(width=len(formula.terms) + layout.dummies, exact=False, terms=True)
        return Part(lambda _: FormulaDesign(formula), after, needs_frame=True, added="formula")

    def _forced(self, layout: Layout) -> list[str]:
        """The forced columns; or after a formula's design, the main effects that are made of them."""
        if not self.formula or not layout.terms:
            return list(self.force)
        terms = self.formula.terms
        return [term.name for term in terms if len(term.factors) == 1 and set(term.columns) <= set(self.force)]

    def _formula_selector(self, step: Step, layout: Layout, values: Values) -> FormulaSelector:
        assert self.formula
        method: Any = "univariable" if step.method in ("anova", "correlation") else step.method
        by_classes: Any = {0: "gaussian", 2: "binomial"}.get(self.target.classes, "multinomial")
        return FormulaSelector(
            self.formula, Selection(method, **values), self._family or by_classes, self._forced(layout)
        )

    @property
    def _classes(self) -> ClassBuilder:
        return ClassBuilder(self.target, self.seed)

    def _preparation(self, step: Step, layout: Layout) -> list[Part]:
        method = step.method
        if method == "woe":
            after = replace(layout, dummies=0, opaque=False, missing=False, exact=False)
            return [Part(partial(self._plan_step, step, layout), after, needs_frame=True)]
        if method == "target_encode":
            return [_on_categories(self._target_encoder, replace(layout, dummies=0, opaque=False, scaled=False))]
        if method == "pca":
            after = Layout(width=layout.width + layout.dummies, terms=layout.terms).selected(_first_values(step)["k"])
            added = _as_numbers(layout, fill=True)
            if not layout.exact:  # it may be asked for more components than it gets columns
                return [
                    Part(partial(self._plan_step, step, layout), after, True, note=added[0].note if added else None)
                ]
            return [*added, Part(partial(preparation.pca, most_components=layout.width + layout.dummies), after)]
        after = replace(layout, missing=False) if method == "impute" else replace(layout, scaled=True)
        return [_on_numbers(partial(preparation.numeric_step, method), layout, after)]

    def _target_encoder(self, values: Values) -> Any:
        return preparation.target_encoder(self.target.classes, self.seed, smooth=values["smoothing"])

    def _selector(self, step: Step, layout: Layout) -> Part:
        after = layout.selected(None if "k" in step.search else step.parameters.get("k"))
        after = replace(after, width=min(after.width + len(self.force), layout.width))
        if layout.terms and step.method in _BY_TERMS:
            return Part(partial(self._formula_selector, step, layout), after, needs_frame=True)
        is_usual = layout.plain and not self.force and not (self.has_weights or self.has_offset or self._family)
        if is_usual and (make := self._library_selector(step, layout)):
            return Part(make, after)
        note = None
        if step.method == "mutual_info" and layout.width > MOST_NEIGHBOUR_INFORMATION:
            note = "mutual information is estimated from binned columns"
        elif step.method == "rfe" and layout.width > 2 * MOST_ELIMINATION_ROUNDS:
            note = f"rfe removes its columns in at most {MOST_ELIMINATION_ROUNDS} rounds"
        return Part(partial(self._plan_step, step, layout), after, needs_frame=True, note=note)

    def _library_selector(self, step: Step, layout: Layout) -> Callable[[Values], Any] | None:
        """scikit-learn's selector, where it does just what the short name says."""
        classes, seed, method = self.target.classes, self.seed, step.method
        given = {name for name, value in _first_values(step).items() if value is not None}
        sizes = step.search.get("k", [step.parameters.get("k") or 0])
        if method == "variance" and "k" not in given:
            return lambda values: feature_selection.VarianceThreshold(values["threshold"])
        if method == "anova" or (method == "correlation" and classes <= 2):
            test = feature_selection.f_classif if classes else feature_selection.f_regression
            if given == {"k"}:
                return lambda values: feature_selection.SelectKBest(test, k=values["k"])
            if given == {"p_value"}:
                return lambda values: feature_selection.SelectFpr(test, alpha=values["p_value"])
        if method == "mutual_info" and given == {"k"} and layout.width <= MOST_NEIGHBOUR_INFORMATION:
            estimate = feature_selection.mutual_info_classif if classes else feature_selection.mutual_info_regression
            return lambda values: feature_selection.SelectKBest(partial(estimate, random_state=seed), k=values["k"])
        if method == "rfe" and layout.scaled and layout.width <= MOST_ELIMINATION_ROUNDS:
            ridge = partial(models.linear, 1.0, 0, classes, layout.width, seed)
            return lambda values: feature_selection.RFE(ridge(), n_features_to_select=values["k"])
        if max(sizes) > (layout.width if layout.exact else 0):  # SelectFromModel refuses more than it has
            return None
        if method in ("lasso_cv", "tree_importance") or (method == "lasso" and "alpha" in given):
            return partial(self._select_from_model, method, layout.width)
        return None

    def _select_from_model(self, method: str, width: int, values: Values) -> Any:
        classes, k = self.target.classes, values["k"]
        if method == "tree_importance":
            model, threshold = models.forest(values["trees"], classes, self.seed), -np.inf if k else None
        elif method == "lasso_cv":
            model, threshold = models.cross_validated_lasso(classes, self.seed), NONZERO
        else:
            model, threshold = models.linear(values["alpha"], 1, classes, width, self.seed), NONZERO
        return feature_selection.SelectFromModel(model, threshold=threshold, max_features=k)

    @property
    def _family(self) -> Any:
        model = self.model
        return model.method if model and not model.is_class and model.method in _FAMILIES else None

    def _plan_step(self, step: Step, layout: Layout, values: Values) -> PlanStep:
        made = PlanStep(step.method, **values, classes=bool(self.target.classes) and step.spec.sees_target)
        if step.selects:
            made.set_params(family=self._family, force=self._forced(layout) or ())
        return made.set_params(seed=self.seed) if step.method in _SEEDED else made  # type: ignore[no-any-return]

    def _drop_redundant(self, values: Values) -> Any:
        if self.drop_redundant is None:
            raise CannotMeasure("the step drop_redundant cannot be replayed")
        return self.drop_redundant(**{name: value for name, value in values.items() if value is not None})

    def _oversample(self, step: Step, layout: Layout) -> Part:
        samplers = import_library("imblearn.over_sampling")
        # A training part of a nested search may have under half of a class's rows.
        has_neighbours = self.target.rarest_class > 3 * SMOTE_NEIGHBOURS
        if layout.plain and has_neighbours:
            kinds = {"random": samplers.RandomOverSampler, "smote": samplers.SMOTE}
            return Part(lambda values: kinds[values["strategy"]](random_state=self.seed), layout)
        return Part(lambda values: Oversample(strategy=values["strategy"], seed=self.seed), layout, needs_frame=True)

    def _class_step(self, step: Step, path: str, layout: Layout) -> list[Part]:
        make = partial(self._classes.build, path)
        if path in _ENCODERS:
            if step.name == "OneHotEncoder":
                return [_on_categories(make, layout.encoded())]
            return [_on_categories(make, replace(layout, dummies=0, opaque=False, scaled=False))]
        if path.startswith(("sklearn.impute.", "sklearn.preprocessing.")) and step.name != "PolynomialFeatures":
            imputes = step.name.endswith("Imputer")
            takes_missing = imputes or get_tags(make(_first_values(step))).input_tags.allow_nan
            added = [] if takes_missing else _as_numbers(replace(layout, dummies=0, opaque=False), fill=True)
            added = [
                replace(_on_numbers(part.make, layout, layout), added=part.added, note=part.note) for part in added
            ]
            after = replace(layout, missing=layout.missing and takes_missing and not imputes, exact=False)
            return [*added, _on_numbers(make, layout, replace(after, scaled=step.method == "standardize"))]
        if path.startswith(_TAKE_FRAMES) or step.name in _COPY_ROWS:
            part = Part(
                make,
                _after_frame_step(step, path, layout),
                needs_frame=not layout.plain or path.startswith(_TAKE_FRAMES),
            )
            return [self._beside_forced(part) if step.selects else part]
        takes_missing = step.selects and get_tags(make(_first_values(step))).input_tags.allow_nan
        added = _as_numbers(layout, fill=not takes_missing)
        before = added[-1].after if added else layout
        part = Part(make, before.selected(None))
        return [*added, self._beside_forced(part) if step.selects else part]

    def _beside_forced(self, part: Part) -> Part:
        if not self.force:
            return part
        pattern = "|".join(self._pattern_of(name) for name in self._forced(part.after))
        note = "the forced columns are set aside while the others are selected"
        return Part(lambda values: preparation.beside_forced(part.make(values), pattern), part.after, True, note=note)

    def _pattern_of(self, name: str) -> str:
        """Matches a column and its dummies, but no other column whose name begins alike."""
        longer = (re.escape(other) for other in self.features if other.startswith(f"{name}_"))
        return f"^{''.join(f'(?!{other}(?:_|$))' for other in longer)}{re.escape(name)}(?:[_\\[]|$)"


def _first_values(step: Step) -> dict[str, Any]:
    return {**step.parameters, **{name: values[0] for name, values in step.search.items()}}


def takes_categories(model: Step) -> bool:
    """Whether a model that is named by its class handles categories itself, as it would in its user's hands."""
    values = _first_values(model)
    by_default = model.name.startswith(("LGBM", "HistGradientBoosting"))
    return model.is_class and (by_default or bool(values.get("enable_categorical") or values.get("cat_features")))


def _after_frame_step(step: Step, path: str, layout: Layout) -> Layout:
    if step.spec.kind == "resample":
        return layout
    on_some = bool({"variables", "cols", "imputer_dict"} & set(_first_values(step)))
    fills = path.startswith("feature_engine.imputation") and step.name.endswith("Imputer") and "Cat" not in step.name
    encodes = path.startswith("category_encoders") or (".encoding." in path and step.name != "RareLabelEncoder")
    makes_missing = ".encoding." in path or ".timeseries." in path  # for a new level, and for the first rows
    return Layout(
        width=layout.width + layout.dummies if encodes else layout.width,
        dummies=0 if encodes else layout.dummies,
        missing=makes_missing or (layout.missing and (on_some or not fills)),
        exact=False,
        opaque=True,
        terms=layout.terms,
    )


def _on_numbers(make: Callable[[Values], Any], before: Layout, after: Layout) -> Part:
    if not before.categories:
        return Part(make, after)
    return Part(lambda values: preparation.on_numbers(make(values)), after, needs_frame=True)


def _on_categories(make: Callable[[Values], Any], after: Layout) -> Part:
    return Part(lambda values: preparation.on_categories(make(values)), after, needs_frame=True)


def _as_numbers(layout: Layout, *, fill: bool, sparse: bool = False, drop_first: bool = False) -> list[Part]:
    """The part, if any is needed, that one-hot encodes the categories and with `fill` imputes missing numbers."""
    fill = fill and layout.missing
    notes = ["categories are one-hot encoded"] if layout.dummies else []
    notes += ["medians fill missing values"] if fill else []
    after, note = replace(layout, missing=layout.missing and not fill), "; ".join(notes) or None
    if layout.categories:
        encoder = partial(preparation.encoder, fill=fill, sparse=sparse, drop_first=drop_first)
        return [Part(lambda _: encoder(), after.encoded(), needs_frame=True, added="encode", note=note)]
    return [Part(lambda _: preparation.median_imputer(), after, added="impute", note=note)] if fill else []
