"""The parts after the findings: the experiments, and every rule's outcome."""

from collections import Counter, defaultdict
from typing import NamedTuple

from colsel_lint.report.evidence_tables import Evidence, arrange
from colsel_lint.report.figure_list import FigureList, NumberedFigure
from colsel_lint.report.front_page import has_run
from colsel_lint.result import Experiment, Record, RuleOutcome, Subject
from colsel_lint.words import count, precise

_WORST_FIRST = ("crashed", "failed", "warned", "noted", "passed", "skipped")
_MOST_REASONS = 3  # for which one rule was skipped


class RuleLine(NamedTuple):
    rules: list[str]  # several, where there is one thing to say of them all
    outcome: str
    remark: str
    value: str = ""
    threshold: str = ""


class ExperimentSection(NamedTuple):
    subject: Subject
    experiment: Experiment
    figures: tuple[NumberedFigure, ...]
    evidence: Evidence

    @property
    def is_repeat(self) -> bool:
        """Whether findings have shown all of its plots already, and it has no table of coefficients."""
        has_new_plot = any(figure.image for figure in self.figures)
        return bool(self.figures) and not has_new_plot and not self.evidence.coefficients


def experiments(record: Record, figure_list: FigureList) -> list[ExperimentSection]:
    sections = [
        ExperimentSection(subject, experiment, figure_list.add(experiment.figures), arrange(experiment.evidence))
        for subject in record.subjects
        for experiment in subject.experiments
        if has_run(experiment)
    ]
    return [section for section in sections if not section.is_repeat]


def rule_lines(record: Record) -> list[RuleLine]:
    """A line for each rule, over all inputs, the worst outcome first."""
    by_rule: dict[str, list[RuleOutcome]] = defaultdict(list)
    for one in record.rules:
        by_rule[one.rule].append(one)
    with_errors = {finding.rule for finding in record.findings if finding.severity == "error"}
    lines: list[RuleLine] = []
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for rule, outcomes in by_rule.items():
        worst = min(outcomes, key=lambda one: (_WORST_FIRST.index(one.outcome), one.value is None))
        value, threshold = ("" if one is None else precise(one) for one in (worst.value, worst.threshold))
        if worst.outcome == "skipped":
            reasons = list(dict.fromkeys(one.reason or "" for one in outcomes))
            alike["skipped", "; ".join(reasons[:_MOST_REASONS])].append(rule)
        elif worst.outcome == "passed" and not (value or threshold):
            alike["passed", _remark(worst, outcomes) or "nothing was found"].append(rule)
        else:
            lines.append(
                RuleLine([rule], _outcome(worst, rule in with_errors), _remark(worst, outcomes), value, threshold)
            )
    lines += [RuleLine(rules, ended, remark) for (ended, remark), rules in alike.items()]
    return sorted(lines, key=lambda line: _WORST_FIRST.index(line.outcome))


def _outcome(worst: RuleOutcome, has_errors: bool) -> str:
    """Finer words than the record's.

    "failed" must not stand in a report that passed with warnings, nor "passed" beside a value past its threshold.
    """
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
        parts.append(", ".join(f"{kind} on {count(tally[kind], 'input')}" for kind in _WORST_FIRST if tally[kind]))
        quantity = quantity and f"{quantity} in {worst.subject}"
    return "; ".join(filter(None, [*parts, quantity]))
