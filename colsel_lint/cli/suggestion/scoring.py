"""The part of the script that scores the pipeline honestly, on the same rows and folds as the experiments."""

from collections.abc import Sequence

from colsel_lint.cli.suggestion.columns import plain_numbers
from colsel_lint.cli.suggestion.pipeline import PipelineWriter
from colsel_lint.cli.suggestion.script import Code, Script, literal
from colsel_lint.engine.audit import Audit
from colsel_lint.experiments.data import class_values
from colsel_lint.experiments.folds import honest_splitting
from colsel_lint.plan.procedure import Procedure, Validation

_SPLITS = "sklearn.model_selection"


class ScoringWriter:
    """Raises CannotMeasure where the target does not suit the plan."""

    def __init__(self, script: Script, audit: Audit, procedure: Procedure, target: str, seed: int) -> None:
        self._script, self._procedure, self._seed = script, procedure, seed
        self._data, self._roles = audit.data, audit.roles
        self._target = self._data.table.columns[target]
        labels = class_values(self._target, self._data.table.column(target), procedure)
        self._classes = 0 if labels is None else len(labels)
        default = Validation(location=procedure.location, method="stratified")
        self._validation = procedure.validation or default
        kind = honest_splitting(self._validation.method, bool(self._roles.group), bool(self._roles.time))
        self._kind = "kfold" if kind == "stratified" and not self._classes else kind
        self._metric = self._validation.metric or ("accuracy" if self._classes else "r2")

    def write(self, features: Sequence[str]) -> None:
        """Defines `model` and `score`."""
        script, validation, target = self._script, self._validation, literal(self._target.name)
        self._rows("table", self._roles.group, self._roles.time)
        if validation.test_data:
            self._rows("test")
        held_out = "test" if self._procedure.reporting.score == "test" and validation.has_test_rows else None
        if validation.test_size or validation.method == "holdout":
            self._define_hold_out()
        if validation.test_size:
            script.add(f"table, test = (table.iloc[rows] for rows in hold_out(table, {validation.test_size!r}))")
        if validation.method == "holdout":
            script.add(f"table, held = (table.iloc[rows] for rows in hold_out(table, 1 / {validation.folds}))")
            held_out = "held"
        script.add(
            "features = table.columns[table.columns.isin(KEEP + DROP)]  # as planned; use KEEP to follow the advice",
            f"X, y = table[features], table[{target}]",
        )
        if self._kind == "group":
            script.add(f"groups = table[{literal(self._roles.group)}]")
        plain = plain_numbers(self._data.table, features)
        pipeline = PipelineWriter(script, self._classes, plain, len(features), self._seed)
        pipeline.write(self._procedure)
        self._score(held_out, searches=bool(pipeline.grid))

    def _rows(self, frame: str, group: str | None = None, time: str | None = None) -> None:
        columns, target = self._data.table.columns, literal(self._target.name)
        needed = [name for name in dict.fromkeys((self._target.name, group, time)) if name]
        if frame == "test" or any(columns[name].missing for name in needed):
            self._script.add(f"{frame} = {frame}.dropna(subset={literal(needed)})")
        if time and columns[time].kind != "text":
            self._script.add(f'{frame} = {frame}.sort_values({literal(time)}, kind="stable")')
        # Scorers such as f1 take 1 for the class of interest.
        if self._target.kind == "categorical":
            self._script.add(f"{frame}[{target}] = {frame}[{target}].cat.codes")
        elif self._classes == 2 and (self._target.low, self._target.high) != (0, 1):
            self._script.add(f"{frame}[{target}] = ({frame}[{target}] > {frame}[{target}].min()).astype(int)")

    def _define_hold_out(self) -> None:
        script = self._script
        script.needs("numpy", "np")
        if self._kind == "time":
            body = ["return np.split(np.arange(len(rows)), [len(rows) - int(np.ceil(share * len(rows)))])"]
        else:
            name, by = {
                "kfold": ("ShuffleSplit", ""),
                "stratified": ("StratifiedShuffleSplit", f", rows[{literal(self._target.name)}]"),
                "group": ("GroupShuffleSplit", f", groups=rows[{literal(self._roles.group)}]"),
            }[self._kind]
            splitter = script.call(_SPLITS, name, 1, test_size=Code("share"), random_state=self._seed)
            body = [f"splitter = {splitter}", f"return [np.sort(part) for part in next(splitter.split(rows{by}))]"]
        script.add("", "", "def hold_out(rows, share):", *(f"    {line}" for line in body), "", "")

    def _folds(self) -> Code:
        folds, call = self._validation.folds, self._script.call
        if self._validation.method == "holdout":
            return Code(f"[hold_out(table, 1 / {folds})]")
        if self._kind in ("group", "time"):
            return call(_SPLITS, "GroupKFold" if self._kind == "group" else "TimeSeriesSplit", folds)
        name = "StratifiedKFold" if self._kind == "stratified" else "KFold"
        return call(_SPLITS, name, folds, shuffle=True, random_state=self._seed)

    def _score(self, held_out: str | None, searches: bool) -> None:
        script, folds, model, x, y = self._script, Code("folds"), Code("model"), Code("X"), Code("y")
        groups = Code("groups") if self._kind == "group" else None
        script.add("", *([f"folds = {self._folds()}"] if searches or not held_out else []))
        if searches:
            search = script.call(
                _SPLITS, "GridSearchCV", Code("pipeline"), Code("grid"), cv=folds, scoring=self._metric
            )
            script.add(f"model = {search}  # picks on training rows only")
        else:
            script.add("model = pipeline")
        if held_out:
            scorer = script.call("sklearn.metrics", "get_scorer", self._metric)
            script.add(
                f"model.fit(X, y{', groups=groups' if groups and searches else ''})",
                f"score = {scorer}(model, {held_out}[features], {held_out}[{literal(self._target.name)}])",
                f'print(f"{self._metric} on held-out rows: {{score:.3f}}")',
            )
            return
        params = Code('{"groups": groups}') if groups and searches else None
        arguments = {"groups": groups, "cv": folds, "scoring": self._metric, "params": params}
        script.needs("numpy", "np")
        script.add(
            f"scores = {script.call(_SPLITS, 'cross_val_score', model, x, y, **arguments)}",
            "score = np.nanmean(scores)  # a fold may have no score, as an AUC has none for one class",
            f'print(f"{self._metric} over {self._validation.folds} folds: {{score:.3f}}")',
        )
