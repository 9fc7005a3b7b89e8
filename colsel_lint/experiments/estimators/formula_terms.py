"""A formula in a pipeline: its design matrix, and selection among its terms."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from colsel_lint.experiments.stepwise import Selection
from colsel_lint.experiments.stepwise_models import Submodels, Terms
from colsel_lint.models.design import learn_coding
from colsel_lint.plan.formula import Formula
from colsel_lint.stats.arrays import Mask
from colsel_lint.stats.regression import Family, Outcome


def term_of(column: object) -> str:
    """`FormulaDesign` calls the columns of a term `bs(age, df=3)[0]`, `bs(age, df=3)[1]` and so on."""
    return str(column).rpartition("[")[0]


class FormulaDesign(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The design matrix without its intercept. Knots and levels are learnt from the training rows.

    Terms of columns that the frame lacks are left out.
    """

    def __init__(self, formula: Formula) -> None:
        self.formula = formula

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        terms = [term for term in self.formula.terms if set(term.columns) <= set(X.columns)]
        self.coding_ = learn_coding(self.formula.with_terms(terms), X)
        self.source_columns_ = {
            f"{term.name}[{index}]": term.columns
            for term in terms
            for index in range(len(self.coding_.terms[term.name]))
        }
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        matrix = self.coding_.matrix(X)[:, int(self.coding_.intercept) :]
        return pd.DataFrame(matrix, columns=list(self.source_columns_), index=X.index)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return np.array(list(self.source_columns_), dtype=object)


class FormulaSelector(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps or drops the columns of each term together, and an interaction only with its main effects."""

    def __init__(self, formula: Formula, selection: Selection, family: Family, force: Sequence[str] = ()) -> None:
        self.formula = formula
        self.selection = selection
        self.family = family
        self.force = force  # names of terms

    def fit(self, X: pd.DataFrame, y: Any, sample_weight: Any = None, offset: Any = None, event: Any = None) -> Self:
        term_of_column, names = pd.factorize(pd.Index([term_of(column) for column in X.columns]))
        by_name = {term.name: term for term in self.formula.terms}
        present = [by_name[name] for name in names]
        parents = {
            index: frozenset(place for place, other in enumerate(present) if term.contains(other))
            for index, term in enumerate(present)
            if len(term.factors) > 1
        }
        forced = frozenset(np.flatnonzero(names.isin(list(self.force))).tolist())
        terms = Terms(X.to_numpy(dtype=float), term_of_column, len(names), forced, parents, self.formula.intercept)
        outcome = Outcome(np.asarray(y, dtype=float), self.family, sample_weight, offset, event)
        self.support_: Mask = np.isin(term_of_column, list(self.selection.select(Submodels.of(terms, outcome))))
        self.names_ = X.columns[self.support_]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X[self.names_]

    def get_support(self) -> Mask:
        return self.support_

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self.names_.to_numpy(dtype=object)
