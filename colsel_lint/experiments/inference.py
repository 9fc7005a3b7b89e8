"""Ordinary p-values for the kept columns, beside ones that allow for how they were chosen."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from colsel_lint.experiments import cost, wald
from colsel_lint.experiments.bench import Bench
from colsel_lint.experiments.conditional import conditional_tests
from colsel_lint.experiments.design import Design, Target
from colsel_lint.experiments.folds import describe_shuffle, shuffle
from colsel_lint.experiments.halves import FEWEST_CLUSTERS, Halves, describe_errors, halves
from colsel_lint.experiments.replay import Replay, Stage
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.trials import Trial
from colsel_lint.figures import Figure, Intervals, Series
from colsel_lint.plan.procedure import FitOn
from colsel_lint.stats.arrays import Indices
from colsel_lint.stats.selective import Verdict
from colsel_lint.stats.selective_splits import Slope, combine, either, no_bolder
from colsel_lint.words import count, listing

LEVEL = 0.05
FEWEST_SPLITS, MOST_SPLITS = 8, 40
SPLITS_SHARE = 0.2  # of the error rate, beside an exact test after a lasso
MOST_DRAWN = 20
_TESTS = (
    "whether a column's slope is zero in the unpenalised fit on the columns kept with it; "
    "a column can inherit the effect of a correlated one that was left out"
)


class Inference:
    def __init__(self, bench: Bench) -> None:
        if bench.procedure.live:
            raise CannotMeasure("p-values are replayed for plans only")
        self._bench, self._data = bench, bench.data
        steps = list(bench.steps.values())
        # The rows tested are those that the selection saw.
        everything = any(step.fit_on == "all" and step.spec.sees_target for step in steps)
        self._rows = np.arange(len(self._data.numbers)) if everything else np.sort(bench.outer(honest=False).train)
        # Steps before the first that sees the target may use both halves of a split.
        blind = next((index for index, step in enumerate(steps) if step.spec.sees_target), len(steps))
        fit_on: list[FitOn] = ["non-test" if index < blind else "train" for index in range(len(steps))]
        self._replay: Replay = bench.replay(self._rows, fit_on)
        self._rotates = any(step.method == "pca" for step in steps[blind:])
        self._sparse = bench.model is not None and bench.model.method in ("lasso", "elastic_net")
        self._unreplayed = [
            step
            for index, step in enumerate(bench.procedure.steps)
            if index not in bench.steps and step.spec.sees_target and step.fit_on != "external"
        ]
        stage = self._select(self._rows, self._data.target, honest=False)
        self._kept = stage.design.rows(self._rows)
        if not self._kept.width:
            raise CannotMeasure("the selection keeps no column")
        self.naive = self._ordinary(stage, self._data.target)

    def _select(self, rows: Indices, target: Target, *, honest: bool) -> Stage:
        """The whole selection, with any search, on these rows alone."""
        splitter = replace(self._bench.splitter(honest), data=replace(self._data, target=target))
        candidate = Trial(self._replay, [], splitter).choose(rows, target)
        if not self._sparse:
            return self._replay.prepare(candidate, rows, target)
        fitted = self._replay.fit(candidate, rows, target)
        design, used = fitted.stage.design, fitted.model.used
        if used is None:
            return fitted.stage
        return replace(fitted.stage, design=design.columns(np.flatnonzero(np.isin(design.names, used))))

    def _ordinary(self, stage: Stage, target: Target) -> dict[str, Slope]:
        rows = stage.with_added(self._rows)
        return wald.slopes(stage.design.rows(rows), target.rows(stage.sources[rows]))

    def _cost(self, share: float, shuffled: bool) -> float:
        """Of one selection and one test, on this share of the rows."""
        bench = self._bench
        size = replace(bench.size, rows=int(len(self._rows) * share))
        if size.candidates > 1:
            return cost.of_fits(bench.parts, size, bench.splits + 1, (), shuffled)
        parts = bench.parts if self._sparse else bench.parts[:-1]
        return cost.of_fits(parts, size, 1, (), shuffled) + 2 * cost.of_linear(
            size.rows, self._kept.width, size.classes
        )

    @cached_property
    def selective(self) -> tuple[str, Mapping[str, Verdict]]:
        """The method, and its verdicts. None is bolder than the ordinary one: a half may test another submodel."""
        method, verdicts = self._allow_for_selection()
        return method, {name: no_bolder(verdict, self.naive[name]) for name, verdict in verdicts.items()}

    def _allow_for_selection(self) -> tuple[str, Mapping[str, Verdict]]:
        if self._unreplayed:
            raise CannotMeasure(f"the {self._unreplayed[0].name} step cannot be run afresh on other rows")
        # A lasso that keeps many weak columns leaves narrow windows, which hide strong ones. Splits make up for that.
        share = SPLITS_SHARE if any(part.method == "lasso" for part in self._bench.parts) else 0.0
        exact = conditional_tests(self._bench, self._replay, self._rows, self.naive, LEVEL * (1 - share))
        if exact is None:
            many, verdicts = self._by_splitting(LEVEL)
            return f"{many} sample splits, {describe_errors(self._data)}", verdicts
        if not share:
            return "exact conditional test", exact
        try:
            many, verdicts = self._by_splitting(LEVEL * share)
        except CannotMeasure:
            return "exact conditional test", {name: either(exact[name], Verdict(1.0), share) for name in exact}
        both = {name: either(exact[name], verdicts[name], share) for name in exact}
        return f"exact conditional test with {many} sample splits", both

    def _by_splitting(self, level: float) -> tuple[int, dict[str, Verdict]]:
        if self._rotates:
            raise CannotMeasure("components that follow a selection differ from one half of the rows to another")
        bench = self._bench
        many = cost.repeats(self._cost(0.5, shuffled=False), FEWEST_SPLITS, MOST_SPLITS) // 4 * 4
        splits = halves(self._data, self._rows, many, np.random.default_rng(bench.seed))
        outcomes = bench.worker.map("sample splits", self._test_on_half, splits)
        tested = [outcome for outcome in outcomes if not isinstance(outcome, CannotMeasure)]
        if len(tested) < many / 2:
            raise CannotMeasure(f"on half of the rows, {next(o for o in outcomes if isinstance(o, CannotMeasure))}")
        return many, {
            # A half that keeps more columns than all rows did gets more chances, and pays for them.
            name: combine([(t[name], max(len(t) / len(self.naive), 1)) for t in tested if name in t], many, level)
            for name in self.naive
        }

    def _test_on_half(self, split: Halves) -> dict[str, Slope] | CannotMeasure:
        if len(split.select) < 4 or any(codes.max(initial=0) + 1 < FEWEST_CLUSTERS for codes in split.clusterings):
            return CannotMeasure("there are too few groups or times to estimate errors from")
        target = self._data.target
        try:
            design: Design = self._select(split.select, target, honest=True).design
            return wald.slopes(design.rows(split.test), target.rows(split.test), split.clusterings)
        except CannotMeasure as reason:
            return reason

    def _false_positives(self) -> dict[str, Any]:
        """What the user's own procedure reports when there is nothing to find."""

        def once(index: int) -> list[bool] | None:
            target = self._data.target.rows(shuffle(self._data, np.random.default_rng([self._bench.seed, index])))
            try:
                tests = self._ordinary(self._select(self._rows, target, honest=False), target)
            except CannotMeasure:
                return None
            return [slope.p_value < LEVEL for slope in tests.values()]

        many = 0 if self._unreplayed else cost.repeats(self._cost(1, shuffled=True), 5, cost.MOST_SHUFFLES)
        runs = [run for run in self._bench.worker.map("false positives", once, range(many)) if run is not None]
        kept = [significant for run in runs for significant in run]
        return {
            "false_positive_rate": plain(float(np.mean(kept))) if kept else None,
            "shuffles": len(runs),
            "columns_kept_on_shuffles": len(kept),
            "shuffle": describe_shuffle(self._data),
        }

    def measured(self) -> Measured:
        evidence = self._false_positives()
        significant = sum(slope.p_value < LEVEL for slope in self.naive.values())
        sentence = f"p < {LEVEL} for {significant} of {count(len(self.naive), 'kept column')} as computed"
        try:
            method, verdicts = self.selective
        except CannotMeasure as reason:
            verdicts = {}
            evidence |= {"method": None, "no_selective_p": str(reason)}
            sentence += f"; no valid p-values, since {reason}"
        else:
            evidence |= {"method": method, "tests": _TESTS}
            left = sum(verdict.p_value < LEVEL for verdict in verdicts.values())
            sentence += f", for {left or 'none'} once the selection is allowed for ({method})"
        if aliased := [name for name in self._kept.names if name not in self.naive]:
            sentence += f"; no slope for {listing(aliased, most=3)}, which the other kept columns determine"
        rate, kept = evidence["false_positive_rate"], evidence["columns_kept_on_shuffles"]
        if kept:
            share = f"{rate:.0%} of" if kept >= 20 else f"{round(rate * kept)} of {kept}"
            sentence += f"; on shuffled targets {share} kept columns get p < {LEVEL}"
        elif evidence["shuffles"]:
            sentence += f"; on {evidence['shuffles']} shuffled targets the selection kept no column"
        evidence["coefficients"] = [_row(name, self.naive.get(name), verdicts.get(name)) for name in self._kept.names]
        return Measured(
            measured=with_notes(sentence, self._bench.notes), evidence=evidence, figures=self._figures(verdicts)
        )

    def _figures(self, verdicts: Mapping[str, Verdict]) -> tuple[Figure, ...]:
        slopes = {name: slope for name, slope in self.naive.items() if slope.estimate is not None and name in verdicts}
        names = sorted(slopes, key=lambda name: slopes[name].p_value)[:MOST_DRAWN]
        if not names:
            return ()
        spread = dict(zip(self._kept.names, np.nanstd(self._kept.values, axis=0), strict=True))

        def series(label: str, intervals: list[Any]) -> Series:
            points = [
                (None if low is None else slopes[name].estimate, low, high)
                for name, (low, high) in zip(names, intervals, strict=True)
            ]
            values, low, high = (np.array(points, dtype=float).T * [spread[name] for name in names]).tolist()
            return Series(label=label, values=values, low=low, high=high)

        effect = "log odds" if self._bench.classes else "the target"
        figure = Intervals(
            caption="Slopes per standard deviation, with 95% intervals. Trust those that allow for the selection. "
            "Where one is missing, the column was kept too seldom on half of the rows.",
            names=names,
            series=(
                series("ordinary", [slopes[name].interval() for name in names]),
                series("allowing for the selection", [(verdicts[name].low, verdicts[name].high) for name in names]),
            ),
            axis_label=f"change in {effect} for one standard deviation",
            reference=0.0,
        )
        return (figure,)


def _row(name: str, slope: Slope | None, verdict: Verdict | None) -> dict[str, Any]:
    low, high = (slope.interval() if slope else None) or (None, None)
    numbers = {
        "estimate": slope.estimate if slope else None,
        "naive_p": slope.p_value if slope else None,
        "selective_p": verdict.p_value if verdict else None,
        "naive_low": low,
        "naive_high": high,
        "selective_low": verdict.low if verdict else None,
        "selective_high": verdict.high if verdict else None,
    }
    return {"column": name} | {key: plain(value) for key, value in numbers.items()}
