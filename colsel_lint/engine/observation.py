"""What a rule can yield or raise."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from colsel_lint.figures import Figure
from colsel_lint.result import Basis, Drop, Location, Severity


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
    keeps: tuple[str, ...] = ()  # the engine opens the fix with what to drop and keep: see relations/keep.py
    undecided: tuple[str, ...] = ()  # columns that are neither safe to drop nor safe to keep


class Reading(NamedTuple):
    """The value that a rule held against its threshold, shown whether it passed or failed."""

    quantity: str
    value: float | None
    threshold: float | None = None


class ByColumn(NamedTuple):
    """A value for each of some columns, for the table of variables. `name` is a field of `ColumnSummary`."""

    name: Literal["model_sign", "shift", "selected"]
    values: Mapping[str, float]


class Skipped(Exception):
    """Raised by a rule that cannot judge this input. The argument is the reason."""


class Inapplicable(Skipped):
    """The rule has looked, and what it judges is not there: no resampling step, no declared group.

    Unlike after other skips, its old findings count as resolved, and its waivers as unused.
    """
