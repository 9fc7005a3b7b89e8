"""Runs the rules on one audit, and makes findings of what they observe."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.catalogue import catalogue
from colsel_lint.engine.json_values import json_value
from colsel_lint.engine.paths import without_folders, without_quoted_folders
from colsel_lint.engine.request import Request
from colsel_lint.engine.rule import ByColumn, Inapplicable, Observation, Reading, Rule, Skipped
from colsel_lint.engine.settings import Configured, configure
from colsel_lint.errors import InputError
from colsel_lint.figures import shareable
from colsel_lint.plan.policy import Policy
from colsel_lint.relations.keep import advice_text, record
from colsel_lint.result import (
    LEFT_OUT_BY,
    TURNED_OFF_IN,
    WEIGHT,
    Finding,
    Location,
    RuleOutcome,
    Severity,
    Undecided,
    Waived,
)
from colsel_lint.words import count

NOT_FOR_THIS_PURPOSE = "off for this purpose"
_LONGEST_CRASH_MESSAGE = 300  # characters


@dataclass
class RuleResults:
    findings: list[Finding] = field(default_factory=list)
    waived: list[Waived] = field(default_factory=list)
    outcomes: list[RuleOutcome] = field(default_factory=list)


class Fingerprints:
    """Names each finding so that the name survives edits elsewhere, and no two faults in a run share one."""

    def __init__(self, anchored: Callable[[str], str] = str) -> None:
        self._seen: Counter[tuple[str, str | None]] = Counter()
        self._anchored = anchored

    def make(self, rule: str, subject: str, observation: Observation) -> str:
        path = self._anchored(observation.origin) if observation.origin else subject
        identity = json.dumps([rule, path, sorted(observation.columns), observation.key])
        # Equal identities are numbered. Each script that reaches a shared module counts anew, so that all of
        # them give a fault in that module the same fingerprint.
        counter = (identity, subject if observation.origin else None)
        self._seen[counter] += 1
        return hashlib.sha256(f"{identity}{self._seen[counter]}".encode()).hexdigest()[:16]


@dataclass(kw_only=True)
class RuleContext:
    """What the engine knows about a subject, and rules need not."""

    request: Request = field(default_factory=Request)
    policies: Sequence[Policy] = ()
    anchor: str | None = None  # the path in fingerprints, if not the audit's
    home: Location | None = None  # where a finding with no location of its own is shown
    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    skip_reason: str | None = None  # if no rule has anything to go on


def run_rules(audit: Audit, context: RuleContext | None = None, rules: Sequence[Rule] | None = None) -> RuleResults:
    """Run `rules`, by default all of them, in the order given."""
    context = context or RuleContext()
    judgement = RuleResults()
    runs = []
    for rule in [entry.rule for entry in catalogue().values()] if rules is None else rules:
        configured = configure(rule, audit.stance, context.policies)
        if reason := _skip_reason(rule, configured, context):
            skipped = RuleOutcome(rule=rule.name, subject=audit.path, outcome="skipped", reason=reason)
            judgement.outcomes.append(replace(skipped, inapplicable=reason == NOT_FOR_THIS_PURPOSE))
            continue
        if context.request.progress:
            context.request.progress(f"{audit.path}: {rule.name}", 0, 0)
        run = _RuleRun(rule, configured, audit, context)
        judgement.outcomes.append(run.execute())
        runs.append(run)
    for run in runs:
        judgement.findings += run.findings_with_advice()
        judgement.waived += run.waived
    return judgement


def describe_crash(error: Exception, redact: bool) -> str:
    """One line about a bug of ours. With COLSEL_LINT_TRACEBACK set, the error is raised instead."""
    if os.environ.get("COLSEL_LINT_TRACEBACK"):
        raise error
    if isinstance(error, MemoryError):
        return "ran out of memory; try --max-rows, or exclude columns"
    # Another library's message may quote a cell.
    detail = "" if redact else without_folders(" ".join(str(error).split()))[:_LONGEST_CRASH_MESSAGE]
    return f"{type(error).__name__}: {detail}".removesuffix(": ")


def _skip_reason(rule: Rule, configured: Configured, context: RuleContext) -> str | None:
    request = context.request
    if rule.name in request.skip:
        return f"{LEFT_OUT_BY} --skip"
    if request.only and rule.name not in request.only:
        return f"{LEFT_OUT_BY} --only"
    if configured.severity == "off":
        return f"{TURNED_OFF_IN} {configured.set_in}" if configured.set_in else NOT_FOR_THIS_PURPOSE
    return context.skip_reason


class _RuleRun:
    """One rule on one audit. Each finding goes into the audit at once, so that the rule can build on it."""

    def __init__(self, rule: Rule, configured: Configured, audit: Audit, context: RuleContext) -> None:
        self._rule = rule
        self._configured = configured
        self._audit = audit
        self._context = context
        self._redact = context.request.redact
        self._reading: Reading | None = None
        self._observations: list[Observation] = []  # one for each finding
        self.findings: list[Finding] = []
        self.waived: list[Waived] = []

    def execute(self) -> RuleOutcome:
        outcome = self._check()
        if outcome.conclusive:
            self._audit.waivers.note_judged(self._rule.name)
        if outcome.outcome != "crashed" and any(finding.severity != "note" for finding in self.findings):
            outcome = replace(outcome, outcome="failed")
        elif outcome.outcome == "passed":
            outcome = replace(outcome, reason=self._found_all_the_same())
        if self._reading:
            value, threshold = json_value(self._reading.value), json_value(self._reading.threshold)
            outcome = replace(outcome, quantity=self._reading.quantity, value=value, threshold=threshold)
        return replace(outcome, findings=len(self.findings), waived=len(self.waived))

    def findings_with_advice(self) -> list[Finding]:
        """What to drop and keep is worded last, when the drops of all rules are known."""
        findings = []
        for finding, observation in zip(self.findings, self._observations, strict=True):
            advice = advice_text(observation.drops, observation.keeps, self._audit.drops)
            findings.append(replace(finding, fix=f"{advice} {finding.fix}".strip()))
        return findings

    def _check(self) -> RuleOutcome:
        """Run the rule. The outcome says only how it ended: "passed" if it came to its end."""
        audit = self._audit
        outcome = RuleOutcome(rule=self._rule.name, subject=audit.path, outcome="passed")
        try:
            for item in self._rule.check(audit, self._configured.settings):
                if isinstance(item, Reading):
                    self._reading = item
                elif isinstance(item, ByColumn):
                    audit.by_column.append(item)
                else:
                    self._add(item)
        except Skipped as skipped:
            reason = str(skipped)
            if self._context.request.no_data and reason == Audit.NO_TABLE:
                reason = f"{LEFT_OUT_BY} --no-data"
            return replace(outcome, outcome="skipped", reason=reason, inapplicable=isinstance(skipped, Inapplicable))
        except InputError:
            raise
        except Exception as error:
            return replace(outcome, outcome="crashed", reason=describe_crash(error, self._redact))
        return outcome

    def _add(self, observation: Observation) -> None:
        audit, rule_name = self._audit, self._rule.name
        finding = self._finding(observation)
        if waived := audit.waivers.apply(replace(finding, fix=finding.fix or "Nothing: it is waived.")):
            self.waived.append(replace(waived, location=self._shareable(waived.location)))
            audit.waived.append(finding)
            return
        self._observations.append(observation)
        self.findings.append(finding)
        audit.findings.append(finding)
        record(audit.drops, [replace(drop, rule=rule_name) for drop in observation.drops])
        for name in observation.undecided:
            audit.undecided.setdefault(name, Undecided(name, observation.message, rule_name))

    def _finding(self, observation: Observation) -> Finding:
        rule, audit, context = self._rule, self._audit, self._context
        locations = observation.locations or (context.home or Location(audit.path),)
        evidence = observation.evidence if self._redact else observation.evidence | observation.private
        return Finding(
            rule=rule.name,
            severity=self._severity(observation),
            basis=observation.basis,
            message=observation.message,
            fix=observation.fix,
            why=rule.why.pick(audit.stance),
            measured=observation.measured,
            subject=audit.path,
            columns=tuple(observation.columns),
            locations=tuple(self._shareable(location) for location in locations),
            fingerprint=context.fingerprints.make(rule.name, context.anchor or audit.path, observation),
            evidence=json_value(evidence),
            size=json_value(observation.size),
            figures=shareable(observation.figures, self._redact),
        )

    def _severity(self, observation: Observation) -> Severity:
        assert self._configured.severity != "off"
        limits: list[Severity] = [self._configured.severity, observation.at_most]
        if observation.basis == "inferred":
            limits.append("warning")
        return min(limits, key=lambda severity: WEIGHT[severity])

    def _shareable(self, location: Location) -> Location:
        if self._redact or not location.excerpt:
            return replace(location, excerpt=None)
        return replace(location, excerpt=without_quoted_folders(location.excerpt))

    def _found_all_the_same(self) -> str | None:
        """What a rule that passed has found, such as "with 2 notes"."""
        found = []
        if self.findings:
            found.append(count(len(self.findings), "note"))
        if self.waived:
            found.append(count(len(self.waived), "waived finding"))
        return f"with {' and '.join(found)}" if found else None
