"""What a rule is. A module in `colsel_lint.rules` opens with its manual page and defines one `RULE`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, get_args

from colsel_lint.figures import Figure
from colsel_lint.result import Basis, Drop, Location, Severity

if TYPE_CHECKING:
    from colsel_lint.engine.audit import Audit

EVERY_RULE = "*"  # in `Rule.after`, for a rule that runs last

T = TypeVar("T")
Stance = Literal["default", "interpret", "tree"]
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
class Observation:
    """What a rule saw. The engine adds severity, fingerprint and waivers, and makes it a Finding."""

    message: str
    fix: str
    basis: Basis = "measured"
    measured: str | None = None
    columns: tuple[str, ...] = ()
    key: str = ""  # with the rule, the path and the sorted columns, makes the fingerprint
    origin: str | None = None  # the file of code that holds the fault; subjects that reach it share one finding
    locations: tuple[Location, ...] = ()  # empty: the plan, else the table
    evidence: dict[str, Any] = field(default_factory=dict)
    private: dict[str, Any] = field(default_factory=dict)  # evidence that `--redact` withholds
    figures: tuple[Figure, ...] = ()
    size: float | None = None  # how large the fault is, in the rule's own measure: the VIF, |ρ|, a share of rows
    at_most: Severity = "error"  # weak evidence caps the severity, also one that users have set
    # Recorded before the rule resumes, unless the finding is waived. Later findings build on them.
    drops: tuple[Drop, ...] = ()
    undecided: tuple[str, ...] = ()  # columns that can neither be advised away nor called safe to keep


@dataclass(frozen=True)
class Reading:
    """The value that a rule held against its threshold, shown whether it passed or failed."""

    quantity: str
    value: float | None
    threshold: float | None = None


@dataclass(frozen=True)
class ByColumn:
    """A value for each of some columns, for the table of variables. `name` is a field of `ColumnSummary`."""

    name: Literal["model_sign", "shift", "selected"]
    values: Mapping[str, float]


class Skipped(Exception):
    """Raised by a rule that cannot judge this input. The argument is the reason."""


class Inapplicable(Skipped):
    """The rule has looked, and what it judges is not there: no resampling step, no declared group.

    Unlike after other skips, its old findings count as resolved, and its waivers as unused.
    """


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    check: Callable[[Audit, Settings], Iterator[Observation | Reading | ByColumn]]
    severity: ByPurpose[Severity | Literal["off"]]
    why: ByPurpose[str]  # a sentence or two for the report
    settings: Mapping[str, ByPurpose[Any]] = field(default_factory=dict)
    after: tuple[str, ...] = ()  # the rules whose findings or drops it builds on, which run before it
    judges_code: bool = False  # can judge a script on its own, with no table and no plan
