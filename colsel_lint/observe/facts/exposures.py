"""From the scores of a run to the Workflow facts that the leak rules judge."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from colsel_lint.libraries import Entry
from colsel_lint.observe.facts.source_files import Sources
from colsel_lint.observe.following.lineage import ColumnChoice, Lineage
from colsel_lint.observe.recording.events import CrossValidated, FitCall
from colsel_lint.observe.recording.sites import CodeLine
from colsel_lint.observe.scoring.oversampling import is_oversampled
from colsel_lint.observe.scoring.run_scores import Fold, RunScore, rows_key
from colsel_lint.plan.workflow import IN_FILE, Evaluation, Fit
from colsel_lint.result import Basis

MOST_FOLDS_JUDGED = 10  # of one score. The other rounds of a loop run the same lines.
MOST_SCORES_JUDGED = 20  # of one line
LEAST_SEEN = 0.02  # of the scored rows. Fewer may be repeats in the data that were taken for the same rows.
COPIES = "oversampling"  # the name of the step that is known only by the copies that it left

Role = Literal["select", "prepare", "resample", "model"]
_SPLITS: dict[str | None, Literal["random", "group", "time"]] = {
    "kfold": "random",
    "stratified": "random",
    "group": "group",
    "time": "time",
}
_RANKINGS = {"coef_": "coefficients", "scores_": "scores", "feature_importances_": "importances"}


@dataclass
class Judged:
    """A score, and what is wrong with it."""

    score: RunScore
    evaluation: Evaluation
    exposed: list[FitCall] = field(default_factory=list)
    has_copies: bool = False
    search: CrossValidated | None = None  # that chose the model on the scored rows


class RunFacts:
    def __init__(self, lineage: Lineage, scores: Sequence[RunScore], sources: Sources, path: str) -> None:
        self._lineage, self._ids, self._sources = lineage, lineage.ids, sources
        self._keys = _Keys(lineage, sources, path)
        self._at_site = Counter(score.event.site for score in scores)
        scored = {(score.folds[0].model, rows_key(score)) for score in scores if not score.is_unscored}
        self._of_model = Counter(model for model, _ in scored)
        self.held_out = [score for score in scores if self._seen_share(score.folds[0]) < LEAST_SEEN]
        self.judged: list[Judged] = []
        visits: Counter[object] = Counter()
        # A rule cites the first score that a fit spoils, so those with a number come first.
        for score in sorted(scores, key=lambda score: (not score.values, score.method is None, score.is_summary)):
            visits[score.event.site, score.event.name] += 1
            if visits[score.event.site, score.event.name] <= MOST_SCORES_JUDGED and (judged := self._judge(score)):
                self.judged.append(judged)

    def evaluations(self) -> tuple[Evaluation, ...]:
        return tuple(dict.fromkeys([*(judged.evaluation for judged in self.judged), *self._p_values()]))

    def fits(self, evaluations: Iterable[Evaluation]) -> tuple[Fit, ...]:
        """Every fit that was seen, whether or not a score depends on it."""
        found = {fit.key: fit for evaluation in evaluations for fit in (*evaluation.shielded, *evaluation.exposed)}
        for fitted in self._lineage.log.of_type(FitCall):
            if fitted.entry.kind not in ("stateless", "rank") and not fitted.inner:
                key = self._keys.of(fitted.name, fitted.site[0])
                if key not in found:
                    found[key] = self.fit(fitted, f"{fitted.X.rows:,} rows", role=_role(fitted.entry, "model"))
        return tuple(sorted(found.values(), key=lambda fit: (fit.location.cell or 0, fit.location.line, fit.key)))

    def fit(self, fitted: FitCall, rows: str, choice: ColumnChoice | None = None, role: Role | None = None) -> Fit:
        name, entry = fitted.name, fitted.entry
        if choice and choice.by_ranking and fitted.importance_name:
            name = f"the choice by {name}'s {_RANKINGS.get(fitted.importance_name, 'importances')}"
        return Fit(
            name=name,
            role=role or ("select" if choice else _role(entry, "prepare")),
            saw_target=entry.saw_target,
            rows=rows,
            location=self._sources.location(fitted.site[0]),
            key=self._keys.of(fitted.name, fitted.site[0]),
            basis="observed" if choice is None or choice.is_sure else "inferred",
            method=entry.method,
        )

    def _seen_share(self, fold: Fold) -> float:
        return self._ids.share(fold.test, fold.train)

    def _judge(self, score: RunScore) -> Judged | None:
        event, first = score.event, score.folds[0]
        line = event.site[0]
        evaluation = Evaluation(
            name=event.name,
            kind="cv" if score.is_cross_validated else "test",
            location=self._sources.location(line),
            key=self._keys.of(event.name, line),
            basis="observed",
            split=_SPLITS.get(score.split.method) if score.split else None,
            shuffled=bool(score.split and score.split.shuffled),
            rows=rows_key(score),
        )
        if score not in self.held_out:
            if score.is_unscored:
                return None
            if (basis := self._overlap_basis(score)) is None:
                return Judged(score, replace(evaluation, kind="train"))
            model = replace(self.fit(first.model, self._rows(first.model, first), role="model"), basis=basis)
            return Judged(score, replace(evaluation, exposed=(model,)), [first.model])
        if self._only_tunes(score):
            return None

        judged = Judged(score, evaluation)
        exposed, shielded = self._steps(judged)
        if not any(fit.role == "resample" for fit in exposed.values()) and is_oversampled(score):
            judged.has_copies = True
            exposed[COPIES] = self._copies(score)
        judged.evaluation = replace(evaluation, exposed=tuple(exposed.values()), shielded=tuple(shielded.values()))
        self._note_search(judged)
        return judged

    def _steps(self, judged: Judged) -> tuple[dict[str, Fit], dict[str, Fit]]:
        score = judged.score
        exposed: dict[str, Fit] = {}
        shielded: dict[str, Fit] = {}
        folds = score.folds[:MOST_FOLDS_JUDGED]
        if score.validation:  # all its folds come from one matrix
            folds = (replace(folds[0], test=self._ids.union(*(fold.test for fold in score.folds))),)
        for fold in folds:
            behind = dict.fromkeys(self._lineage.applied_to(fold.scored)) if fold.scored else {}
            behind |= self._lineage.behind(fold.model.X)
            for fitted, choice in sorted(behind.items(), key=lambda item: item[0].time):
                keeps_every_column = fitted.support is not None and len(fitted.support) == fitted.X.width
                if fitted.entry.kind == "stateless" or (keeps_every_column and choice is None):
                    continue
                if self._saw_scored_rows(fitted, fold, score):
                    judged.exposed.append(fitted)
                    fit = self.fit(fitted, self._rows(fitted, fold), choice)
                    exposed.setdefault(fit.key, fit)
                else:
                    fit = self.fit(fitted, "the training rows", choice)
                    shielded.setdefault(fit.key, fit)
        for name, entry in score.validation.parts if score.validation else ():
            if entry.kind != "stateless":
                part = replace(score.folds[0].model, name=name, entry=entry)
                fit = self.fit(part, "the training rows of each fold")
                shielded.setdefault(fit.key, fit)
        return exposed, {key: fit for key, fit in shielded.items() if key not in exposed}

    def _saw_scored_rows(self, fitted: FitCall, fold: Fold, score: RunScore) -> bool:
        seen = self._lineage.rows_seen(fitted)
        if score.is_unscored and not fitted.entry.saw_target and score.split is None:
            return False  # these may be new rows with no target, of which no score is claimed
        return self._ids.share(fold.test, seen) >= LEAST_SEEN

    def _rows(self, fitted: FitCall, fold: Fold) -> str:
        seen, count = self._lineage.rows_seen(fitted), f"{fitted.X.rows:,}"
        if len(fold.train) and self._ids.share(fold.train, seen) < LEAST_SEEN:
            return "the test rows"
        covers_all = self._ids.share(self._ids.without_added(np.concatenate([fold.train, fold.test])), seen) == 1
        return f"all {count} rows" if covers_all else f"{count} rows, some of them held out"

    def _copies(self, score: RunScore) -> Fit:
        line = (score.split or score.folds[0].model).site[0]
        return Fit(
            name=f"{COPIES} before the split",
            role="resample",
            saw_target=True,
            rows="the rows of one class",
            location=self._sources.location(line),
            key=f"{line.scope}:{COPIES}",
            basis="observed",
            method="oversample",
        )

    def _overlap_basis(self, score: RunScore) -> Basis | None:
        """How sure it is that a score on rows which the model has seen is meant as a test. None if it is not."""
        fold = score.folds[0]
        own_rows = self._ids.without_added(fold.train)
        if self._ids.share(own_rows, fold.test) > 1 - LEAST_SEEN and self._seen_share(fold) > 1 - LEAST_SEEN:
            return None
        if score.split:
            return "observed"
        is_one_of_several = len(score.folds) > 1 or self._at_site[score.event.site] > 1
        if self.held_out or is_one_of_several or (self._seen_share(fold) == 1 and self._of_model[fold.model] > 1):
            return None  # a look at the training rows beside the real test, a bootstrap, or the fit by segment
        return "inferred" if self._seen_share(fold) == 1 else "observed"

    def _only_tunes(self, score: RunScore) -> bool:
        """Whether the score steers a choice that other rows then judge, or is never read."""
        is_search = score.validation is not None and score.validation.is_search
        if is_search and not (self._sources.mentions("best_score_") or self._sources.mentions("cv_results_")):
            return len(self.held_out) > 1
        return (is_search or self._at_site[score.event.site] > 1) and self._is_judged_again(score)

    def _is_judged_again(self, score: RunScore) -> bool:
        met = np.concatenate([score.folds[0].train, score.folds[0].test])
        for other in self.held_out:
            if other.time > score.time and other.event.site != score.event.site and not other.is_unscored:
                for fold in other.folds:
                    if self._ids.share(fold.test, met) < LEAST_SEEN < self._ids.share(fold.train, met):
                        return True
        return False

    def _note_search(self, judged: Judged) -> None:
        score, evaluation = judged.score, judged.evaluation
        fold = score.folds[0]
        search = score.validation if score.validation and score.validation.is_search else fold.model.search
        if search and search.candidates > 1:
            is_read = search is not score.validation or self._sources.mentions("best_score_")
            if is_read and self._ids.share(fold.test, self._ids[search.model.X].rows) >= LEAST_SEEN:
                judged.search = search
                place = self._sources.location(search.site[0])
                judged.evaluation = replace(evaluation, candidates=search.candidates, chosen_at=place)
        elif fold.model.stopped_on and evaluation.kind == "test" and not score.is_unscored:
            is_watched = self._ids.share(fold.test, self._ids[fold.model.stopped_on].rows) >= LEAST_SEEN
            if is_watched and not self._is_judged_again(score):
                # The rows may be meant for validation, with a test still to come in another program.
                place = self._sources.location(fold.model.site[0])
                judged.evaluation = replace(evaluation, candidates=None, chosen_at=place, basis="inferred")

    def _p_values(self) -> Iterator[Evaluation]:
        for model in self._lineage.log.of_type(FitCall):
            if not _has_shown_p_values(model.result):
                continue
            rows = self._ids[model.X].rows
            exposed, shielded = [], []
            for fitted, choice in self._lineage.behind(model.X).items():
                if fitted.entry.saw_target and self._ids.share(rows, self._lineage.rows_seen(fitted)) >= LEAST_SEEN:
                    exposed.append(self.fit(fitted, self._rows(fitted, Fold(model, rows[:0], rows)), choice))
                elif fitted.entry.kind != "stateless":
                    shielded.append(self.fit(fitted, f"{fitted.X.rows:,} rows", choice))
            yield Evaluation(
                name=model.name,
                kind="p-values",
                location=self._sources.location(model.site[0]),
                key=self._keys.of(model.name, model.site[0]),
                basis="observed",
                exposed=tuple(exposed),
                shielded=tuple(shielded),
            )


def _has_shown_p_values(result: object) -> bool:
    """A statsmodels result computes them on first use, as in `summary`, and keeps them."""
    return "pvalues" in getattr(getattr(result, "_results", result), "_cache", ())


def _role(entry: Entry, otherwise: Role) -> Role:
    roles: dict[str, Role] = {"select": "select", "prepare": "prepare", "resample": "resample"}
    return roles.get(entry.kind, otherwise)


class _Keys:
    """Names that survive edits elsewhere: the function, the step, and which of its kind it is there."""

    def __init__(self, lineage: Lineage, sources: Sources, path: str) -> None:
        self._sources, self._path = sources, path
        self._lines: dict[tuple[str, str, str], dict[tuple[str, int], int]] = {}
        for event in lineage.log.events:
            self.of(event.name, event.site[0])

    def of(self, name: str, line: CodeLine) -> str:
        path = self._sources.location(line).path
        lines = self._lines.setdefault((path, line.scope, name), {})
        key = f"{line.scope}:{name}:{lines.setdefault((line.file, line.number), len(lines) + 1)}"
        return key if path == self._path else f"{path}{IN_FILE}{key}"
