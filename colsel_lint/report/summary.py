"""Page one: the verdict, what the model is for, and what was not checked."""

from collections import Counter
from dataclasses import dataclass

from colsel_lint.output import wording
from colsel_lint.output.verdict import headline
from colsel_lint.report.text import sentence
from colsel_lint.result import Experiment, Record, Subject
from colsel_lint.words import count, listing

_EASILY_LEFT_OUT = ("split-ignores-groups", "split-ignores-time", "broken-relation")
_PURPOSES = {
    "predict": "To predict {target}",
    "interpret": "To explain {target}: the coefficients will be read",
}


@dataclass(frozen=True)
class Verdict:
    word: str
    tally: str
    detail: str


def verdict(record: Record) -> Verdict:
    found = Counter(finding.severity for finding in record.findings)
    tally = listing([count(found[kind], kind) for kind in ("error", "warning", "note") if found[kind]])
    detail = []
    if record.verdict == "incomplete":
        detail.append("Part of the audit could not be done, so it has not passed.")
    elif record.fail_on == "never":
        detail.append("The gate was set never to fail.")
    elif record.fail_on == "warning":
        detail.append("Warnings fail this audit, as errors do.")
    elif record.verdict == "pass" and found["warning"]:
        detail.append("Only errors fail this audit. The warnings still need a decision.")
    detail[:0] = [sentence(text) for _, text in wording.unchecked(record)[:2]]
    if record.baseline:
        fresh = sum(finding.status != "known" for finding in record.findings)
        detail.append(f"Only what is new or worse since {record.baseline} counts: {count(fresh, 'finding')}.")
    if record.waived:
        detail.append(f"{count(len(record.waived), 'finding was', 'findings were')} waived.")
    return Verdict(headline(record), tally or "no findings", " ".join(detail))


def facts(record: Record) -> list[tuple[str, str]]:
    """What was audited, as labelled lines."""
    subjects = audited(record)
    models = [subject for subject in subjects if subject.kind != "code"]
    code = [item.path for item in record.inputs if item.role == "code"]
    lines = []
    if len(models) == 1:
        lines += [("Purpose", purpose(models[0])), ("Model", models[0].model or "None declared")]
    elif models:
        lines.append(("Models", listing([f"{model.path} (to {model.purpose})" for model in models], 4)))
    shapes = {
        table.path: f"{table.path}: {count(table.total_rows, 'row')}, {count(len(table.columns), 'column')}"
        for table in record.tables
    }
    if shapes:
        lines.append(("Data", "; ".join(shapes.values()) if len(shapes) < 3 else listing(list(shapes), 4)))
    files = [item.path for item in record.inputs if item.role == "data"]
    # Test rows, serving rows and joined labels. The many files of a folder or a glob are left to the appendix.
    if set(shapes) < set(files):
        lines.append(("Also read", listing([path for path in files if path not in shapes], 4)))
    was_run = any(subject.kind == "run" for subject in subjects)
    if code:
        lines.append(("Code", f"{listing(code, 4)} ({'watched as it ran' if was_run else 'read, not run'})"))
    return lines


def audited(record: Record) -> list[Subject]:
    return [subject for subject in record.subjects if subject.kind != "project"]


def purpose(subject: Subject) -> str:
    return _PURPOSES[subject.purpose].format(target=subject.target or "a target that was not named")


def has_run(experiment: Experiment) -> bool:
    return bool(experiment.figures) or any(value is not None for value in experiment.evidence.values())


def gaps(record: Record) -> list[str]:
    """Everything that was left unchecked, the gravest first."""
    several, skip_reasons = len(audited(record)) > 1, {one.reason for one in record.rules}

    def about(path: str, text: str) -> str:
        stands_alone = text.startswith(path) or (text[:1].isupper() and not several)
        return sentence(text if stands_alone else f"{path}: {text}")

    lines = [sentence(problem.message) for problem in record.problems]
    lines += [
        about(one.subject, f"The rule {one.rule} crashed: {one.reason}")
        for one in record.rules
        if one.outcome == "crashed"
    ]
    lines += [
        f"Only a sample of {table.path} was checked: {table.rows:,} of {count(table.total_rows, 'row')}."
        for table in record.tables
        if table.rows < table.total_rows
    ]
    if not record.tables:
        lines.append("No table was read, so nothing is known about the columns.")
    elif all(subject.kind == "table" for subject in audited(record)):
        lines.append("No plan or code was given, so nothing is known about how the model is fitted and scored.")
    lines += _skipped(record)
    for subject in record.subjects:
        lines += [about(subject.path, text) for text in subject.not_checked if text not in skip_reasons]
        lines += [about(subject.path, f"{one.title}: {one.summary}") for one in subject.experiments if not has_run(one)]
    lines += [about(table.path, text) for table in record.tables for text in table.limits]
    if not record.measured and any(subject.declared for subject in record.subjects):
        lines.append("No experiment was run, so no score was measured.")
    return list(dict.fromkeys(lines + _idle(record)))


def _idle(record: Record) -> list[str]:
    """Rules with nothing to judge in any input. That may be only because the plan is silent, so readers are told."""
    busy = {one.rule for one in record.rules if not one.inapplicable}
    idle = {one.rule: one.reason or "" for one in record.rules if one.rule not in busy}
    silences = [reason for rule in _EASILY_LEFT_OUT if (reason := idle.get(rule))] or list(idle.values())[:1]
    lead = "; for instance, " if len(idle) > len(silences) else ": "
    return [f"{count(len(idle), 'rule')} had nothing to judge{lead}{listing(silences)}."] if idle else []


def _skipped(record: Record) -> list[str]:
    lines = []
    for reason, names, subjects in sorted(wording.skips(record), key=lambda skip: -len(skip[1])):
        where = f" for {listing(subjects, 2)}" if len(subjects) < len(audited(record)) else ""
        first = names[0]
        which = f"The rule {first} was" if len(names) == 1 else f"{len(names)} rules, such as {first}, were"
        lines.append(sentence(f"{which} skipped{where}: {reason}"))
    return lines
