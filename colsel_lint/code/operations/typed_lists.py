"""Column lists that were typed in after reading a selection, which no flow of data shows."""

import re
from collections.abc import Hashable

from colsel_lint.code.state.journal import Journal, Shown
from colsel_lint.code.state.rows import same_source
from colsel_lint.code.state.traced_values import Constant, Site, TracedStep, Value, tick

# Weak evidence, such as a drop after printed correlations, counts only if the one follows the other closely.
MAX_STATEMENTS_BETWEEN = 6
MAX_STATEMENTS_BEFORE_LIST = 30  # a list of columns to keep is stronger evidence, and often follows some plots
PVALUES = "p-values"  # ends the name of a ranking by p-values
MAX_SHOWN_SEARCHED = 50  # the latest rankings, among which the source of a list is looked for
# Columns that people drop whatever a ranking says.
BOOKKEEPING = re.compile(r"(?i:(^|[_ ])id$|^unnamed|^index$|^const$)|[a-z]I[dD]$")


def typed_selection(
    table: Value, typed: list[Constant], dropping: bool, site: Site, journal: Journal
) -> TracedStep | None:
    """The step that keeping or dropping these columns probably copies."""
    names = frozenset(constant.literal for constant in typed)
    first_typed = journal.list_first_used.setdefault(names, max(constant.time for constant in typed))
    earlier = (shown for shown in reversed(journal.shown[-MAX_SHOWN_SEARCHED:]) if shown.time <= first_typed)
    shown = next((shown for shown in earlier if _in_sight(shown, table, site)), None)
    could_follow = _could_drop if dropping else _could_keep
    if shown is None or not could_follow(shown, names, journal):
        return None
    step = shown.step
    name = f"a column list typed in after {step.name}"
    dropped = _unexplained(shown, names, journal) if dropping else frozenset()
    return TracedStep(
        name,
        "select",
        step.saw_target,
        step.rows,
        site,
        "manual",
        inferred=True,
        about=step.about,
        presumed=step.presumed,
        dropped=dropped,
        target=step.target,
    )


def is_elimination_round(step: TracedStep) -> bool:
    """Whether it is a list or formula that was typed after reading p-values."""
    return step.method == "manual" and step.name.endswith(PVALUES)


def shortened_formula(table: Value, site: Site, journal: Journal) -> TracedStep | None:
    """A formula that loses terms after each of two summaries is backward elimination by hand.

    One shorter formula is as likely to be a planned comparison of nested models.
    """
    recent = journal.shown[-2:]
    terms = [shown.columns or frozenset() for shown in recent]
    if not recent or not table.columns or not _in_sight(recent[-1], table, site):
        return None
    step = recent[-1].step
    is_new = table.columns not in journal.list_first_used
    is_close = journal.statement - recent[-1].statement <= MAX_STATEMENTS_BETWEEN
    after_selector = is_new and is_close and step.method not in ("backward", "correlation", "tree_importance")
    journal.list_first_used.setdefault(table.columns, tick())
    if after_selector or (len(recent) == 2 and terms[0] > terms[1] > table.columns):
        return TracedStep(
            f"a formula typed in after {step.name}", "select", True, step.rows, site, "manual", inferred=True
        )
    return None


def _in_sight(shown: Shown, table: Value, site: Site) -> bool:
    """A list in a module of helpers was not typed while the author looked at another file's output."""
    in_script = site.caller is None or shown.step.site.cell.path == site.cell.path
    return in_script and same_source(shown.step.rows, table.rows)


def _could_drop(shown: Shown, names: frozenset[Hashable], journal: Journal) -> bool:
    if shown.step.method == "correlation" and journal.statement - shown.statement > MAX_STATEMENTS_BETWEEN:
        return False
    return bool(_unexplained(shown, names, journal))


def _unexplained(shown: Shown, dropped: frozenset[Hashable], journal: Journal) -> frozenset[str]:
    """A column that was used since then is dropped because it was recoded, or because it is the target."""
    names = map(str, dropped)
    return frozenset(
        name for name in names if journal.column_last_used.get(name, 0) < shown.time and not BOOKKEEPING.search(name)
    )


def _could_keep(shown: Shown, names: frozenset[Hashable], journal: Journal) -> bool:
    if shown.step.method == "correlation" and journal.statement - shown.statement > MAX_STATEMENTS_BEFORE_LIST:
        return False
    if shown.columns is None or {type(name) for name in names} != {type(name) for name in shown.columns}:
        return True
    return names < shown.columns
