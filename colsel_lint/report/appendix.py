"""The parts after the findings: the experiments, and every rule's outcome."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from colsel_lint.report.evidence import Evidence, arrange
from colsel_lint.report.gallery import Gallery, Plate
from colsel_lint.report.summary import has_run
from colsel_lint.result import Experiment, Record, RuleOutcome, Subject
from colsel_lint.words import count, precise

_GRAVEST_FIRST = ("crashed", "failed", "warned", "noted", "passed", "skipped")


@dataclass(frozen=True)
class RuleLine:
    rules: list[str]  # several, where there is one thing to say of them all
    outcome: str
    remark: str
    value: str = ""
    threshold: str = ""


def experiments(record: Record, gallery: Gallery) -> list[tuple[Subject, Experiment, tuple[Plate, ...], Evidence]]:
    """Those that ran, but for any whose plots a finding has shown already."""
    hung = [
        (subject, experiment, gallery.hang(experiment.figures), arrange(experiment.evidence))
        for subject in record.subjects
        for experiment in subject.experiments
        if has_run(experiment)
    ]
    return [entry for entry in hung if not entry[2] or entry[3].coefficients or any(plate.image for plate in entry[2])]


def rule_lines(record: Record) -> list[RuleLine]:
    """A line for each rule, over all inputs, the gravest first."""
    by_rule: dict[str, list[RuleOutcome]] = defaultdict(list)
    for one in record.rules:
        by_rule[one.rule].append(one)
    with_errors = {finding.rule for finding in record.findings if finding.severity == "error"}
    lines: list[RuleLine] = []
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for rule, outcomes in by_rule.items():
        worst = min(outcomes, key=lambda one: (_GRAVEST_FIRST.index(one.outcome), one.value is None))
        value, threshold = ("" if one is None else precise(one) for one in (worst.value, worst.threshold))
        if worst.outcome == "skipped":
            alike["skipped", "; ".join(list(dict.fromkeys(one.reason or "" for one in outcomes))[:3])].append(rule)
        elif worst.outcome == "passed" and not (value or threshold):
            alike["passed", _remark(worst, outcomes) or "nothing was found"].append(rule)
        else:
            lines.append(
                RuleLine([rule], _outcome(worst, rule in with_errors), _remark(worst, outcomes), value, threshold)
            )
    lines += [RuleLine(rules, ended, remark) for (ended, remark), rules in alike.items()]
    return sorted(lines, key=lambda line: _GRAVEST_FIRST.index(line.outcome))


def _outcome(worst: RuleOutcome, has_errors: bool) -> str:
    """Finer words than the record's, so that "failed" never stands in a report that passed with warnings, and
    "passed" never beside a value past its threshold."""
    if worst.outcome == "failed" and not has_errors:
        return "warned"
    if worst.outcome == "passed" and (worst.findings or worst.waived):
        return "noted"
    return worst.outcome


def _remark(worst: RuleOutcome, outcomes: list[RuleOutcome]) -> str:
    parts = [count(sum(one.findings for one in outcomes), "finding") if worst.outcome == "failed" else worst.reason]
    quantity = worst.quantity if worst.value is not None or worst.threshold is not None else None
    if len(outcomes) > 1:
        tally: Counter[str] = Counter(one.outcome for one in outcomes)
        parts.append(", ".join(f"{kind} on {count(tally[kind], 'input')}" for kind in _GRAVEST_FIRST if tally[kind]))
        quantity = quantity and f"{quantity} in {worst.subject}"
    return "; ".join(filter(None, [*parts, quantity]))
