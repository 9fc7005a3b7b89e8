"""The part of the script that takes the same rows as the corrected score, and makes `X`, `y` and `groups` of them."""

from dataclasses import replace

import numpy as np

from colsel_lint.cli.suggestion.script import Script, Verbatim, literal
from colsel_lint.experiments.estimators.formula_terms import FormulaDesign
from colsel_lint.experiments.pipeline.model_slots import takes_categories
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.time_labels import labels_in_time_order
from colsel_lint.experiments.studies.from_plan import PlanStudy


class RowsWriter:
    def __init__(self, script: Script, study: PlanStudy) -> None:
        self._script = script
        self._study = study
        self._plan = study.plan
        self._roles = study.roles
        self._columns = study.plan.inputs.table.columns
        self._splitter = study.scheme.splitter_for(study.data, study.faults)
        # Rows are copies of each other if they agree in these columns.
        self._row_key = f"[*features, {literal(self._plan.target.name)}]"

    def write(self, features: list[str], has_advice: bool) -> list[str]:
        """`features` is the value of that variable in the script.

        Returns the names of the other variables with an entry for each row: `groups`, and those of `FIT_PARAMETERS`.
        """
        self._write_usable_rows()
        self._write_complete_cases()
        self._write_test_rows()
        self._write_features(features, has_advice)
        self._script.add(f"y = {self._target_code()}")
        roles = self._roles
        per_row = {
            "groups": self._groups_code(),
            "sample_weight": roles.weights and _column(roles.weights),
            "offset": roles.offset and self._offset_code(roles.offset),
            "event": roles.event and self._event_code(roles.event),
            "strata": f"table.groupby({literal(list(roles.strata))}, observed=True).ngroup()" if roles.strata else None,
        }
        for name, code in per_row.items():
            if code:
                self._script.add(f"{name} = {code}")
        return [name for name, code in per_row.items() if code]

    def _write_usable_rows(self) -> None:
        script, roles, test_table = self._script, self._roles, self._plan.inputs.test_table
        with_roles = (roles.target, roles.weights, roles.offset, roles.event, *roles.strata, roles.group, roles.time)
        required = [name for name in with_roles if name]
        if test_table:
            required = [name for name in required if name in test_table.columns]
        if test_table or any(self._columns[name].missing for name in required):
            script.assign("table", script.call("table.dropna", subset=required))
        if self._splitter.kind == "time" and roles.time and self._columns[roles.time].kind != "text":
            self._write_sorting(roles.time)
        for name in self._study.corrected_features:
            if self._columns[name].kind == "date":
                script.needs("pandas", "pd")
                script.add(f"{_column(name)} = ({_column(name)} - pd.Timestamp(0)) / pd.Timedelta(days=1)")

    def _write_sorting(self, time: str) -> None:
        """Puts the rows in time order."""
        script = self._script
        if self._columns[time].kind != "categorical":
            script.add(f'table = table.sort_values({literal(time)}, kind="stable")')
            return
        if not self._plan.inputs.labels.may_show(time):
            raise CannotMeasure(f"the labels of {time} would have to be listed in time order, and may not be shown")
        column = self._columns[time]
        labels = column.level_numbers or column.levels
        in_order, _ = labels_in_time_order(self._plan.inputs.table, time)
        script.assign("times", [labels[code] for code in in_order])
        script.needs("pandas", "pd")
        as_written = f"{_column(time)}.astype({'float' if column.level_numbers else 'str'})"
        script.add(f"{_column(time)} = pd.Categorical({as_written}, times, ordered=True)")
        script.add(f'table = table.sort_values({literal(time)}, kind="stable")')

    def _write_complete_cases(self) -> None:
        """Leaves out the rows for which a formula has no value, if there can be any."""
        script, plan, formula = self._script, self._plan, self._plan.formula
        if formula is None:
            return
        script.assign("formula", formula.text)
        script.alias(formula.text, "formula")
        has_missing = any(self._columns[name].missing for name in formula.columns)
        if not has_missing and len(self._study.data.own_rows) == plan.inputs.table.rows:
            return
        if plan.transforms_target:
            script.needs("numpy", "np")
            script.add(f"table = table[np.isfinite({self._design_code()}.response(table))]")
        if formula.offset:
            script.needs("numpy", "np")
            script.add(f"table = table[np.isfinite({self._design_code()}.offset(table))]")
        if not plan.has_step("woe"):
            rows = "table.fillna(table.median(numeric_only=True))" if plan.has_step("impute") else "table"
            script.add(f"table = table[{self._design_code()}.is_complete({rows})]")

    def _write_test_rows(self) -> None:
        study = self._study
        if not study.data.is_test.any():
            return
        if study.scheme.score != "test":
            self._script.add('table = table.loc["train"]')
        elif "copies" in study.faults:
            self._script.add(
                f"rows = table[{self._row_key}].apply(tuple, axis=1)",
                'table = table[~rows.isin(rows["train"]) | (table.index.get_level_values(0) == "train")]',
            )

    def _write_features(self, features: list[str], has_advice: bool) -> None:
        script, study, listed = self._script, self._study, set(features)
        # A formula may use the group or the time, and a step may name a leaking column.
        others = [name for name in study.corrected_features if name not in listed]
        columns = str(script.source([Verbatim("*features"), *others])) if others else "features"
        advice = "  # as planned; use KEEP to follow the advice" if has_advice else ""
        script.add(f"X = table[{columns}]{advice}")
        for name in others:
            if name in study.leaking:
                constant = f"{{{literal(name)}: X[{literal(name)}].iloc[0]}}"
                script.add(f"X = X.assign(**{constant})  # it leaks, but a step names it")
        if takes_categories(self._plan.model) and any(self._columns[name].kind == "categorical" for name in features):
            script.add('X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))')

    def _design_code(self) -> str:
        assert self._plan.formula
        return str(self._script.source(FormulaDesign(self._plan.formula.text, self._plan.dot)))

    def _target_code(self) -> str:
        target = self._plan.target
        if self._plan.transforms_target:
            self._script.needs("pandas", "pd")
            return f"pd.Series({self._design_code()}.response(table), index=table.index)"
        if target.classes == 2:  # scorers such as f1 take 1 for the class of interest
            return self._indicator_code(target.name, target.values[1])
        is_text = self._columns[target.name].kind == "categorical"
        # Some libraries take only classes that are numbered from 0, and so does the replay's `class_weight`.
        needs_codes = (self._plan.model.is_class or self._plan.formula) if target.classes else is_text
        return f"{_codes(target.name)}.astype(int)" if needs_codes else _column(target.name)

    def _offset_code(self, name: str) -> str:
        formula = self._plan.formula
        return f"{self._design_code()}.offset(table)" if formula and formula.offset else _column(name)

    def _event_code(self, name: str) -> str:
        data = self._study.data
        assert data.event is not None
        first_event = data.numbers[[np.argmax(data.event)]]
        return self._indicator_code(name, float(self._plan.inputs.table.take(first_event, [name])[name][0]))

    def _indicator_code(self, name: str, value: float) -> str:
        """1 where a column has this value, as the table stores it, and 0 elsewhere."""
        column, values = self._columns[name], self._plan.inputs.table.column(name)
        distinct = np.unique(values[~np.isnan(values)]).tolist()
        if column.kind != "categorical" and distinct == [0, 1] and value == 1:
            return f"{_column(name)}.astype(int)" if column.missing else _column(name)
        if not self._plan.inputs.labels.may_show(name) or column.level_numbers:
            return f"({_codes(name)} == {distinct.index(value)}).astype(int)"
        if column.kind == "categorical":
            return f"({_column(name)} == {literal(column.levels[int(value)])}).astype(int)"
        return f"({_column(name)} == {literal(int(value) if value.is_integer() else value)}).astype(int)"

    def _groups_code(self) -> str | None:
        splitter, roles = self._splitter, self._roles
        if splitter.kind == "time":
            if not roles.time or not self._splits_distinct_times():
                return None
            has_labels = self._columns[roles.time].kind == "categorical"
            return f"{_column(roles.time)}.cat.codes" if has_labels else _column(roles.time)
        if splitter.kind == "group" and roles.group:
            return _column(roles.group)
        if splitter.whole_copies:
            return (
                f"table.groupby({self._row_key}, sort=False, dropna=False, observed=True).ngroup()  # copies of a row"
            )
        return None

    def _splits_distinct_times(self) -> bool:
        """Whether the folds do, or the split that sets the test rows aside."""
        data, test_share = self._study.data, self._study.scheme.test_share
        splitters = [self._splitter, replace(self._splitter, share=test_share)] if test_share else [self._splitter]
        return any(splitter.splits_distinct_times(data, data.own_rows) for splitter in splitters)


def _column(name: str) -> str:
    return f"table[{literal(name)}]"


def _codes(name: str) -> str:
    """The column's distinct values, numbered from 0 in sorted order."""
    return f'{_column(name)}.astype("category").cat.remove_unused_categories().cat.codes'
