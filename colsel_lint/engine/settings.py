"""A rule's severity and thresholds for one subject: the rule's own, then the project's, then the plan's."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from colsel_lint.engine.catalogue import catalogue, require_rules
from colsel_lint.engine.rule import Rule, Settings, Stance
from colsel_lint.errors import InputError, unknown
from colsel_lint.plan.policy import Policy
from colsel_lint.plan.values import Parameter
from colsel_lint.result import Severity


class Configured(NamedTuple):
    severity: Severity | Literal["off"]
    settings: Settings
    set_in: str | None = None  # the file that set the severity


def configure(rule: Rule, stance: Stance, policies: Sequence[Policy]) -> Configured:
    severity, set_in = rule.severity.pick(stance), None
    settings = {name: value.pick(stance) for name, value in rule.settings.items()}
    for policy in policies:
        if setting := policy.rules.get(rule.name):
            settings |= {name: _read(rule, name, value) for name, value in setting.values.items()}
            if setting.severity:
                severity, set_in = setting.severity, setting.location.path
    return Configured(severity, settings, set_in)


def validated(policy: Policy) -> Policy:
    """Refuse a misspelt rule or setting, which would otherwise do nothing in silence."""
    for waiver in policy.waivers:
        require_rules([waiver.rule], waiver.location.path, waiver.location.line)
    for name, setting in policy.rules.items():
        path, line = setting.location.path, setting.location.line
        require_rules([name], path, line)
        rule = catalogue()[name].rule
        valid = ["severity", *rule.settings]
        for key, value in setting.values.items():
            if key not in valid:
                raise InputError(f"{unknown('setting', key, valid)} ({name} takes {', '.join(valid)})", path, line)
            try:
                _read(rule, key, value)
            except ValueError as error:
                raise InputError(str(error), path, line) from None
    return policy


def _read(rule: Rule, name: str, value: Any) -> Any:
    """A setting must be of the kind of its default."""
    default = rule.settings[name].default
    if isinstance(default, str):
        kind = "text"
    elif isinstance(default, tuple | list):
        kind = "names"
    else:
        kind = "number"
    return Parameter("A setting of the rule", kind).read(name, value)
