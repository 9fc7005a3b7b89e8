"""The parts after the findings: the experiments, which columns to keep, and every rule's outcome."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from colsel_lint.figures import Intervals, Series
from colsel_lint.report.evidence import Evidence, arrange
from colsel_lint.report.gallery import Gallery, Plate
from colsel_lint.report.summary import has_run
from colsel_lint.report.text import precise
from colsel_lint.result import ColumnSummary, Experiment, Outcome, Record, RuleOutcome, Subject, TableSummary
from colsel_lint.words import count

MOST_TABLES = 20
_GRAVEST_FIRST: tuple[Outcome, ...] = ("crashed", "failed", "passed", "skipped")


@dataclass(frozen=True)
class Advice:
    table: TableSummary
    features: int
    kept: list[str]
    others: list[ColumnSummary]  # the target, and whatever else is no feature
    plates: tuple[Plate, ...]


@dataclass(frozen=True)
class RuleLine:
    rules: list[str]  # several, where there is one thing to say of them all
    outcome: Outcome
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
    return [entry for entry in hung if not entry[2] or any(plate.svg for plate in entry[2])]


def advice(record: Record, gallery: Gallery) -> list[Advice]:
    made = []
    for table in record.tables[:MOST_TABLES]:
        dropped = {drop.column for drop in table.drops}
        features = [column.name for column in table.columns if column.role == "feature"]
        others = [column for column in table.columns if column.role != "feature"]
        kept = [name for name in features if name not in dropped]
        made.append(Advice(table, len(features), kept, others, gallery.hang(_clean_vifs(record, table))))
    return made


def _clean_vifs(record: Record, table: TableSummary) -> list[Intervals]:
    """The evidence for a pass. After a drop these VIFs would be out of date, and a finding brings its own plot."""
    outcome = next((one for one in record.rules if (one.rule, one.subject) == ("high-vif", table.subject)), None)
    vifs = {column.name: column.vif ** (1 / (column.vif_df or 1)) for column in table.columns if column.vif}
    if not outcome or outcome.outcome != "passed" or outcome.findings or len(vifs) < 2:
        return []
    if any(drop.column in vifs for drop in table.drops):
        return []
    names = sorted(vifs, key=lambda name: -vifs[name])[:8]
    which = "The VIF of each column" if len(names) == len(vifs) else f"The {len(names)} highest of {len(vifs):,} VIFs"
    figure = Intervals(
        caption=f"{which}. At 1 a column shares nothing with the others; a category counts as a whole",
        names=names,
        series=[Series(label="VIF", values=[vifs[name] for name in names])],
        axis_label="VIF",
        log=True,
        reference=outcome.threshold,
        reference_label="threshold",
    )
    return [figure]


def rule_lines(record: Record) -> list[RuleLine]:
    """A line for each rule, over all inputs, the gravest first."""
    by_rule: dict[str, list[RuleOutcome]] = defaultdict(list)
    for outcome in record.rules:
        by_rule[outcome.rule].append(outcome)
    lines: list[RuleLine] = []
    alike: dict[tuple[Outcome, str], list[str]] = defaultdict(list)
    for rule, outcomes in by_rule.items():
        worst = min(outcomes, key=lambda one: (_GRAVEST_FIRST.index(one.outcome), one.value is None))
        value, threshold = ("" if one is None else precise(one) for one in (worst.value, worst.threshold))
        if worst.outcome == "skipped":
            alike["skipped", "; ".join(list(dict.fromkeys(one.reason or "" for one in outcomes))[:3])].append(rule)
        elif worst.outcome == "passed" and not (value or threshold):
            alike["passed", _remark(worst, outcomes) or "nothing was found"].append(rule)
        else:
            lines.append(RuleLine([rule], worst.outcome, _remark(worst, outcomes), value, threshold))
    lines += [RuleLine(rules, outcome, remark) for (outcome, remark), rules in alike.items()]
    return sorted(lines, key=lambda line: _GRAVEST_FIRST.index(line.outcome))


def _remark(worst: RuleOutcome, outcomes: list[RuleOutcome]) -> str:
    parts = [count(sum(one.findings for one in outcomes), "finding") if worst.outcome == "failed" else worst.reason]
    quantity = worst.quantity if worst.value is not None or worst.threshold is not None else None
    if len(outcomes) > 1:
        tally = Counter(one.outcome for one in outcomes)
        parts.append(", ".join(f"{kind} on {count(tally[kind], 'input')}" for kind in _GRAVEST_FIRST if tally[kind]))
        quantity = quantity and f"{quantity} in {worst.subject}"
    return "; ".join(filter(None, [*parts, quantity]))
