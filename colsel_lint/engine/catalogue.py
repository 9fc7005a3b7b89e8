"""Finds the rules: the modules of `colsel_lint.rules`, and those that other packages register."""

import inspect
import json
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from colsel_lint.engine.rule import EVERY_RULE, ByPurpose, Rule, Setting
from colsel_lint.errors import InputError, unknown

# Both the built-in package and the entry point group.
RULES = "colsel_lint.rules"


@dataclass(frozen=True)
class RulePage:
    rule: Rule
    page: str  # the manual page, in Markdown

    @property
    def summary(self) -> str:
        return " ".join(self.page.partition("\n\n")[0].split())

    @property
    def description(self) -> str:
        """The page up to its examples."""
        return self.page.partition("\n## ")[0].strip()

    @property
    def severities(self) -> str:
        return _by_purpose(self.rule.severity)

    @property
    def settings(self) -> str:
        return "; ".join(f"`{name}` = {_by_purpose(value)}" for name, value in self.rule.settings.items())

    def manual(self) -> str:
        """The page, with the defaults that the rule itself holds."""
        facts = [f"- Severity: {self.severities}", f"- Why it matters: {self.rule.why.default}"]
        if self.settings:
            facts.insert(1, f"- Settings: {self.settings}")
        examples = self.page.removeprefix(self.description).strip()
        return "\n\n".join([f"# {self.rule.name}", self.description, "\n".join(facts), examples]).strip() + "\n"


def _by_purpose(values: ByPurpose[Any]) -> str:
    def shown(value: Setting) -> str:
        if isinstance(value, tuple | list):
            return json.dumps(value, ensure_ascii=False)
        return value if isinstance(value, str) else f"{value:g}"

    cases = {"to interpret": values.pick("interpret"), "for trees": values.pick("tree")}
    others = [f"{shown(value)} {case}" for case, value in cases.items() if value != values.default]
    return shown(values.default) + (f" ({', '.join(others)})" if others else "")


@cache
def catalogue() -> Mapping[str, RulePage]:
    """Every rule by name, in the order in which they run."""
    entries: dict[str, RulePage] = {}
    for module in (*built_in_modules(), *_registered_modules()):
        rule = getattr(module, "RULE", None)
        if not isinstance(rule, Rule) or not module.__doc__:
            raise InputError(f"the rule module {module.__name__} needs a docstring and a RULE")
        if rule.name in entries:
            raise InputError(f"the rule module {module.__name__} takes the name {rule.name!r}, which is in use")
        entries[rule.name] = RulePage(rule, inspect.cleandoc(module.__doc__))
    return _in_running_order(entries)


def _in_running_order(entries: Mapping[str, RulePage]) -> dict[str, RulePage]:
    """As they were found, built-in ones first, except that each rule waits for those that it names in `after`."""
    ordered: dict[str, RulePage] = {}

    def add(name: str, waiting: tuple[str, ...]) -> None:
        if name in waiting:
            raise InputError(f"these rules each run after the next: {', '.join((*waiting, name))}")
        if name not in entries:
            raise InputError(f"the rule {waiting[-1]} runs after an {unknown('rule', name, entries)}")
        if name not in ordered:
            for earlier in entries[name].rule.after:
                if earlier != EVERY_RULE:
                    add(earlier, (*waiting, name))
            ordered[name] = entries[name]

    for name in sorted(entries, key=lambda name: EVERY_RULE in entries[name].rule.after):
        add(name, ())
    return ordered


def require_rules(names: Iterable[str], path: str | None = None, line: int | None = None) -> None:
    for name in names:
        if name not in catalogue():
            raise InputError(unknown("rule", name, catalogue()), path, line)


def built_in_modules() -> Iterator[ModuleType]:
    for module in pkgutil.iter_modules(import_module(RULES).__path__):
        if not module.name.startswith("_"):
            yield import_module(f"{RULES}.{module.name}")


def _registered_modules() -> Iterator[ModuleType]:
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=RULES):
        try:
            yield import_module(entry_point.module)
        except Exception as error:
            # Going on without it would pass a gate that the team believes to be stricter.
            raise InputError(f"the rule module {entry_point.module} cannot be imported: {error!r}") from error
