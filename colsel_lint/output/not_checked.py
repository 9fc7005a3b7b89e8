"""Lists of what a run did not check, for every format to show."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from colsel_lint.result import Location, Record, Subject
from colsel_lint.words import count, listing

MOST_NAMED = 3  # inputs or rules in one line


class Notice(NamedTuple):
    location: Location | None
    message: str  # begins with the place


class Skip(NamedTuple):
    """A reason that kept rules from judging, with the rules and the subjects that it applies to."""

    reason: str
    rules: list[str]
    subjects: list[str]


def failures(record: Record) -> list[Notice]:
    """The inputs that could not be read and the rules that crashed. Each makes a run incomplete."""
    notices = [Notice(problem.location, problem.message) for problem in record.problems]
    for outcome in record.rules:
        if outcome.outcome == "crashed":
            message = f"{outcome.subject}: the rule {outcome.rule} crashed: {outcome.reason}"
            notices.append(Notice(Location(outcome.subject), message))
    return notices


def unchecked_inputs(record: Record) -> list[Notice]:
    """The inputs that the rules could not judge. They keep a run from passing, but do not fail it."""
    subjects = [subject for subject in record.subjects if subject.unchecked]
    return [Notice(Location(subject.path), f"{subject.path}: {reason_and_remedy(subject)}") for subject in subjects]


def reason_and_remedy(subject: Subject) -> str:
    return "; ".join(filter(None, (subject.unchecked, subject.remedy)))


def unchecked_parts(record: Record) -> Iterator[str]:
    """A line for each thing that was left unchecked within the inputs, with the inputs that it applies to."""
    for table in record.tables:
        if table.is_sampled:
            yield f"{table.path}: only a sample of {table.rows:,} of its {table.total_rows:,} rows was checked"
    paths: dict[str, list[str]] = defaultdict(list)
    for subject in record.subjects:
        if subject.unchecked:
            paths[reason_and_remedy(subject)].append(subject.path)
        for reason in subject.not_checked:
            if reason != subject.unchecked:
                paths[reason].append(subject.path)
    for reason, inputs in paths.items():
        yield f"{listing(inputs, MOST_NAMED)}: {reason}"


def skips(record: Record) -> list[Skip]:
    """The skipped rules, by reason. A reason that is listed for the subject as a whole is not repeated."""
    listed = {
        (subject.path, reason) for subject in record.subjects for reason in (subject.unchecked, *subject.not_checked)
    }
    by_reason: dict[str, Skip] = {}
    for outcome in record.rules:
        reason = outcome.reason or "no reason was given"
        if outcome.outcome != "skipped" or outcome.inapplicable or (outcome.subject, reason) in listed:
            continue
        skip = by_reason.setdefault(reason, Skip(reason, [], []))
        skip.rules.append(outcome.rule)
        skip.subjects.append(outcome.subject)
    return [Skip(reason, _distinct(rules), _distinct(subjects)) for reason, rules, subjects in by_reason.values()]


def skipped_rules(record: Record) -> Iterator[str]:
    """A line for each reason, however many rules and files it applies to."""
    for skip in skips(record):
        where = f" on {listing(skip.subjects, MOST_NAMED)}" if len(record.subjects) > 1 else ""
        rules = listing(skip.rules) if len(skip.rules) <= MOST_NAMED else count(len(skip.rules), "rule")
        yield f"{rules}{where}: {skip.reason}"


def narrowing(record: Record) -> list[str]:
    """Each way in which the user made the audit check less than it can."""
    rules: dict[str | None, list[str]] = defaultdict(list)
    for outcome in record.rules:
        if outcome.left_out and outcome.rule not in rules[outcome.reason]:
            rules[outcome.reason].append(outcome.rule)
    lines = [f"{listing(names, most=len(names))}: {reason}" for reason, names in rules.items()]
    for table in record.tables:
        if table.is_sampled:
            lines.append(f"{table.path}: {table.rows:,} of {count(table.total_rows, 'row')}, by --max-rows")
    return _distinct(lines)


def _distinct(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))
