"""Page one: the verdict, what was audited, and what was not checked."""

from collections.abc import Iterator
from typing import NamedTuple

from colsel_lint.output import not_checked
from colsel_lint.output.verdict import count_by_severity, headline
from colsel_lint.report.typography import sentence
from colsel_lint.result import Experiment, Record, Subject
from colsel_lint.words import count, listing

_MOST_NAMED_FILES = 4
_MOST_TABLES_WITH_SIZE = 2
_MOST_UNCHECKED_IN_VERDICT = 2
# Rules that have nothing to judge merely because a plan does not mention a group, a time or serving data.
_EASILY_MISSED_RULES = ("split-ignores-groups", "split-ignores-time", "broken-relation")
# The short names that do not read well as they are.
_MODEL_TITLES = {
    "ols": "Linear regression",
    "logistic": "Logistic regression",
    "poisson": "Poisson regression",
    "negative_binomial": "Negative binomial regression",
    "gamma": "Gamma regression",
    "cox": "Cox proportional hazards",
}
_PURPOSES = {
    "predict": "To predict {target}",
    "interpret": "To explain {target}: the coefficients will be read",
}


class VerdictBox(NamedTuple):
    word: str
    tally: str
    detail: str


def verdict(record: Record) -> VerdictBox:
    tally = count_by_severity(record.findings) or "no findings"
    return VerdictBox(headline(record), tally, " ".join(_verdict_details(record)))


def _verdict_details(record: Record) -> Iterator[str]:
    for notice in not_checked.unchecked_inputs(record)[:_MOST_UNCHECKED_IN_VERDICT]:
        yield sentence(notice.message)
    if record.verdict == "incomplete":
        yield "Part of the audit could not be done, so it has not passed."
    elif record.fail_on == "never":
        yield "The gate was set never to fail."
    elif record.fail_on == "warning":
        yield "Warnings fail this audit, as errors do."
    elif record.verdict == "pass" and any(finding.severity == "warning" for finding in record.findings):
        yield "Only errors fail this audit. The warnings still need a decision."
    if record.baseline:
        new = sum(finding.status != "known" for finding in record.findings)
        yield f"Only what is new or worse since {record.baseline} counts: {count(new, 'finding')}."
    if record.waived:
        yield f"{count(len(record.waived), 'finding was', 'findings were')} waived."


def facts(record: Record) -> list[tuple[str, str]]:
    """What was audited, as labelled lines."""
    return [*_model_facts(record), *_data_facts(record), *_code_facts(record)]


def _model_facts(record: Record) -> Iterator[tuple[str, str]]:
    models = [subject for subject in audited(record) if subject.kind != "code"]
    if len(models) == 1:
        yield "Purpose", purpose(models[0])
        name = models[0].model or "None declared"
        yield "Model", _MODEL_TITLES.get(name, name)
    elif models:
        yield "Models", listing([f"{model.path} (to {model.purpose})" for model in models], _MOST_NAMED_FILES)


def _data_facts(record: Record) -> Iterator[tuple[str, str]]:
    sizes = {
        table.path: f"{table.path}: {count(table.total_rows, 'row')}, {count(len(table.columns), 'column')}"
        for table in record.tables
    }
    if len(sizes) > _MOST_TABLES_WITH_SIZE:
        yield "Data", listing(list(sizes), _MOST_NAMED_FILES)
    elif sizes:
        yield "Data", "; ".join(sizes.values())
    # Test rows, serving rows and joined labels. The many files of a folder or a glob are left to the appendix.
    files = [item.path for item in record.inputs if item.role == "data"]
    if set(sizes) < set(files):
        yield "Also read", listing([path for path in files if path not in sizes], _MOST_NAMED_FILES)


def _code_facts(record: Record) -> Iterator[tuple[str, str]]:
    if code := [item.path for item in record.inputs if item.role == "code"]:
        was_run = any(subject.kind == "run" for subject in record.subjects)
        yield "Code", f"{listing(code, _MOST_NAMED_FILES)} ({'watched as it ran' if was_run else 'read, not run'})"


def audited(record: Record) -> list[Subject]:
    return [subject for subject in record.subjects if subject.kind != "project"]


def purpose(subject: Subject) -> str:
    return _PURPOSES[subject.purpose].format(target=subject.target or "a target that was not named")


def has_run(experiment: Experiment) -> bool:
    return bool(experiment.figures) or any(value is not None for value in experiment.evidence.values())


def limits(record: Record) -> list[str]:
    """Everything that was left unchecked, the most serious first."""
    lines = [notice.message for notice in not_checked.failures(record)]
    lines += _missing_inputs(record)
    lines += _skipped_rules(record)
    lines += _unchecked_parts(record)
    if not record.measured and any(subject.declared for subject in record.subjects):
        lines.append("No experiment was run, so no score was measured")
    lines += _rules_with_nothing_to_judge(record)
    return list(dict.fromkeys(map(sentence, lines)))


def _missing_inputs(record: Record) -> Iterator[str]:
    for table in record.tables:
        if table.is_sampled:
            yield f"Only a sample of {table.path} was checked: {table.rows:,} of {count(table.total_rows, 'row')}"
    if not record.tables:
        yield "No table was read, so nothing is known about the columns"
    elif all(subject.kind == "table" for subject in audited(record)):
        yield "No plan or code was given, so nothing is known about how the model is fitted and scored"


def _skipped_rules(record: Record) -> Iterator[str]:
    for skip in sorted(not_checked.skips(record), key=lambda skip: -len(skip.rules)):
        first = skip.rules[0]
        rules = f"The rule {first} was" if len(skip.rules) == 1 else f"{len(skip.rules)} rules, such as {first}, were"
        where = f" for {listing(skip.subjects, most=2)}" if len(skip.subjects) < len(audited(record)) else ""
        yield f"{rules} skipped{where}: {skip.reason}"


def _unchecked_parts(record: Record) -> Iterator[str]:
    parts: list[tuple[str, str]] = []
    for subject in record.subjects:
        parts += [(subject.path, reason) for reason in subject.not_checked]
        not_run = [experiment for experiment in subject.experiments if not has_run(experiment)]
        parts += [(subject.path, f"{experiment.title}: {experiment.summary}") for experiment in not_run]
    parts += [(table.path, limit) for table in record.tables for limit in table.limits]

    has_one_subject = len(audited(record)) == 1
    for path, text in parts:
        is_full_sentence = text[:1].isupper()
        needs_no_path = text.startswith(path) or (has_one_subject and is_full_sentence)
        yield text if needs_no_path else f"{path}: {text}"


def _rules_with_nothing_to_judge(record: Record) -> Iterator[str]:
    """That may be only because the plan leaves something out, so readers are told."""
    applicable = {outcome.rule for outcome in record.rules if not outcome.inapplicable}
    reasons = {outcome.rule: outcome.reason or "" for outcome in record.rules if outcome.rule not in applicable}
    if not reasons:
        return
    examples = [reasons[rule] for rule in _EASILY_MISSED_RULES if reasons.get(rule)] or list(reasons.values())[:1]
    lead = "; for instance, " if len(reasons) > len(examples) else ": "
    yield f"{count(len(reasons), 'rule')} had nothing to judge{lead}{listing(examples)}"
