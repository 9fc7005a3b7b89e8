"""Words and evidence for a feature that is a statistic of the target by group."""

from dataclasses import replace

import numpy as np

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.figures import Scatter
from colsel_lint.leaks.by_group.group_claims import is_mean_over_both
from colsel_lint.leaks.by_group.group_search import CloseFit, GroupLeak
from colsel_lint.leaks.by_group.group_statistics import RANKS
from colsel_lint.leaks.keys import Key
from colsel_lint.leaks.target import Target
from colsel_lint.result import Severity
from colsel_lint.words import count, listing, number

from .leak_advice import agreement_evidence, agreement_words, exclude
from .window_findings import STATISTICS

_ENCODE = "Compute it inside the pipeline, from other folds' rows only, as scikit-learn's TargetEncoder does."
# A capacity, a list price or a first measurement can equal these without having been computed from the target.
_MAY_BE_KNOWN = ("min", "max", "median")
_PHRASES = {
    "woe": "the weight of evidence of {y} {by}",
    "smoothed": "the mean of {y} {by}, smoothed with {smoothing} rows",
    "sigmoid": "the mean of {y} {by}, smoothed by a sigmoid weight",
    "empirical-bayes": "the mean of {y} {by}, smoothed by empirical Bayes",
    "leave-one-out": "the leave-one-out mean of {y} {by}",
    "others-sum": "the sum of {y} over the other rows {by}",
    "deviation": "{y} minus its mean {by}",
    "ratio": "{y} over its mean {by}",
    "share": "{y} over its sum {by}",
    "z-score": "the z-score of {y} {by}",
    "ratio-to-max": "{y} over its maximum {by}",
    "rank": "the rank of {y} {by}",
    "dense-rank": "the dense rank of {y} {by}",
    "percentile-rank": "the percentile rank of {y} {by}",
}


def word_group(audit: Audit, target: Target, found: GroupLeak | CloseFit) -> Observation:
    seen = _word_leak(audit, target, found) if isinstance(found, GroupLeak) else _word_close_fit(target, found)
    is_by_row = isinstance(found, GroupLeak) and found.formula.is_by_row
    if is_by_row or audit.test is None or found.feature not in audit.test.columns:
        return seen
    is_exact = isinstance(found, GroupLeak) and not found.agreement.fails.any()
    if audit.train:  # the table holds the test rows too
        return seen if is_exact else _from_training_rows(seen)
    if is_mean_over_both(target, audit.test, found.feature):
        by = _by(found.feature, found.key)
        message = f"{found.feature} is the mean of {target.name} {by}, over the training and the test rows together"
        return replace(seen, message=message, fix=_ENCODE, at_most="error")
    is_test_scored = audit.procedure is None or audit.procedure.reporting.score == "test"
    return _from_training_rows(seen) if is_exact and is_test_scored else seen


def _from_training_rows(seen: Observation) -> Observation:
    harm = "If only training rows were used, the test score stands, but the model will trust this column too much."
    return replace(seen, fix=f"{harm} {_ENCODE}", at_most="note")


def _word_leak(audit: Audit, target: Target, leak: GroupLeak) -> Observation:
    formula, name = leak.formula, leak.formula.statistic
    y = target.name
    if leak.level is not None:
        y = f"({y} is {audit.labels.value(y, target.stored(y, leak.level))})"
    phrase = _PHRASES.get(name) or f"the {STATISTICS[name]} of {{y}} {{by}}"
    words = phrase.format(y=y, by=_by(leak.feature, leak.key), smoothing=number(formula.smoothing)).strip()
    if formula.descending:
        words += ", highest first"
    if not formula.is_by_row:
        words += ", including the row itself"
    is_encoding = not formula.is_by_row or name in ("leave-one-out", "others-sum")
    fix = _ENCODE if is_encoding else exclude([leak.feature])
    if name == "leave-one-out":
        fix = f"Within a group it falls as the row's own target rises, which a model can read. {fix}"
    at_most: Severity = "warning" if name in _MAY_BE_KNOWN or (name in RANKS and leak.counts_rows) else "error"
    evidence = {"formula": name, "by": _key_names(leak.feature, leak.key)}
    scatter = Scatter(
        caption=f"The formula against {leak.feature}: the points lie on one line.",
        x_label=words.partition(",")[0],
        y_label=leak.feature,
        x=leak.drawn[0].tolist(),
        y=leak.drawn[1].tolist(),
        diagonal=not leak.agreement.is_rescaled,
    )
    agreement = replace(leak.agreement, is_rounded=False) if name in RANKS else leak.agreement  # ties are no rounding
    is_drawn = not audit.labels.identifies(leak.feature) and bool(np.isfinite(leak.drawn).all())
    return Observation(
        message=agreement_words(audit, leak.feature, words, agreement),
        fix=fix,
        columns=(leak.feature, target.name),
        evidence={**evidence, **({"smoothing": formula.smoothing} if formula.smoothing else {})}
        | agreement_evidence(leak.agreement),
        figures=(scatter,) if is_drawn else (),
        at_most=at_most,
    )


def _word_close_fit(target: Target, fit: CloseFit) -> Observation:
    return Observation(
        message=f"{fit.feature} follows the mean of {target.name} {_by(fit.feature, fit.key)} more closely than a rate "
        f"from other rows could: over {count(fit.closeness.groups, 'group')}, its squared error is "
        f"{fit.closeness.ratio:.0%} of the sampling variance",
        fix=f"Find out whether it was computed before the rows were split or filtered. {_ENCODE}",
        columns=(fit.feature, target.name),
        evidence={
            "formula": "mean",
            "by": _key_names(fit.feature, fit.key),
            "groups": fit.closeness.groups,
            "ratio": fit.closeness.ratio,
        },
        at_most="warning" if fit.is_often_exact else "note",
    )


def _by(feature: str, key: Key) -> str:
    if names := _key_names(feature, key):
        return f"by {listing(names)}"
    return "by a key that is not in the table" if key else ""


def _key_names(feature: str, key: Key) -> list[str]:
    return [f"{part.unit} of {part.column}" if part.unit else part.column for part in key if part.column != feature]
