"""Runs the rules on one audit, and makes findings of what they observe."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.catalogue import catalogue
from colsel_lint.engine.evidence import strict
from colsel_lint.engine.paths import without_folders, without_quoted_folders
from colsel_lint.engine.request import Request
from colsel_lint.engine.rule import ByColumn, Inapplicable, Observation, Reading, Rule, Skipped
from colsel_lint.engine.settings import Configured, configure
from colsel_lint.errors import InputError
from colsel_lint.figures import shareable
from colsel_lint.plan.policy import Policy
from colsel_lint.result import WEIGHT, Finding, Location, Outcome, RuleOutcome, Severity, Undecided, Waived
from colsel_lint.words import count

NOT_FOR_THIS_PURPOSE = "off for this purpose"


@dataclass
class Judgement:
    findings: list[Finding] = field(default_factory=list)
    waived: list[Waived] = field(default_factory=list)
    outcomes: list[RuleOutcome] = field(default_factory=list)


class Fingerprints:
    """Names findings so that the name survives edits elsewhere, and no two faults in a run share one."""

    def __init__(self, anchored: Callable[[str], str] = str) -> None:
        self._seen: Counter[tuple[str, str | None]] = Counter()
        self._anchored = anchored

    def make(self, rule: str, subject: str, observation: Observation) -> str:
        path = self._anchored(observation.origin) if observation.origin else subject
        identity = json.dumps([rule, path, sorted(observation.columns), observation.key])
        counted = identity, observation.origin and subject
        self._seen[counted] += 1
        return hashlib.sha256(f"{identity}{self._seen[counted]}".encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class Context:
    """What the engine knows about a subject, and rules need not."""

    request: Request = field(default_factory=Request)
    policies: Sequence[Policy] = ()
    anchor: str | None = None  # the path in fingerprints, if not the audit's
    home: Location | None = None  # where a finding with no location of its own is shown
    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    unjudged: str | None = None  # why no rule has anything to go on


def run_rules(audit: Audit, context: Context | None = None, rules: Sequence[Rule] | None = None) -> Judgement:
    """Run `rules`, by default all of them, in the order given."""
    context = context or Context()
    judgement = Judgement()
    for rule in [entry.rule for entry in catalogue().values()] if rules is None else rules:
        configured = configure(rule, audit.stance, context.policies)
        reason = _why_not(rule, configured, context)
        if reason is None:
            _run(rule, configured, audit, context, judgement)
        else:
            skipped = RuleOutcome(rule=rule.name, subject=audit.path, outcome="skipped", reason=reason)
            judgement.outcomes.append(replace(skipped, inapplicable=reason == NOT_FOR_THIS_PURPOSE))
    return judgement


def describe_crash(error: Exception, redact: bool) -> str:
    """Words for a fault of ours. COLSEL_LINT_TRACEBACK lets it through instead, for whoever is to mend it."""
    if os.environ.get("COLSEL_LINT_TRACEBACK"):
        raise error
    if isinstance(error, MemoryError):
        return "ran out of memory; try --max-rows, or exclude columns"
    # Another library's message may quote a cell.
    detail = "" if redact else without_folders(" ".join(str(error).split()))[:300]
    return f"{type(error).__name__}: {detail}".removesuffix(": ")


def _why_not(rule: Rule, configured: Configured, context: Context) -> str | None:
    request = context.request
    if rule.name in request.skip:
        return "left out by --skip"
    if request.only and rule.name not in request.only:
        return "left out by --only"
    if configured.severity == "off":
        return f"turned off in {configured.set_in}" if configured.set_in else NOT_FOR_THIS_PURPOSE
    return context.unjudged


def _run(rule: Rule, configured: Configured, audit: Audit, context: Context, judgement: Judgement) -> None:
    if context.request.progress:
        context.request.progress(f"{audit.path}: {rule.name}", 0, 0)
    findings: list[Finding] = []
    waived: list[Waived] = []
    reading: Reading | None = None
    outcome: Outcome = "passed"
    reason: str | None = None
    inapplicable = False
    try:
        for item in rule.check(audit, configured.settings):
            if isinstance(item, Reading):
                reading = item
                continue
            if isinstance(item, ByColumn):
                audit.by_column.append(item)
                continue
            finding = _finding(rule, item, configured, audit, context)
            if waiver := audit.waivers.apply(finding):
                waived.append(replace(waiver, location=_shareable(waiver.location, context.request.redact)))
                audit.waived.append(finding)
                continue
            findings.append(finding)
            audit.findings.append(finding)
            for drop in item.drops:
                audit.drops.setdefault(drop.column, replace(drop, rule=rule.name))
            for name in item.undecided:
                audit.undecided.setdefault(name, Undecided(name, item.message, rule.name))
    except Skipped as skipped:
        outcome, reason, inapplicable = "skipped", str(skipped), isinstance(skipped, Inapplicable)
        if context.request.no_data and audit.measurements is None and reason == Audit.NO_TABLE:
            reason = "left out by --no-data"
    except InputError:
        raise
    except Exception as error:
        outcome, reason = "crashed", describe_crash(error, context.request.redact)

    if outcome == "passed" or inapplicable:
        audit.waivers.note_judged(rule.name)
    if outcome != "crashed" and any(finding.severity != "note" for finding in findings):
        outcome = "failed"
    elif outcome == "passed" and (findings or waived):
        found = [count(len(findings), "note")] * bool(findings) + [count(len(waived), "waived finding")] * bool(waived)
        reason = f"with {' and '.join(found)}"

    judgement.findings += findings
    judgement.waived += waived
    judgement.outcomes.append(
        RuleOutcome(
            rule=rule.name,
            subject=audit.path,
            outcome=outcome,
            reason=reason,
            inapplicable=inapplicable,
            findings=len(findings),
            waived=len(waived),
            quantity=reading.quantity if reading else None,
            value=strict(reading.value) if reading else None,
            threshold=strict(reading.threshold) if reading else None,
        )
    )


def _finding(rule: Rule, seen: Observation, configured: Configured, audit: Audit, context: Context) -> Finding:
    assert configured.severity != "off"
    caps: list[Severity] = [configured.severity, seen.at_most, "warning" if seen.basis == "inferred" else "error"]
    locations = seen.locations or (context.home or Location(audit.path),)
    redact = context.request.redact
    return Finding(
        rule=rule.name,
        severity=min(caps, key=WEIGHT.__getitem__),
        basis=seen.basis,
        message=seen.message,
        fix=seen.fix,
        why=rule.why.pick(audit.stance),
        measured=seen.measured,
        subject=audit.path,
        columns=tuple(seen.columns),
        locations=tuple(_shareable(place, redact) for place in locations),
        fingerprint=context.fingerprints.make(rule.name, context.anchor or audit.path, seen),
        evidence=strict(seen.evidence if redact else {**seen.evidence, **seen.private}),
        size=strict(seen.size),
        figures=shareable(seen.figures, redact),
    )


def _shareable(place: Location, redact: bool) -> Location:
    return replace(place, excerpt=without_quoted_folders(place.excerpt) if place.excerpt and not redact else None)
