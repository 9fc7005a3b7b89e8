"""The part of the script that scores the pipeline on the same folds as the corrected score."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from colsel_lint.cli.suggestion.script import Brackets, Script, Verbatim, literal
from colsel_lint.experiments.evaluation.estimator_traits import fit_parameters_for
from colsel_lint.experiments.evaluation.splitter import SHARE_OF_ONE_TIME_FOLD, Splitter
from colsel_lint.experiments.pipeline.plan_pipeline import PlanPipeline
from colsel_lint.experiments.sklearn_steps import concordance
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
# scikit-learn passes a scorer only the features and the target, so it looks up the rest by the rows' index.
_SCORER = """\
def scorer(pipeline, X, y):
    {body}"""
_MODEL_SELECTION = "sklearn.model_selection"


class ScoringWriter:
    """`per_row` names the script's variables, beside `X` and `y`, that have an entry for each row."""

    def __init__(self, script: Script, study: PlanStudy, pipeline: PlanPipeline, per_row: list[str]) -> None:
        self._script = script
        self._study = study
        self._pipeline = pipeline
        self._per_row = per_row
        self._splitter = study.scheme.splitter_for(study.data, study.faults)

    def write(self, has_search: bool) -> None:
        """Defines `folds` and `score`, and prints the score."""
        script, metric = self._script, self._study.scorer.metric
        script.add("")
        self._write_folds()
        groups = {"groups": Verbatim("groups")} if "groups" in self._per_row else {}
        scoring, params = self._scoring(), self._fit_parameters()
        model, options = Verbatim("pipeline"), {**groups, "cv": Verbatim("folds"), "scoring": scoring}
        if has_search:
            inner = self._splitter_code(self._splitter.first_repeat(), self._study.non_test_rows)
            search = script.name(_MODEL_SELECTION, "GridSearchCV")
            model = script.assign_once(
                "search", script.call(search, model, Verbatim("grid"), cv=inner, scoring=scoring)
            )
            params |= groups
            del options["scoring"]  # a search is scored by its own scorer
        if params:
            options["params"] = params
        cross_val_score = script.name(_MODEL_SELECTION, "cross_val_score")
        scores = script.call(cross_val_score, model, Verbatim("X"), Verbatim("y"), **options)
        if self._may_lack_scores():
            script.needs("numpy", "np")
            script.assign("score", script.call("np.nanmean", scores))
        else:
            script.assign("score", replace(scores, closing=").mean()"))
        script.add(f'print(f"{metric} on held-out rows: {{score:.3f}}")')

    def _write_folds(self) -> None:
        script, study = self._script, self._study
        test_splitter = replace(self._splitter, share=study.scheme.test_share)
        if study.scheme.score != "test":
            if study.scheme.test_share:
                self._write_setting_aside(test_splitter.first_repeat())
            script.assign("folds", self._splitter_code(self._splitter, study.non_test_rows))
        elif study.scheme.test_share:
            script.assign("folds", self._splitter_code(test_splitter, study.data.own_rows))
        else:
            script.needs("numpy", "np")
            script.add('is_test = table.index.get_level_values(0) == "test"')
            script.add("folds = [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]")

    def _write_setting_aside(self, splitter: Splitter) -> None:
        """Leaves the test rows out of a score on folds."""
        arguments = "X, y, groups" if "groups" in self._per_row else "X, y"
        code = self._splitter_code(splitter, self._study.data.own_rows)
        self._script.add(f"rows, test_rows = next({code}.split({arguments}))")
        names = ["X", "y", *self._per_row]
        self._script.add(f"{', '.join(names)} = {', '.join(f'{name}.iloc[rows]' for name in names)}")

    def _scoring(self) -> Any:
        """The scorer's name; or a function, where the score needs each row's offset or event."""
        script, metric = self._script, self._study.scorer.metric
        if "offset" not in self._per_row and metric != "concordance":
            return metric
        lines, model, features = [], "pipeline", "X"
        if "offset" in self._per_row:
            lines.append("model = pipeline[-1].with_offset(offset.loc[X.index])")
            model = "model"
            features = "pipeline[:-1].transform(X)" if len(self._pipeline.slots) > 1 else "X"
        if metric == "concordance":
            extras = "".join(f", {name}={name}.loc[X.index]" for name in self._per_row if name in ("event", "strata"))
            lines.append(f"return {script.source(concordance)}({model}, {features}, y{extras})")
        else:
            get_scorer = script.name("sklearn.metrics", "get_scorer")
            lines.append(f"return {get_scorer}({literal(metric)})({model}, {features}, y)")
        script.define(_SCORER.format(body="\n    ".join(lines)))
        return Verbatim("scorer")

    def _fit_parameters(self) -> dict[str, Any]:
        """The weights and the like, for each step that gets them in the replay."""
        params = {}
        for named in self._pipeline.slots:
            is_model = named is self._pipeline.slots[-1]
            for name in fit_parameters_for(named.make(), self._study.data, is_model=is_model):
                params[f"{named.name}__{name}"] = Verbatim(name)
        return params

    def _may_lack_scores(self) -> bool:
        """Whether a side of some split lacks a class, an event or a second row, so that its score may be NaN."""
        data = self._study.data
        splits = chain.from_iterable(self._study.scheme.folds(data, self._study.faults))
        for rows in chain.from_iterable(splits):
            if len(rows) < 2 or len(np.unique(data.y[rows])) < data.classes:
                return True
            if data.event is not None and not data.event[rows].any():
                return True
        return False

    def _splitter_code(self, splitter: Splitter, rows: Indices) -> Any:
        script, data = self._script, self._study.data
        if splitter.kind == "time":
            return self._time_splitter_code(splitter, rows)
        first, *others = splitter.library_splitters(data, splitter.units(data, rows))
        if not others:
            return script.source(first)
        # scikit-learn has no splitter that repeats folds by group.
        name = script.name(_MODEL_SELECTION, type(first).__name__)
        seeded = script.call(name, first.n_splits, shuffle=True, random_state=Verbatim("seed"))
        seeds = f"{splitter.seed}, {splitter.seed + splitter.repeats}" if splitter.seed else splitter.repeats
        return Verbatim(f"[split for seed in range({seeds}) for split in {seeded}.split(X, y, groups)]")

    def _time_splitter_code(self, splitter: Splitter, rows: Indices) -> Brackets:
        script, data = self._script, self._study.data
        folds = len(splitter.split_once(data, rows))
        gap = {"gap": splitter.gap} if splitter.gap else {}
        if folds == 1:
            self._define_splitter(_LAST_SPLIT, "BaseCrossValidator")
            return script.call("LastSplit", splitter.share or SHARE_OF_ONE_TIME_FOLD, **gap)
        if splitter.splits_distinct_times(data, rows):
            self._define_splitter(_DATE_SPLIT, "TimeSeriesSplit")
            return script.call("DateSplit", folds, **gap)
        return script.call(script.name(_MODEL_SELECTION, "TimeSeriesSplit"), folds, **gap)

    def _define_splitter(self, source: str, base: str) -> None:
        self._script.needs("numpy", "np")
        self._script.name(_MODEL_SELECTION, base)
        self._script.define(source)
