"""The keep-and-drop advice as a scikit-learn transformer, so that it is refitted inside each fold."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import _safe_indexing, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from colsel_lint.drop_redundant.composites import Composite, as_pandas, fit_composite, is_frame, is_text, with_columns
from colsel_lint.engine.audit import Audit
from colsel_lint.engine.catalogue import catalogue
from colsel_lint.engine.rule_runner import RuleContext, run_rules
from colsel_lint.engine.sources import FRAME
from colsel_lint.errors import unknown
from colsel_lint.plan.policy import Policy, RuleSetting
from colsel_lint.plan.roles import Roles
from colsel_lint.relations.keep import settle
from colsel_lint.relations.measurements import Measurements
from colsel_lint.result import Drop, Location, Purpose
from colsel_lint.stats.association import varies
from colsel_lint.stats.association_pair import Variable, measure, on_shared_rows, strength
from colsel_lint.table.names import tidy
from colsel_lint.table.open import open_table
from colsel_lint.table.parsing.convert import ColumnReading
from colsel_lint.table.table import Table
from colsel_lint.words import listing

Representative = Literal["cheapest", "preferred", "strongest", "mean", "pca"]

# These find columns that stand in for one another, so that a blend of them means something.
GROUPING_RULES = ("duplicate-column", "near-duplicate", "correlated-group")
ADVISING_RULES = (
    *GROUPING_RULES,
    "constant-column",
    "identifier-column",
    "exact-collinearity",
    "nonlinear-redundancy",
    "nested-category",
    "high-vif",
)
MOST_CLASSES = 10  # a target with no more values than this is taken for classes
LEAKING = 0.999  # "strongest" warns from this association with y, which no real predictor reaches
TEXT_COST = 1e-12  # only breaks ties: of two copies, the one that is stored as numbers stays


class DropRedundant(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Drops the columns that `check` advises dropping. A pandas or Polars frame stays a frame, with its types.

    Args:
        representative: What stands for a group of redundant columns. "cheapest": the column that `check` would keep.
            "preferred": the earliest in `prefer`. "strongest": the one most associated with y, the only choice that
            looks at y; it warns if a kept column all but determines y.
            "mean" and "pca": the mean, or first principal component, of the standardized columns.
        keep: Columns never to drop or blend. An array's columns are called x0, x1, …
        costs: Of two redundant columns, the cheaper is kept.
        prefer: Columns in order of preference, for "preferred".
        purpose: "predict", or "interpret" to keep one column of each correlated group as well.
        threshold: The correlation from which two columns count as one. None: that of `near-duplicate`.
        categorical: Columns whose numbers are codes.
        skip: Rules whose advice is not wanted.

    Attributes:
        drops_: Each dropped column, with its reason and the kept columns that carry its information.
        composites_: Each blend, with its columns and weights.
    """

    def __init__(
        self,
        representative: Representative = "cheapest",
        *,
        keep: Collection[str] = (),
        costs: Mapping[str, float] | None = None,
        prefer: Sequence[str] = (),
        purpose: Purpose = "predict",
        threshold: float | None = None,
        categorical: Collection[str] = (),
        skip: Collection[str] = (),
    ) -> None:
        self.representative = representative
        self.keep = keep
        self.costs = costs
        self.prefer = prefer
        self.purpose = purpose
        self.threshold = threshold
        self.categorical = categorical
        self.skip = skip

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_parameters(y)
        X = self._validated(X, reset=True)
        names = list(self._names_in())
        categorical = [tidy(name) for name in _known("column", self.categorical, names)]
        frame = as_pandas(X).set_axis(names, axis=1)
        table = open_table(frame, shown=FRAME, categorical=categorical)
        # The table tidies names, so its columns are matched to the user's by position.
        inner, outer = dict(zip(names, table.columns, strict=True)), dict(zip(table.columns, names, strict=True))
        strengths = dict(zip(names, _strengths(table, y), strict=True)) if self.representative == "strongest" else {}
        as_text = [name for name in names if table.columns[inner[name]].kind == "numeric" and is_text(frame[name])]
        drops = self._advice(table, self._roles(inner, strengths, as_text))
        self.drops_ = tuple(
            replace(drop, column=outer[drop.column], kept=tuple(outer[name] for name in drop.kept)) for drop in drops
        )
        dropped = {drop.column for drop in self.drops_}
        self.support_ = np.array([name not in dropped for name in names])
        _warn_of_leaks([name for name in strengths if strengths[name] >= LEAKING and name not in dropped])
        numeric = {outer[name]: reading for name, reading in table.readings.items() if reading.kind == "numeric"}
        self.composites_ = self._composites(X, names, numeric) if self.representative in ("mean", "pca") else ()
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        kept = _safe_indexing(X, self.get_support(indices=True), axis=1)
        if isinstance(kept, np.ndarray) and not self.composites_:
            return kept
        places = np.cumsum(self.support_) - 1
        blends = {int(places[blend.positions[0]]): blend.apply(X) for blend in self.composites_}
        return with_columns(kept, blends, list(self.get_feature_names_out()))

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """The mask, or the positions, of the columns that are kept or whose place a blend takes."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        names = self._names_in() if input_features is None else np.array(list(input_features), dtype=object)
        if hasattr(self, "feature_names_in_") and not np.array_equal(names, self.feature_names_in_):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to the {self.n_features_in_} columns fitted")
        out: NDArray[np.object_] = names.copy()
        for blend in self.composites_:
            out[blend.positions[0]] = f"{blend.method}({', '.join(names[list(blend.positions)])})"
        return out[np.flatnonzero(self.support_)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = self.representative == "strongest"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_parameters(self, y: Any) -> None:
        _known("representative", [self.representative], get_args(Representative))
        _known("purpose", [self.purpose], get_args(Purpose))
        if self.threshold is not None and not 0 < self.threshold <= 1:
            raise ValueError(f"threshold must be above 0 and at most 1, not {self.threshold}")
        if (self.representative == "preferred") != bool(len(self.prefer)):
            raise ValueError('representative="preferred" and prefer=[…] go together')
        if self.costs and self.representative in ("preferred", "strongest"):
            raise ValueError(f"costs have no say when the representative is {self.representative!r}")
        if self.representative == "strongest" and y is None:
            raise ValueError('representative="strongest" requires y to be passed, but the target y is None')

    def _validated(self, X: Any, *, reset: bool) -> Any:
        if is_frame(X):  # left as it is, since one array would lose the columns' types
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)

    def _names_in(self) -> NDArray[np.object_]:
        numbered = [f"x{position}" for position in range(self.n_features_in_)]
        return np.array(getattr(self, "feature_names_in_", numbered), dtype=object)

    def _roles(self, inner: Mapping[str, str], strengths: Mapping[str, float], as_text: Sequence[str]) -> Roles:
        """A preference is handed to the rules as costs, so that one piece of code chooses what to keep."""
        given = self.costs or {}
        costs = {inner[name]: given[name] for name in _known("column", given, inner)}
        if self.representative == "preferred":
            prefer = _known("column", self.prefer, inner)
            costs = {inner[name]: prefer.index(name) if name in prefer else len(prefer) for name in inner}
        elif strengths:
            # Rounded, so that copies tie.
            costs = {inner[name]: round(1 - value, 9) for name, value in strengths.items()}
        for name in as_text:
            costs[inner[name]] = costs.get(inner[name], 0) + TEXT_COST
        return Roles(
            keep=tuple(inner[name] for name in _known("column", self.keep, inner)),
            categorical=tuple(inner[name] for name in _known("column", self.categorical, inner)),
            costs=costs,
        )

    def _advice(self, table: Table, roles: Roles) -> tuple[Drop, ...]:
        wanted = set(ADVISING_RULES) - set(_known("rule", self.skip, catalogue()))
        values = {} if self.threshold is None else {"threshold": self.threshold}
        policy = Policy({"near-duplicate": RuleSetting(location=Location(FRAME), values=values)})
        audit = Audit(path=FRAME, purpose=self.purpose, roles=roles, measurements=Measurements(table, roles))
        rules = [entry.rule for name, entry in catalogue().items() if name in wanted]
        for outcome in run_rules(audit, RuleContext(policies=[policy]), rules).outcomes:
            if outcome.outcome == "crashed":
                raise RuntimeError(f"the rule {outcome.rule} crashed: {outcome.reason}")
        return settle(audit.drops)

    def _composites(self, X: Any, names: Sequence[str], numeric: Mapping[str, ColumnReading]) -> tuple[Composite, ...]:
        groups: dict[str, list[str]] = defaultdict(list)
        for drop in self.drops_:
            if drop.rule in GROUPING_RULES and len(drop.kept) == 1 and drop.column in numeric:
                groups[drop.kept[0]].append(drop.column)
        keep = _known("column", self.keep, names)
        composites = []
        for kept, dropped in sorted(groups.items()):
            if kept in numeric and kept not in keep:
                composites.append(fit_composite(self.representative, X, (kept, *sorted(dropped)), names, numeric))
        return tuple(composites)


def _warn_of_leaks(names: Sequence[str]) -> None:
    if names:
        warnings.warn(
            f"DropRedundant keeps {listing(names)}, which all but determines y. If it is computed from y, or is not "
            "known when the model is used, remove it first.",
            UserWarning,
            stacklevel=3,
        )


def _known(what: str, given: Iterable[str], valid: Collection[str]) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given)
    for name in names:
        if name not in valid:
            raise ValueError(unknown(what, str(name), valid))
    return names


def _strengths(table: Table, y: Any) -> Iterator[float]:
    """The strength of each column's association with y, as `measures` gives it, and 0 where there is none."""
    cells = column_or_1d(y)
    check_consistent_length(table.row_numbers(), cells)
    read = open_table(pd.DataFrame({"y": cells}), shown="y")
    classes = read.columns["y"].kind == "categorical" or len(pd.unique(cells)) <= MOST_CLASSES
    target = Variable.of(read.column("y"), categorical=classes)
    for name, column in table.columns.items():
        a, b = on_shared_rows(Variable.of(table.column(name), categorical=column.kind == "categorical"), target)
        found = varies(a.values) and varies(b.values) and strength(a, b, measure(a, b))
        yield found[0] if found else 0.0
