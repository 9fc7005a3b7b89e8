"""The part of the script that scores the pipeline on the same rows and folds as the corrected score."""

from dataclasses import replace
from typing import Any

from colsel_lint.cli.suggestion.pipeline_code import write_pipeline
from colsel_lint.cli.suggestion.script import Brackets, Code, Script, literal
from colsel_lint.experiments.evaluation.splitter import Splitter
from colsel_lint.experiments.pipeline.model_parts import takes_categories
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.studies.from_plan import PlanStudy
from colsel_lint.stats.arrays import Indices

_DATE_SPLIT = '''\
class DateSplit(TimeSeriesSplit):
    """Splits the distinct times, so that none is on both sides."""

    def split(self, X, y=None, groups=None):
        times, time_of_row = np.unique(groups, return_inverse=True)
        for train, test in super().split(times):
            yield np.flatnonzero(np.isin(time_of_row, train)), np.flatnonzero(np.isin(time_of_row, test))'''
_LAST_SPLIT = '''\
class LastSplit(BaseCrossValidator):
    """Holds out the last share of the distinct times."""

    def __init__(self, share, gap=0):
        self.share, self.gap = share, gap

    def get_n_splits(self, X=None, y=None, groups=None):
        return 1

    def split(self, X, y=None, groups=None):
        times, time_of_row = np.unique(np.arange(len(X)) if groups is None else groups, return_inverse=True)
        start = len(times) - int(np.ceil(self.share * len(times)))
        yield np.flatnonzero(time_of_row < start - self.gap), np.flatnonzero(time_of_row >= start)'''
_SPLITS = "sklearn.model_selection"
X, Y, GROUPS = Code("X"), Code("y"), Code("groups")


class ScoringWriter:
    """Raises CannotMeasure where no such code can be written."""

    def __init__(self, script: Script, study: PlanStudy) -> None:
        self._script, self._study, self._roles = script, study, study.roles
        self._table, self._target, self._data = study.plan.inputs.table, study.plan.target, study.data
        self._splitter = study.scheme.splitter_for(study.data, study.faults)
        if self._roles.formula or self._roles.offset or self._roles.event:
            raise CannotMeasure("scikit-learn has no place for a formula, an offset or censored times")

    def write(self, has_drops: bool) -> None:
        """Defines `X`, `y`, `pipeline`, `model`, `scores` and `score`."""
        script, study = self._script, self._study
        self._write_rows()
        advice = "  # as planned; use KEEP to follow the advice" if has_drops else ""
        script.add(f"X = table[features]{advice}", f"y = {self._target_code()}")
        if takes_categories(study.plan.model):
            script.add('X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))')
        if groups := self._groups_code():
            script.add(f"groups = {groups}")
        features = [name for name in self._data.names if name not in study.leaking]
        searches = write_pipeline(script, study.plan.pipeline_on(features), study.procedure)
        script.add("")
        self._write_score(searches, bool(groups))

    def _write_rows(self) -> None:
        script, roles, columns = self._script, self._roles, self._table.columns
        has_test_table = self._data.is_test.any()
        needed = [name for name in (roles.target, roles.weights, roles.group, roles.time) if name]
        if has_test_table:
            needed = [name for name in needed if name in self._study.plan.inputs.test_table.columns]  # type: ignore[union-attr]
        if has_test_table or any(columns[name].missing for name in needed):
            script.assign("table", script.call("table.dropna", subset=needed))
        if self._splitter.kind == "time" and roles.time and columns[roles.time].kind != "text":
            script.add(f'table = table.sort_values({literal(roles.time)}, kind="stable")')
        for name in self._data.names:
            if columns[name].kind == "date" and name not in self._study.leaking:
                script.needs("pandas", "pd")
                script.add(
                    f"table[{literal(name)}] = (table[{literal(name)}] - pd.Timestamp(0)) / pd.Timedelta(days=1)"
                )
        if has_test_table and self._study.scheme.score != "test":
            script.add('table = table.loc["train"]')
        elif has_test_table and "copies" in self._study.faults:
            keys = f"[*features, {literal(self._target.name)}]"
            script.add(
                f'is_copy = table[{keys}].apply(tuple, axis=1).isin(table.loc["train", {keys}].apply(tuple, axis=1))'
            )
            script.add('table = table[~is_copy | (table.index.get_level_values(0) == "train")]')

    def _target_code(self) -> str:
        target, column = self._target, self._table.columns[self._target.name]
        values = f"table[{literal(target.name)}]"
        if not target.classes:
            return f'{values}.astype("category").cat.codes' if column.kind == "categorical" else values
        if target.values == (0, 1) and column.kind != "categorical":
            return values
        codes = f'{values}.astype("category").cat.remove_unused_categories().cat.codes'
        if target.classes > 2:
            return codes if self._study.plan.model.is_class else values
        # Scorers such as f1 take 1 for the class of interest.
        if column.kind != "categorical":
            return f"({values} == {values}.{'max' if target.values[1] > target.values[0] else 'min'}()).astype(int)"
        if self._study.plan.inputs.labels.may_show(target.name) and not column.level_numbers:
            return f"({values} == {literal(target.spellings[1])}).astype(int)"
        return codes if target.values[1] > target.values[0] else f"1 - {codes}"

    def _groups_code(self) -> str | None:
        splitter, roles = self._splitter, self._roles
        if splitter.kind == "time":
            if not splitter.splits_distinct_times(self._data, self._data.own_rows) and not self._sets_dates_aside():
                return None
            return f"table[{literal(roles.time)}]"
        if splitter.kind == "group":
            return f"table[{literal(roles.group)}]"
        if splitter.whole_copies:
            keys = f"[*features, {literal(self._target.name)}]"
            return f"table.groupby({keys}, sort=False, dropna=False, observed=True).ngroup()  # copies of a row"
        return None

    def _sets_dates_aside(self) -> bool:
        share = self._study.scheme.test_share
        return bool(share) and replace(self._splitter, share=share).splits_distinct_times(
            self._data, self._data.own_rows
        )

    def _write_score(self, searches: bool, has_groups: bool) -> None:
        script, scheme, metric = self._script, self._study.scheme, self._study.scorer.metric
        groups: dict[str, Any] = {"groups": GROUPS} if has_groups else {}
        weights = f"table[{literal(self._roles.weights)}]"
        outer = replace(self._splitter, share=scheme.test_share)
        if scheme.score != "test" and scheme.test_share:
            splitter = self._source_of(outer.first(), self._data.own_rows)
            script.add(f"rows, test_rows = next({splitter}.split(X, y{', groups' if has_groups else ''}))")
            names = ["X", "y", *groups, *(["table"] if self._roles.weights else [])]
            script.add(f"{', '.join(names)} = {', '.join(f'{name}.iloc[rows]' for name in names)}")
        if scheme.score != "test":
            script.assign("folds", self._source_of(self._splitter, self._study.non_test_rows))
        elif scheme.test_share:
            script.assign("folds", self._source_of(outer, self._data.own_rows))
        else:
            script.needs("numpy", "np")
            script.add('is_test = table.index.get_level_values(0) == "test"')
            script.add("folds = [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]")

        params = dict(groups) if searches else {}
        if searches:
            inner = self._source_of(self._splitter.first(), self._study.non_test_rows)
            search = script.name(_SPLITS, "GridSearchCV")
            script.assign("model", script.call(search, Code("pipeline"), Code("grid"), cv=inner, scoring=metric))
        else:
            script.add("model = pipeline")
        if self._roles.weights:
            params["model__sample_weight"] = Code(weights)
        options = groups | {"cv": Code("folds"), "scoring": metric} | ({"params": params} if params else {})
        script.assign("scores", script.call(script.name(_SPLITS, "cross_val_score"), Code("model"), X, Y, **options))
        script.needs("numpy", "np")
        script.add("score = np.nanmean(scores)", f'print(f"{metric} on held-out rows: {{score:.3f}}")')

    def _source_of(self, splitter: Splitter, rows: Indices) -> Any:
        script = self._script
        if splitter.kind == "time":
            return self._time_splitter(splitter, rows)
        first, *others = splitter.splitters(self._data, splitter.units(self._data, rows))
        if not others:
            return script.source(first)
        seeded = script.call(
            script.name(_SPLITS, type(first).__name__), first.n_splits, shuffle=True, random_state=Code("seed")
        )
        seeds = (
            f"range({splitter.seed}, {splitter.seed + splitter.repeats})"
            if splitter.seed
            else f"range({splitter.repeats})"
        )
        return Code(f"[split for seed in {seeds} for split in {seeded}.split(X, y, groups)]")

    def _time_splitter(self, splitter: Splitter, rows: Indices) -> Brackets:
        script, folds = self._script, len(splitter.once(self._data, rows))
        gap = {"gap": splitter.gap} if splitter.gap else {}
        if folds == 1:
            self._define(_LAST_SPLIT, "BaseCrossValidator")
            return script.call("LastSplit", splitter.share or 0.5, **gap)
        if splitter.splits_distinct_times(self._data, rows):
            self._define(_DATE_SPLIT, "TimeSeriesSplit")
            return script.call("DateSplit", folds, **gap)
        return script.call(script.name(_SPLITS, "TimeSeriesSplit"), folds, **gap)

    def _define(self, source: str, base: str) -> None:
        self._script.needs("numpy", "np")
        self._script.name(_SPLITS, base)
        self._script.define(source)
