"""Rule settings and waivers, as a plan and `[tool.colsel-lint]` both give them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from colsel_lint.result import Location, Severity


@dataclass(frozen=True, kw_only=True)
class RuleSetting:
    location: Location
    severity: Severity | Literal["off"] | None = None  # None: the rule's own
    values: Mapping[str, Any] = field(default_factory=dict)  # "threshold" and the like


@dataclass(frozen=True, kw_only=True)
class Waiver:
    """Covers the findings of `rule` that match all of `columns`, `path` and `fingerprint` that it gives."""

    rule: str
    reason: str
    location: Location
    columns: tuple[str, ...] = ()
    path: str | None = None  # as written, with forward slashes: relative to the file that holds the waiver
    fingerprint: str | None = None
    expires: date | None = None


@dataclass(frozen=True)
class Policy:
    """Names of rules, and their settings, are checked by the engine, which knows the catalogue."""

    rules: Mapping[str, RuleSetting] = field(default_factory=dict)
    waivers: tuple[Waiver, ...] = ()
