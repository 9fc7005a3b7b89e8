"""Column lists that were typed in after reading a selection, which no flow of data shows."""

from collections.abc import Hashable

from colsel_lint.code.journal import Journal, Shown
from colsel_lint.code.rows import same_source
from colsel_lint.code.values import Constant, Site, Step, Value


def typed_selection(table: Value, typed: list[Constant], dropping: bool, site: Site, journal: Journal) -> Step | None:
    """The step that keeping or dropping these columns probably copies."""
    names = frozenset(constant.literal for constant in typed)
    first_typed = journal.picks.setdefault(names, min(constant.time for constant in typed))
    earlier = (shown for shown in reversed(journal.shown[-50:]) if shown.time < first_typed)
    shown = next((shown for shown in earlier if same_source(shown.step.rows, table.rows)), None)
    if shown is None or not _could_follow(shown, names, dropping, journal):
        return None
    step = shown.step
    name = f"a column list typed in after {step.name}"
    dropped = frozenset(map(str, names)) if dropping else frozenset()
    return journal.learn(Step(name, "select", step.saw_target, step.rows, site, "manual", True, step.about, dropped))


def _could_follow(shown: Shown, names: frozenset[Hashable], dropping: bool, journal: Journal) -> bool:
    if dropping:
        # A column that was used since then is dropped because it was recoded, or because it is the target.
        return any(journal.used.get(str(name), 0) < shown.time for name in names)
    if shown.columns is None or {type(name) for name in names} != {type(name) for name in shown.columns}:
        return True
    return names < shown.columns
