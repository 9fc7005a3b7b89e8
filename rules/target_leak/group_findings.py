"""Words and evidence for a feature that is a statistic of the target by group."""

from dataclasses import replace

import numpy as np

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.figures import Scatter
from colsel_lint.leaks.by_group.close_fits import CloseMean, SameOrder
from colsel_lint.leaks.by_group.group_claims import is_mean_over_both
from colsel_lint.leaks.by_group.group_search import GroupFinding, GroupLeak
from colsel_lint.leaks.by_group.group_statistics import RANKS
from colsel_lint.leaks.group_keys import Key
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.words import count, listing, number

from .leak_advice import STATISTICS, agreement_evidence, agreement_words, exclude

_ENCODE = "Compute it inside the pipeline, from other folds' rows only, as scikit-learn's TargetEncoder does."
# A capacity, a list price or a first measurement can equal these without having been computed from the target.
_MAY_BE_KNOWN = ("min", "max", "median")
_PHRASES = {
    "woe": "the weight of evidence of {y} {by}",
    "smoothed": "the mean of {y} {by}",
    "sigmoid": "the mean of {y} {by}",
    "empirical-bayes": "the mean of {y} {by}",
    "leave-one-out": "the leave-one-out mean of {y} {by}",
    "others-sum": "the sum of {y} over the other rows {by}",
    "deviation": "{y} minus its mean {by}",
    "ratio": "{y} over its mean {by}",
    "share": "{y} over its sum {by}",
    "z-score": "the z-score of {y} {by}",
    "ratio-to-max": "{y} over its maximum {by}",
    "multiple": "{y} times a factor that is constant {by}",
    "rank": "the rank of {y} {by}",
    "dense-rank": "the dense rank of {y} {by}",
    "percentile-rank": "the percentile rank of {y} {by}",
}
_SMOOTHING = {
    "smoothed": ", smoothed with {rows} rows",
    "sigmoid": ", smoothed by a sigmoid weight",
    "empirical-bayes": ", smoothed by empirical Bayes",
}


def word_group(audit: Audit, target: TargetTable, found: GroupFinding) -> Observation:
    """With test rows, an encoding is an error if it used them, and only a note if it used the training rows alone."""
    if isinstance(found, GroupLeak):
        observation = _word_leak(audit, target, found)
    else:
        observation = _word_close_mean(target, found) if isinstance(found, CloseMean) else _word_order(target, found)
    is_by_row = isinstance(found, GroupLeak) and found.formula.is_by_row
    if is_by_row or audit.test is None or found.feature not in audit.test.columns:
        return observation
    follows_all_rows = isinstance(found, SameOrder) or (
        isinstance(found, GroupLeak) and found.agreement.holds_throughout
    )
    if audit.train:  # the table holds the test rows too
        return observation if follows_all_rows else _from_training_rows(observation)
    if is_mean_over_both(target, audit.test, found.feature):
        by = _by(found.feature, found.key)
        message = f"{found.feature} is the mean of {target.name} {by}, over the training and the test rows together"
        return replace(observation, message=message, fix=_ENCODE, at_most="error")
    is_test_scored = audit.procedure is None or audit.procedure.reporting.score == "test"
    return _from_training_rows(observation) if follows_all_rows and is_test_scored else observation


def _from_training_rows(observation: Observation) -> Observation:
    harm = "If only training rows were used, the test score stands, but the model will trust this column too much."
    return replace(observation, fix=f"{harm} {_ENCODE}", at_most="note")


def _word_leak(audit: Audit, target: TargetTable, leak: GroupLeak) -> Observation:
    formula, statistic = leak.formula, leak.formula.statistic
    y = f"{leak.scale}({target.name})" if leak.scale else target.name
    if leak.level is not None:
        y = f"({y} is {audit.labels.value(y, target.stored(y, leak.level))})"
    phrase = _PHRASES.get(statistic) or f"the {STATISTICS[statistic]} of {{y}} {{by}}"
    name = phrase.format(y=y, by=_by(leak.feature, leak.key)).strip()
    words = name + _SMOOTHING.get(statistic, "").format(rows=number(formula.smoothing))
    if formula.descending:
        words += ", highest first"
    if not formula.is_by_row:
        words += ", including the row itself"

    evidence: dict[str, object] = {"formula": statistic, "by": _key_names(leak.feature, leak.key)}
    if formula.smoothing:
        evidence["smoothing"] = formula.smoothing
    agreement = leak.agreement._replace(is_rounded=False) if statistic in RANKS else leak.agreement  # ties are exact
    return Observation(
        message=agreement_words(audit, leak.feature, words, agreement),
        fix=_fix(leak),
        columns=(leak.feature, target.name),
        evidence=evidence | agreement_evidence(agreement),
        figures=_scatter(audit, leak, name),
        at_most="warning" if statistic in _MAY_BE_KNOWN or leak.follows_time else "error",
    )


def _fix(leak: GroupLeak) -> str:
    if leak.formula.statistic == "leave-one-out":
        return f"Within a group it falls as the row's own target rises, which a model can read. {_ENCODE}"
    is_encoding = not leak.formula.is_by_row or leak.formula.statistic == "others-sum"
    return _ENCODE if is_encoding else exclude([leak.feature])


def _scatter(audit: Audit, leak: GroupLeak, formula: str) -> tuple[Scatter, ...]:
    if audit.labels.identifies(leak.feature) or not np.isfinite(leak.drawn).all():
        return ()
    scatter = Scatter(
        caption=f"The formula against {leak.feature}: the points lie on one line.",
        x_label=formula,
        y_label=leak.feature,
        x=leak.drawn[0].tolist(),
        y=leak.drawn[1].tolist(),
        diagonal=not leak.agreement.is_rescaled,
    )
    return (scatter,)


def _word_close_mean(target: TargetTable, fit: CloseMean) -> Observation:
    by = _key_names(fit.feature, fit.key)
    return Observation(
        message=f"{fit.feature} follows the mean of {target.name} {_by(fit.feature, fit.key)} more closely than a rate "
        f"from other rows could: over {count(fit.groups, 'group')}, its squared error is "
        f"{fit.ratio:.0%} of the sampling variance",
        fix=f"Find out whether it was computed before the rows were split or filtered. {_ENCODE}",
        columns=(fit.feature, target.name),
        evidence={"formula": "mean", "by": by, "groups": fit.groups, "ratio": fit.ratio},
        at_most="warning" if fit.is_often_exact else "note",
    )


def _word_order(target: TargetTable, order: SameOrder) -> Observation:
    statistic = "smoothed mean" if order.formula.smoothing else order.formula.statistic
    return Observation(
        message=f"{order.feature} follows the {statistic} of {target.name} {_by(order.feature, order.key)} "
        f"more closely than a rate from other rows could: among {count(order.groups, 'group')}, it puts "
        f"{order.discordant:.1%} of the pairs in another order, where such a rate would put {order.by_chance:.1%}",
        fix=f"Find out whether it was computed from these rows' {target.name}. {_ENCODE}",
        columns=(order.feature, target.name),
        evidence={
            "formula": "same order",
            "by": _key_names(order.feature, order.key),
            "groups": order.groups,
            "discordant": order.discordant,
            "discordant_by_chance": order.by_chance,
        },
        at_most="warning",
    )


def _by(feature: str, key: Key) -> str:
    if names := _key_names(feature, key):
        return f"by {listing(names)}"
    return "by a key that is not in the table" if key else ""


def _key_names(feature: str, key: Key) -> list[str]:
    return [f"{part.unit} of {part.column}" if part.unit else part.column for part in key if part.column != feature]
