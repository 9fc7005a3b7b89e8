"""A formula in a pipeline: its design matrix, and selection among its terms."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from colsel_lint.experiments.estimators.likelihood_models import outcome_of
from colsel_lint.experiments.stepwise import Criterion, Method, Selection
from colsel_lint.experiments.stepwise_models import Submodels, Terms
from colsel_lint.models.design import learn_coding, response
from colsel_lint.models.factors import FactorEvaluator
from colsel_lint.models.variables import variables_of
from colsel_lint.plan.formula import parents_of, parse_formula
from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.stats.regression import Family


def term_of(column: object) -> str:
    """The term behind a column of `FormulaDesign`: `bs(age, df=3)` for `bs(age, df=3)[0]`."""
    return str(column).rpartition("[")[0]


class FormulaDesign(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The design matrix of a formula, without its intercept. Knots and levels are learnt from the training rows.

    `dot` lists the columns that a `.` in the formula stands for. Terms of columns that the frame lacks are left out.
    """

    def __init__(self, formula: str, dot: Sequence[str] = ()) -> None:
        self.formula = formula
        self.dot = dot

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        formula, available = parse_formula(self.formula, self.dot), set(X.columns)
        terms = [term for term in formula.terms if available.issuperset(term.columns)]
        self.coding_ = learn_coding(formula.with_terms(terms), X)
        self.source_columns_ = {}
        for term in terms:
            for index in range(len(self.coding_.terms[term.name])):
                self.source_columns_[f"{term.name}[{index}]"] = term.columns
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        matrix = self.coding_.matrix(X)
        if self.coding_.intercept:
            matrix = matrix[:, 1:]
        return pd.DataFrame(matrix, columns=list(self.source_columns_), index=X.index)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return np.array(list(self.source_columns_), dtype=object)

    def is_complete(self, table: pd.DataFrame) -> Mask:
        """For each row, whether every term has a finite value. It needs no fit."""
        design = FormulaDesign(self.formula, self.dot).fit_transform(table)
        return np.asarray(np.isfinite(design.to_numpy()).all(axis=1))

    def response(self, table: pd.DataFrame) -> Floats:
        """The values before the `~`, or NaN where there is none. It needs no fit."""
        return response(parse_formula(self.formula, self.dot), table)

    def offset(self, table: pd.DataFrame) -> pd.Series:
        """What the formula's `offset()` holds. It needs no fit."""
        factor = parse_formula(self.formula, self.dot).offset
        assert factor is not None
        return pd.Series(FactorEvaluator().values(factor, variables_of(table, factor.columns)), index=table.index)


class FormulaSelector(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Selects among the terms in the output of `FormulaDesign`, and keeps an interaction only with its main effects.

    `method` is "univariable", "forward", "backward", "stepwise" or "exhaustive", and `force` names terms.
    """

    def __init__(
        self,
        formula: str,
        method: Method,
        *,
        dot: Sequence[str] = (),
        family: Family = "gaussian",
        criterion: Criterion = "aic",
        p_value: float | None = None,
        k: int | None = None,
        threshold: float | None = None,
        force: Sequence[str] = (),
    ) -> None:
        self.formula = formula
        self.method = method
        self.dot = dot
        self.family = family
        self.criterion = criterion
        self.p_value = p_value
        self.k = k
        self.threshold = threshold
        self.force = force

    def fit(
        self,
        X: pd.DataFrame,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        event: Any = None,
        strata: Any = None,
    ) -> Self:
        terms = self._terms(X)
        outcome = outcome_of(y, self.family, sample_weight, offset, event, strata)
        selection = Selection(self.method, self.criterion, self.p_value, self.k, self.threshold)
        kept = selection.select(Submodels.of(terms, outcome))
        self.support_: Mask = np.isin(terms.term_of_column, list(kept))
        self.names_ = X.columns[self.support_]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X[self.names_]

    def get_support(self) -> Mask:
        return self.support_

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self.names_.to_numpy(dtype=object)

    def _terms(self, X: pd.DataFrame) -> Terms:
        formula = parse_formula(self.formula, self.dot)
        term_named = {term.name: term for term in formula.terms}
        term_of_column, names = pd.factorize(X.columns.map(term_of))
        return Terms(
            x=X.to_numpy(dtype=float),
            term_of_column=term_of_column,
            count=len(names),
            forced=frozenset(position for position, name in enumerate(names) if name in self.force),
            parents=parents_of([term_named[name] for name in names]),
            intercept=formula.intercept,
        )
