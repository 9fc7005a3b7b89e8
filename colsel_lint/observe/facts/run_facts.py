"""Turns the scores of a run into the Workflow facts that the leak rules judge."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from colsel_lint.observe.facts.fit_facts import FitDescriber
from colsel_lint.observe.facts.program_source import ProgramSource
from colsel_lint.observe.facts.split_checks import MAX_FOLDS_CHECKED, SplitChecker, kind_by_splitter
from colsel_lint.observe.following.lineage import Lineage, UpstreamFits
from colsel_lint.observe.following.row_sets import MIN_OVERLAP, is_subset, overlaps, share_among, union
from colsel_lint.observe.recording.recorded_calls import FitCall, ValidationCall
from colsel_lint.observe.scoring.copied_rows import is_oversampled
from colsel_lint.observe.scoring.noisy_copies import has_noisy_copies
from colsel_lint.observe.scoring.run_scores import Fold, RunScore
from colsel_lint.observe.scoring.split_sides import wider_sides_of
from colsel_lint.plan.workflow import Evaluation, Fit
from colsel_lint.result import Basis

MAX_SCORES_PER_CALL = 20  # the other rounds of a loop run the same lines


@dataclass
class AuditedScore:
    """A score, and what is wrong with it."""

    score: RunScore
    evaluation: Evaluation
    exposed: list[FitCall] = field(default_factory=list)  # the fits that saw its test rows
    has_copies: bool = False  # from oversampling by hand
    has_noisy_copies: bool = False
    search: ValidationCall | None = None  # that chose the model on the scored rows

    @property
    def is_faulty(self) -> bool:
        return bool(self.exposed or self.has_copies or self.has_noisy_copies or self.search)


class RunFacts:
    def __init__(
        self, lineage: Lineage, scores: Sequence[RunScore], source: ProgramSource, splits: SplitChecker, path: str
    ) -> None:
        self._lineage = lineage
        self._source = source
        self._splits = splits
        self._describe = FitDescriber(lineage, source, path)
        self._scores_at_site = Counter(score.call.site for score in scores)
        test_sets = {(score.model, score.rows_key) for score in scores if not score.is_bare_prediction}
        self._test_sets_of_model = Counter(model for model, _ in test_sets)
        self._on_new_rows = [score for score in scores if not overlaps(score.folds[0].test, score.folds[0].train)]
        self._has_noisy_copies: dict[Hashable, bool] = {}  # many models may be scored on one split
        self.audited = list(self._audit_all(scores))

    @property
    def held_out(self) -> list[AuditedScore]:
        return [audited for audited in self.audited if audited.evaluation.kind != "train"]

    def evaluations(self) -> tuple[Evaluation, ...]:
        return tuple(dict.fromkeys([*(audited.evaluation for audited in self.audited), *self._p_values()]))

    def fits(self, evaluations: Sequence[Evaluation]) -> tuple[Fit, ...]:
        """Every fit that was seen, whether or not a score depends on it, in the order of the source."""
        fits = {fit.key: fit for evaluation in evaluations for fit in (*evaluation.shielded, *evaluation.exposed)}
        for call in self._lineage.log.calls_of(FitCall):
            is_listed = self._describe.key(call) in fits
            if not is_listed and not call.is_internal and call.entry.kind not in ("stateless", "rank"):
                fit = self._describe.alone(call, f"{call.X.rows:,} rows")
                fits[fit.key] = fit
        return tuple(sorted(fits.values(), key=lambda fit: (fit.location.cell or 0, fit.location.line, fit.key)))

    def _audit_all(self, scores: Sequence[RunScore]) -> Iterator[AuditedScore]:
        counts: Counter[Hashable] = Counter()
        for score in sorted(scores, key=_preference):
            counts[score.call.site, score.call.name] += 1
            if counts[score.call.site, score.call.name] > MAX_SCORES_PER_CALL:
                continue
            audited = self._audit_held_out(score) if score in self._on_new_rows else self._audit_overlapping(score)
            if audited:
                yield audited

    def _evaluation_of(self, score: RunScore) -> Evaluation:
        return Evaluation(
            name=score.call.name,
            kind="cv" if score.is_cross_validated else "test",
            location=self._source.location(score.call.site[0]),
            key=self._describe.key(score.call),
            basis="observed",
            split=kind_by_splitter(score),
            shuffled=bool(score.split and score.split.shuffled),
            rows=score.rows_key,
        )

    def _audit_overlapping(self, score: RunScore) -> AuditedScore | None:
        """For a score on rows that the model was fitted on: either a training score, or a test gone wrong."""
        if score.is_bare_prediction:
            return None
        evaluation, fold = self._evaluation_of(score), score.folds[0]
        basis = self._basis_for_calling_it_a_test(score)
        if basis is None:
            return AuditedScore(score, replace(evaluation, kind="train"))
        rows = self._describe.rows_in_words(fold.model, fold.train, fold.test)
        model = self._describe.alone(fold.model, rows, is_certain=basis == "observed")
        return AuditedScore(score, replace(evaluation, exposed=(model,)), [fold.model])

    def _basis_for_calling_it_a_test(self, score: RunScore) -> Basis | None:
        fold = score.folds[0]
        train = self._lineage.ids.without_added(fold.train)
        if min(share_among(train, fold.test), share_among(fold.test, fold.train)) > 1 - MIN_OVERLAP:
            return None  # it scores just the training rows
        if score.split:
            return "observed"
        is_one_of_several = len(score.folds) > 1 or self._scores_at_site[score.call.site] > 1
        if self._on_new_rows or is_one_of_several:
            return None  # a look at the training rows beside the real test, or a bootstrap
        if not is_subset(fold.test, fold.train):
            return "observed"
        is_fit_by_segment = self._test_sets_of_model[fold.model] > 1
        return None if is_fit_by_segment else "inferred"

    def _audit_held_out(self, score: RunScore) -> AuditedScore | None:
        if self._only_tunes(score):
            return None
        audited = AuditedScore(score, self._splits.with_split(self._evaluation_of(score), score))
        exposed, shielded = self._sort_steps(audited)
        if not any(fit.role == "resample" for fit in exposed):
            exposed += self._copies_by_hand(audited)
        audited.evaluation = replace(audited.evaluation, exposed=tuple(exposed), shielded=tuple(shielded))
        self._add_choice_on_scored_rows(audited)
        return audited

    def _copies_by_hand(self, audited: AuditedScore) -> list[Fit]:
        """The step that left copies of training rows among the scored ones, if there are any."""
        score = audited.score
        line = (score.split or score.model).site[0]
        if is_oversampled(score):
            audited.has_copies = True
            return [self._describe.copies(line)]
        if audited.evaluation.split == "time":  # a season that recurs leaves near copies, and no leak
            return []
        if self._splits.separates_named_groups(score) is False:  # that is the cause, and is reported
            return []
        key = score.rows_key, score.model.X.rows, score.model.X.width
        if key not in self._has_noisy_copies:
            sides = wider_sides_of(self._lineage, score)
            self._has_noisy_copies[key] = sides is not None and has_noisy_copies(sides)
        audited.has_noisy_copies = self._has_noisy_copies[key]
        return [self._describe.noisy_copies(line)] if audited.has_noisy_copies else []

    def _sort_steps(self, audited: AuditedScore) -> tuple[list[Fit], list[Fit]]:
        """The steps before the model that saw its test rows, and those that did not."""
        score = audited.score
        exposed: dict[str, Fit] = {}
        shielded: dict[str, Fit] = {}
        folds = score.folds[:MAX_FOLDS_CHECKED]
        if score.validation:  # all its folds come from one matrix, so they can be checked at once
            folds = (replace(folds[0], test=union(*(fold.test for fold in score.folds))),)
        for fold in folds:
            for call, choice in self._learning_steps(fold).items():
                if self._saw_test_rows(call, fold, score):
                    audited.exposed.append(call)
                    fit = self._describe.step(call, self._describe.rows_in_words(call, fold.train, fold.test), choice)
                    exposed.setdefault(fit.key, fit)
                else:
                    fit = self._describe.step(call, "the training rows", choice)
                    shielded.setdefault(fit.key, fit)
        for name, entry in score.validation.steps if score.validation else ():
            if entry.kind != "stateless":
                step = replace(score.model, name=name, entry=entry)
                fit = self._describe.step(step, "the training rows of each fold")
                shielded.setdefault(fit.key, fit)
        return list(exposed.values()), [fit for key, fit in shielded.items() if key not in exposed]

    def _learning_steps(self, fold: Fold) -> UpstreamFits:
        """Those upstream of the training rows or applied to the test rows, in the order of the program."""
        steps: UpstreamFits = dict.fromkeys(self._lineage.applied_to(fold.scored)) if fold.scored else {}
        steps |= self._lineage.upstream(fold.model.X)

        def has_effect(call: FitCall) -> bool:
            keeps_every_column = call.support is not None and len(call.support) == call.X.width
            return call.entry.kind != "stateless" and (steps[call] is not None or not keeps_every_column)

        return {call: steps[call] for call in sorted(filter(has_effect, steps), key=lambda call: call.order)}

    def _saw_test_rows(self, call: FitCall, fold: Fold, score: RunScore) -> bool:
        if score.is_bare_prediction and score.split is None and not call.entry.saw_target:
            return False  # these may be new rows without a target, for which no score is claimed
        return overlaps(fold.test, self._lineage.rows_seen(call))

    def _only_tunes(self, score: RunScore) -> bool:
        """Whether the score is never read, or steers a choice that other rows then test."""
        is_search = score.validation is not None and score.validation.is_search
        if is_search and not any(map(self._source.mentions, ("best_score_", "cv_results_"))):
            return len(self._on_new_rows) > 1
        is_one_of_several = self._scores_at_site[score.call.site] > 1
        return (is_search or is_one_of_several) and self._is_followed_by_fresh_test(score)

    def _is_followed_by_fresh_test(self, score: RunScore) -> bool:
        used_rows = union(score.folds[0].train, score.folds[0].test)
        for other in self._on_new_rows:
            is_later_score = other.end > score.end and not other.is_bare_prediction
            if not is_later_score or other.call.site == score.call.site:
                continue
            if any(overlaps(fold.train, used_rows) and not overlaps(fold.test, used_rows) for fold in other.folds):
                return True
        return False

    def _add_choice_on_scored_rows(self, audited: AuditedScore) -> None:
        """Notes a search or early stopping that picked the model on the rows that now score it."""
        score, evaluation, ids = audited.score, audited.evaluation, self._lineage.ids
        test, stopping = score.folds[0].test, score.model.early_stopping
        search = score.validation if score.validation and score.validation.is_search else score.model.search
        if search and search.candidates > 1:
            is_reported = search is not score.validation or self._source.mentions("best_score_")
            if is_reported and overlaps(test, ids[search.model.X].rows):
                audited.search = search
                place = self._source.location(search.site[0])
                audited.evaluation = replace(evaluation, candidates=search.candidates, chosen_at=place)
        elif stopping and evaluation.kind == "test" and not score.is_bare_prediction:
            stopped_on_test_rows = overlaps(test, ids[stopping.X].rows)
            if stopped_on_test_rows and not self._is_followed_by_fresh_test(score):
                # It is only inferred, since the rows may be meant for validation, with a test in another program.
                place = self._source.location(score.model.site[0])
                audited.evaluation = replace(evaluation, candidates=None, chosen_at=place, basis="inferred")

    def _p_values(self) -> Iterator[Evaluation]:
        for model in self._lineage.log.calls_of(FitCall):
            if not _were_p_values_read(model.statsmodels_result):
                continue
            rows = self._lineage.ids[model.X].rows
            exposed, shielded = [], []
            for call, choice in self._lineage.upstream(model.X).items():
                if call.entry.saw_target and overlaps(rows, self._lineage.rows_seen(call)):
                    in_words = self._describe.rows_in_words(call, train=rows[:0], test=rows)
                    exposed.append(self._describe.step(call, in_words, choice))
                elif call.entry.kind != "stateless":
                    shielded.append(self._describe.step(call, f"{call.X.rows:,} rows", choice))
            yield Evaluation(
                name=model.name,
                kind="p-values",
                location=self._source.location(model.site[0]),
                key=self._describe.key(model),
                basis="observed",
                exposed=tuple(exposed),
                shielded=tuple(shielded),
            )


def _preference(score: RunScore) -> int:
    """A rule cites the first score that a fit spoils, so those that can be shown and corrected come first."""
    if not score.values:
        return 3
    if score.method is None:
        return 2
    return 1 if score.is_summary else 0


def _were_p_values_read(result: object) -> bool:
    """A statsmodels result computes them on first use, as in `summary`, and then caches them."""
    return "pvalues" in getattr(getattr(result, "_results", result), "_cache", ())
