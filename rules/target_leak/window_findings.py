"""Words, evidence and corrected code for a feature that was computed along time from the target."""

import json
import math

from colsel_lint import figures
from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.leaks.along_time.series import DAY
from colsel_lint.leaks.along_time.window_search import WindowLeak
from colsel_lint.leaks.along_time.windows import ALL_EARLIER, Decayed, FeatureChange, Running, Window
from colsel_lint.leaks.keys import key_columns
from colsel_lint.words import count, listing, number

from .leak_advice import agreement_evidence, agreement_words, exclude

STATISTICS = {
    "mean": "mean",
    "sum": "sum",
    "min": "minimum",
    "max": "maximum",
    "std": "standard deviation",
    "var": "variance",
    "median": "median",
}
_CHANGES = {"difference": "change", "relative": "relative change", "log": "change in the logarithm"}
_CONTRASTS = {"difference": "difference", "relative": "relative difference", "log": "log ratio"}
_CHANGE_CODE = {
    "difference": "s.shift().diff({})",
    "relative": "s.shift().pct_change({})",
    "log": "np.log(s.shift()).diff({})",
}
_PANDAS_UNITS = {"day": "D", "hour": "h", "minute": "min", "second": "s"}
_CLOCK_UNITS = {"day": DAY, "hour": 3_600, "minute": 60, "second": 1}


def word_window(audit: Audit, leak: WindowLeak) -> Observation:
    target, ordering = str(audit.roles.target), leak.ordering
    scaled = f"{leak.scale}({target})" if leak.scale else target
    keys = key_columns(ordering.key)
    within = f" of each {listing(keys)}" if keys else ""
    order = f"ordered by {ordering.time}" if ordering.time else "in file order"
    is_guessed = leak.needs_direction and not ordering.is_dated and not isinstance(leak.formula, FeatureChange)
    formula = _formula_words(leak, scaled, f"{within} ({order})")
    if isinstance(leak.formula, FeatureChange) and not _is_running_total(leak):
        message = agreement_words(audit, scaled, formula, leak.agreement)
    else:
        message = agreement_words(audit, leak.feature, formula, leak.agreement)
    fix = _fix(leak, target)
    if is_guessed:
        fix = f"If the rows run backwards in time, name the time column. If not: {fix}"
    first, last = _span(leak)
    caption = f"The targets that {leak.feature} is computed from. Only those before the row are known in time."
    window = figures.Window(caption=caption, column=leak.feature, target=target, first=first, last=last)
    return Observation(
        message=message,
        fix=fix,
        columns=(leak.feature, target),
        evidence={**_formula_evidence(leak), "by": keys, "time": ordering.time, **agreement_evidence(leak.agreement)},
        figures=() if _period(leak) else (window,),
        at_most="warning" if is_guessed or leak.agreement.is_partial else "error",
    )


def _formula_words(leak: WindowLeak, target: str, scope: str) -> str:
    formula, own = leak.formula, "including the row itself"
    if isinstance(formula, Window):
        return _window_words(leak, formula, target, scope)
    if _is_running_total(leak):
        return f"the running total of {target} over the rows{scope}, {own}"
    if isinstance(formula, FeatureChange):
        if formula.contrast == "rise":
            return f"whether {leak.feature} has risen since the previous row{scope}"
        return f"the {_CHANGES[formula.contrast]} of {leak.feature} since the previous row{scope}"
    statistic = STATISTICS[formula.statistic]
    if not formula.alpha:
        return f"the running {statistic} of {target} over the rows{scope}, {own}"
    decay = _decay_code(formula.alpha).replace("=", " ")
    return f"the exponentially weighted {statistic} of {target}, with {decay}, over the rows{scope}, {own}"


def _window_words(leak: WindowLeak, window: Window, target: str, scope: str) -> str:
    statistic, width = STATISTICS[window.statistic], window.last - window.first + 1
    if window.contrast and width == 1:
        side = "next" if window.first > 0 else "last"
        steps = _length(leak, abs(window.first)).removeprefix("1 ")
        return f"the {_CHANGES[window.contrast]} of {target} over the {side} {steps}{scope}"
    if window.contrast:
        side = "last" if window.last == 0 else "previous"
        mean = f"its mean over the {side} {_length(leak, width)}{scope}"
        return f"the {_CONTRASTS[window.contrast]} between {target} and {mean}"
    if width == 1:
        return (
            f"the value of {target} {_length(leak, window.first)} later{scope.replace(' of each', ' for the same', 1)}"
        )
    if window.first == ALL_EARLIER:
        running = "total" if window.statistic == "sum" else statistic
        return f"the running {running} of {target} over the rows{scope}, including the row itself"
    if window.first > 0:
        return f"the {statistic} of {target} over the next {_length(leak, width)}{scope}"
    where = "the last" if window.last == 0 else "the next" if window.first == 0 else "a centred window of"
    return f"the {statistic} of {target} over {where} {_length(leak, width)}{scope}, including the row itself"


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
    return leak.formula.period if isinstance(leak.formula, Window) else None


def _is_running_total(leak: WindowLeak) -> bool:
    return leak.formula == FeatureChange("difference") and not leak.agreement.is_rescaled


def _span(leak: WindowLeak) -> tuple[int | None, int]:
    window = leak.formula
    if not isinstance(window, Window) or window.first == ALL_EARLIER:
        return None, 0
    return (min(window.first, 0), max(window.last, 0)) if window.contrast else (window.first, window.last)


def _formula_evidence(leak: WindowLeak) -> dict[str, object]:
    formula = leak.formula
    if isinstance(formula, FeatureChange):
        is_total = _is_running_total(leak)
        return {"formula": "expanding", "statistic": "sum"} if is_total else {"formula": "target is its change"}
    if not isinstance(formula, Window):
        kind = (
            {"formula": "exponential", "alpha": round(formula.alpha, 6)} if formula.alpha else {"formula": "expanding"}
        )
        return {**kind, "statistic": formula.statistic}
    if formula.first == ALL_EARLIER:
        return {"formula": "expanding", "statistic": formula.statistic}
    (first, unit), (last, _) = _in_units(leak, formula.first), _in_units(leak, formula.last)
    span = {"first": first, "last": last, "unit": unit}
    return {"formula": formula.contrast or "window", "statistic": formula.statistic, **span}


def _fix(leak: WindowLeak, target: str) -> str:
    formula, ordering = leak.formula, leak.ordering
    if leak.agreement.fails.any() or not leak.explains_missing:
        # It may have been computed within groups that the table does not show, which our code would run across.
        shifted = leak.feature if isinstance(formula, FeatureChange) and not _is_running_total(leak) else target
        return f"Apply shift(1) to {shifted} first, within the same groups as now, and use no later row."
    keys, column = key_columns(ordering.key), _literal(target)
    grouped = f"df.groupby({_literal(keys[0] if len(keys) == 1 else keys)})" if keys else "df"
    is_plain_window = isinstance(formula, Window) and not formula.contrast and formula.first < formula.last
    if isinstance(formula, FeatureChange) and not _is_running_total(leak):
        return f"Use its previous value: {grouped}[{_literal(leak.feature)}].shift()"
    if isinstance(formula, Window) and formula.period and leak.is_date and is_plain_window and not leak.scale:
        size, unit = _in_units(leak, formula.last - formula.first + 1)
        width = f"{size}{_PANDAS_UNITS[unit]}"
        rolling = f'.rolling("{width}", on={_literal(ordering.time)}, closed="left")'
        return f"End the window before the row: {grouped}{rolling}[{column}].{formula.statistic}()"
    code = _past_only_code(leak)
    if code is None:
        return f"{exclude([leak.feature])} Compute it from earlier targets only."
    if leak.scale:
        code = code.replace("s.shift(", f"np.{leak.scale}(s).shift(")
    call = f"{grouped}[{column}].{'transform' if keys else 'pipe'}(lambda s: {code})"
    advice = "Use earlier rows only" if _span(leak)[1] else "Shift it by one row"
    return f"{advice}{f', with the rows sorted by {ordering.time}' if ordering.time else ''}: {call}"


def _past_only_code(leak: WindowLeak) -> str | None:
    formula = leak.formula
    if isinstance(formula, FeatureChange):
        return "s.shift().cumsum()"
    if isinstance(formula, Decayed | Running):
        adjust = ", adjust=False" if isinstance(formula, Running) and math.isinf(formula.unseen) else ""
        window = f"ewm({_decay_code(formula.alpha)}{adjust})" if formula.alpha else "expanding()"
        return f"s.shift().{window}.{formula.statistic}()"
    width = formula.last - formula.first + 1
    if formula.contrast:
        return _CHANGE_CODE[formula.contrast].format(abs(formula.first)) if width == 1 else None
    if width == 1:
        return f"s.shift({formula.first})"
    window = "expanding()" if formula.first == ALL_EARLIER else f"rolling({width})"
    return f"s.shift().{window}.{formula.statistic}()"


def _decay_code(alpha: float) -> str:
    """In whichever of pandas' terms is a round number."""
    span, halflife = 2 / alpha - 1, math.log(0.5) / math.log(1 - alpha)
    if not math.isclose(10 * alpha, round(10 * alpha)):
        for name, value in (("span", span), ("halflife", halflife)):
            if math.isclose(value, round(value)):
                return f"{name}={round(value)}"
    return f"alpha={number(alpha)}"


def _literal(value: object) -> str:
    """A name or a list of names as Python reads it."""
    return json.dumps(value, ensure_ascii=False)
