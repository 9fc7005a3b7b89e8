"""The interface for rules. A rule is a module that opens with its manual page and defines one `RULE`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar, get_args

from colsel_lint.engine.audit import Audit, Stance
from colsel_lint.engine.observation import ByColumn, Inapplicable, Observation, Reading, Skipped
from colsel_lint.result import Severity

__all__ = [
    "EVERY_RULE",
    "Audit",
    "ByColumn",
    "ByPurpose",
    "Inapplicable",
    "Observation",
    "Reading",
    "Rule",
    "Setting",
    "Settings",
    "Skipped",
    "Stance",
]

EVERY_RULE = "*"  # in `Rule.after`, for a rule that runs last

T = TypeVar("T")
Setting = float | str | tuple[str, ...] | list[str]
Settings = Mapping[str, Any]  # each has the kind of the rule's default: a number, a text, or a list of texts


@dataclass(frozen=True)
class ByPurpose(Generic[T]):
    """A value that may differ when coefficients will be read, or a tree model predicts."""

    default: T
    interpret: T | None = None
    tree: T | None = None

    def pick(self, stance: Stance) -> T:
        value: T | None = getattr(self, stance)
        return self.default if value is None else value

    def by_stance(self) -> dict[Stance, T]:
        return {stance: self.pick(stance) for stance in get_args(Stance)}


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    check: Callable[[Audit, Settings], Iterator[Observation | Reading | ByColumn]]
    severity: ByPurpose[Severity | Literal["off"]]
    why: ByPurpose[str]  # a sentence or two for the report
    settings: Mapping[str, ByPurpose[Any]] = field(default_factory=dict)
    after: tuple[str, ...] = ()  # the rules whose findings or drops it builds on, which run before it
    judges_code: bool = False  # can judge a script on its own, with no table and no plan
