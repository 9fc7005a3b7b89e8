"""Words, evidence and corrected code for a feature that was computed along time from the target."""

import json
import math

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.figures import Window
from colsel_lint.leaks.along_time.linear_filters import LinearFilter
from colsel_lint.leaks.along_time.window_formulas import (
    ALL_EARLIER,
    ExponentialWindow,
    FeatureChange,
    Formula,
    Recursion,
    RollingWindow,
    StepTowardsTarget,
)
from colsel_lint.leaks.along_time.window_search import WindowLeak
from colsel_lint.leaks.group_keys import DAY, HOUR, key_columns
from colsel_lint.words import count, listing, number

from .leak_advice import STATISTICS, agreement_evidence, agreement_words, exclude

_OWN_ROW = "including the row itself"
_CHANGES = {"difference": "change", "relative": "relative change", "log": "change in the logarithm"}
_CONTRASTS = {"difference": "difference", "relative": "relative difference", "log": "log ratio"}
_CHANGE_CODE = {
    "difference": "{y}.shift().diff({rows})",
    "relative": "{y}.shift().pct_change({rows})",
    "log": "np.log({y}.shift()).diff({rows})",
}
_PANDAS_UNITS = {"day": "D", "hour": "h", "minute": "min", "second": "s"}
_CLOCK_UNITS = {"day": DAY, "hour": HOUR, "minute": 60, "second": 1}


def word_window(audit: Audit, leak: WindowLeak) -> Observation:
    target, ordering = str(audit.roles.target), leak.ordering
    keys = key_columns(ordering.key)
    is_guessed = leak.needs_direction and not ordering.is_dated and not isinstance(leak.formula, FeatureChange)
    fix = _fix(leak, target)
    if is_guessed:
        fix = f"If the rows run backwards in time, name the time column. If not: {fix}"
    first, last = _span(leak)
    caption = f"The targets that {leak.feature} is computed from. Only those before the row are known in time."
    window = Window(caption=caption, column=leak.feature, target=target, first=first, last=last)
    return Observation(
        message=_message(audit, leak, f"{leak.scale}({target})" if leak.scale else target),
        fix=fix,
        columns=(leak.feature, target),
        evidence={**_formula_evidence(leak), "by": keys, "time": ordering.time, **agreement_evidence(leak.agreement)},
        figures=() if _period(leak) else (window,),
        at_most="warning" if is_guessed or leak.agreement.is_partial else "error",
    )


def _message(audit: Audit, leak: WindowLeak, target: str) -> str:
    formula, agreement = leak.formula, leak.agreement
    if isinstance(formula, FeatureChange) and not _is_running_total(leak):
        if formula.contrast == "rise":
            what = f"whether {leak.feature} has risen"
        else:
            what = f"the {_CHANGES[formula.contrast]} of {leak.feature}"
        return agreement_words(audit, target, f"{what} since the previous row{_scope(leak)}", agreement)
    return agreement_words(audit, leak.feature, _formula_words(leak, target), agreement)


def _scope(leak: WindowLeak, preposition: str = "of each") -> str:
    """The groups and the order, such as " of each store (ordered by date)"."""
    keys, time = key_columns(leak.ordering.key), leak.ordering.time
    within = f" {preposition} {listing(keys)}" if keys else ""
    return f"{within} (ordered by {time})" if time else f"{within} (in file order)"


def _formula_words(leak: WindowLeak, target: str) -> str:
    formula, scope = leak.formula, _scope(leak)
    if isinstance(formula, RollingWindow):
        return _contrast_words(leak, formula, target) if formula.contrast else _window_words(leak, formula, target)
    if isinstance(formula, LinearFilter):
        history = " and of its own last values" if formula.feedback else ""
        return f"a weighted sum of {target} up to {_offset_words(formula.last)}{history}, over the rows{scope}"
    if isinstance(formula, StepTowardsTarget):
        return f"between its previous value and the row's own {target}, as a running mean over the rows{scope} is"
    if isinstance(formula, FeatureChange):
        return f"the running total of {target} over the rows{scope}, {_OWN_ROW}"
    statistic = STATISTICS[formula.statistic]
    if not formula.alpha:
        return f"the running {statistic} of {target} over the rows{scope}, {_OWN_ROW}"
    decay = " ".join(_decay(formula.alpha))
    return f"the exponentially weighted {statistic} of {target}, with {decay}, over the rows{scope}, {_OWN_ROW}"


def _offset_words(rows: int) -> str:
    return f"{count(rows, 'row')} later" if rows else "the row itself"


def _contrast_words(leak: WindowLeak, window: RollingWindow, target: str) -> str:
    assert window.contrast
    if window.width == 1:
        side = "next" if window.first > 0 else "last"
        steps = _length(leak, abs(window.first)).removeprefix("1 ")
        return f"the {_CHANGES[window.contrast]} of {target} over the {side} {steps}{_scope(leak)}"
    rows = f"the {'last' if window.last == 0 else 'previous'} {_length(leak, window.width)}{_scope(leak)}"
    if window.contrast == "z-score":
        return f"the z-score of {target} against {rows}"
    return f"the {_CONTRASTS[window.contrast]} between {target} and its mean over {rows}"


def _window_words(leak: WindowLeak, window: RollingWindow, target: str) -> str:
    statistic, scope = STATISTICS[window.statistic], _scope(leak)
    if window.width == 1:
        return f"the value of {target} {_length(leak, window.first)} later{_scope(leak, 'for the same')}"
    if window.first == ALL_EARLIER:
        running = "total" if window.statistic == "sum" else statistic
        return f"the running {running} of {target} over the rows{scope}, {_OWN_ROW}"
    rows = f"{_length(leak, window.width)}{scope}"
    if window.first > 0:
        return f"the {statistic} of {target} over the next {rows}"
    if window.first == 0:
        return f"the {statistic} of {target} over the next {rows}, {_OWN_ROW}"
    where = "the last" if window.last == 0 else "a centred window of"
    return f"the {statistic} of {target} over {where} {rows}, {_OWN_ROW}"


def _length(leak: WindowLeak, steps: int) -> str:
    size, unit = _in_units(leak, steps)
    return count(size, unit)


def _in_units(leak: WindowLeak, steps: int) -> tuple[int, str]:
    period = _period(leak)
    if period is None:
        return steps, "row"
    if not leak.is_date:
        return steps, "period"
    unit = next(unit for unit, seconds in _CLOCK_UNITS.items() if period % seconds == 0)
    return steps * period // _CLOCK_UNITS[unit], unit


def _period(leak: WindowLeak) -> int | None:
    return leak.formula.period if isinstance(leak.formula, RollingWindow) else None


def _is_running_total(leak: WindowLeak) -> bool:
    return leak.formula == FeatureChange("difference") and not leak.agreement.is_rescaled


def _span(leak: WindowLeak) -> tuple[int | None, int]:
    """The first and the last row whose target is used. None stands for the first of the group."""
    formula = leak.formula
    if isinstance(formula, LinearFilter):
        return None if formula.feedback else formula.first, formula.last
    if not isinstance(formula, RollingWindow) or formula.first == ALL_EARLIER:
        return None, 0
    return (min(formula.first, 0), max(formula.last, 0)) if formula.contrast else (formula.first, formula.last)


def _formula_evidence(leak: WindowLeak) -> dict[str, object]:
    formula = leak.formula
    if _is_running_total(leak):
        return {"formula": "expanding", "statistic": "sum"}
    if isinstance(formula, FeatureChange):
        return {"formula": "target is its change"}
    if isinstance(formula, StepTowardsTarget):
        return {"formula": "step towards the target"}
    if isinstance(formula, LinearFilter):
        return {"formula": "weighted sum", "first": _span(leak)[0], "last": formula.last, "unit": "row"}
    if isinstance(formula, RollingWindow) and formula.first != ALL_EARLIER:
        (first, unit), (last, _) = _in_units(leak, formula.first), _in_units(leak, formula.last)
        span = {"first": first, "last": last, "unit": unit}
        return {"formula": formula.contrast or "window", "statistic": formula.statistic, **span}
    if isinstance(formula, RollingWindow) or not formula.alpha:
        return {"formula": "expanding", "statistic": formula.statistic}
    return {"formula": "exponential", "alpha": round(formula.alpha, 6), "statistic": formula.statistic}


def _fix(leak: WindowLeak, target: str) -> str:
    formula, time = leak.formula, leak.ordering.time
    shifts_feature = isinstance(formula, FeatureChange) and not _is_running_total(leak)
    # If rows are unexplained, it may have been computed within groups that the table does not show.
    if leak.is_unnamed or not (leak.agreement.holds_throughout and leak.explains_missing):
        shifted = leak.feature if shifts_feature else target
        return f"Apply shift(1) to {shifted} first, within the same groups as now, and use no later row."
    keys, column = key_columns(leak.ordering.key), _literal(target)
    grouped = f"df.groupby({_literal(keys[0] if len(keys) == 1 else keys)})" if keys else "df"
    if shifts_feature:
        return f"Use its previous value: {grouped}[{_literal(leak.feature)}].shift()"
    if isinstance(formula, RollingWindow) and _is_calendar_window(leak, formula):
        size, unit = _in_units(leak, formula.width)
        rolling = f'.rolling("{size}{_PANDAS_UNITS[unit]}", on={_literal(time)}, closed="left")'
        return f"End the window before the row: {grouped}{rolling}[{column}].{formula.statistic}()"
    code = _past_only_code(formula, f"np.{leak.scale}(s)" if leak.scale else "s")
    if code is None:
        return f"{exclude([leak.feature])} Compute it from earlier targets only."
    advice = "Use earlier rows only" if _span(leak)[1] else "Shift it by one row"
    if time:
        advice += f", with the rows sorted by {time}"
    return f"{advice}: {grouped}[{column}].{'transform' if keys else 'pipe'}(lambda s: {code})"


def _is_calendar_window(leak: WindowLeak, window: RollingWindow) -> bool:
    """Whether pandas can take it over a length of time, as it is."""
    return bool(window.period and leak.is_date and window.width > 1 and not window.contrast and not leak.scale)


def _past_only_code(formula: Formula, y: str) -> str | None:
    """The same formula on earlier rows. `y` is the code for the target, as a pandas Series."""
    if isinstance(formula, FeatureChange):
        return f"{y}.shift().cumsum()"
    if isinstance(formula, ExponentialWindow | Recursion):
        window = "expanding()"
        if formula.alpha:
            adjust = ", adjust=False" if isinstance(formula, Recursion) and math.isinf(formula.removed_rows) else ""
            window = f"ewm({'='.join(_decay(formula.alpha))}{adjust})"
        return f"{y}.shift().{window}.{formula.statistic}()"
    if not isinstance(formula, RollingWindow) or (formula.contrast and formula.width > 1):
        return None
    if formula.contrast:
        return _CHANGE_CODE[formula.contrast].format(y=y, rows=abs(formula.first))
    if formula.width == 1:
        return f"{y}.shift({formula.first})"
    window = "expanding()" if formula.first == ALL_EARLIER else f"rolling({formula.width})"
    call = "apply(np.ptp, raw=True)" if formula.statistic == "range" else f"{formula.statistic}()"
    return f"{y}.shift().{window}.{call}"


def _decay(alpha: float) -> tuple[str, str]:
    """The name and the value of whichever of pandas' parameters is a round number."""
    span, halflife = 2 / alpha - 1, math.log(0.5) / math.log(1 - alpha)
    if not math.isclose(10 * alpha, round(10 * alpha)):
        for name, value in (("span", span), ("halflife", halflife)):
            if math.isclose(value, round(value)):
                return name, str(round(value))
    return "alpha", number(alpha)


def _literal(value: object) -> str:
    """A name or a list of names as Python reads it."""
    return json.dumps(value, ensure_ascii=False)
