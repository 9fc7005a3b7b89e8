"""Writes a reviewer's decision on a stored result."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from colsel_lint import __version__
from colsel_lint.engine.paths import absolute, is_url
from colsel_lint.errors import InputError
from colsel_lint.output.atomic_write import write_whole
from colsel_lint.output.json import TOOL, load_record
from colsel_lint.output.not_checked import narrowing
from colsel_lint.output.verdict import has_passed
from colsel_lint.report import stamp
from colsel_lint.report.signoff import ssh, statement
from colsel_lint.report.signoff.statement import Resource, name_from, subject
from colsel_lint.result import Record
from colsel_lint.words import count, listing


@dataclass(frozen=True)
class Decision:
    reviewer: str
    decision: str  # "approve" or "reject"
    reason: str | None = None
    conditions: Sequence[str] = ()


def sign(
    result: Path, decision: Decision, key: Path, output: Path, reports: Sequence[Path] = (), root: Path | None = None
) -> list[Resource]:
    """Writes the statement and its signature, and returns what they cover."""
    record, folder = load_record(result), output.parent
    _require_grounds(record, decision, result.name)
    root = root or _find_root(record, result)
    inputs = _inputs(record, root, folder, result.name)
    of_many_files = {table.path for table in record.tables} - {item.path for item in record.inputs}
    tables = sorted(_name(path, root, folder) for path in of_many_files)
    searches = [asdict(replace(one, folder=_name(one.folder, root, folder))) for one in record.searches]
    if stale := [*statement.changes(folder, inputs, tables), *statement.additions(folder, searches)]:
        advice = "Run the audit again, or give --root, the folder in which it ran"
        raise InputError(f"does not describe the files as they are: {listing(stale, 4)}. {advice}", result.name)

    digest = stamp.result_digest(json.loads(result.read_bytes()))
    made = [(result, "result"), *((path, "report") for path in _reports(result, reports, digest))]
    subjects = inputs + [subject(name_from(folder, path), statement.sha256(path), role) for path, role in made]
    _require_free(output, decision.reviewer)

    found = Counter(finding.severity for finding in record.findings)
    predicate = {
        "reviewer": decision.reviewer,
        "decision": decision.decision,
        "reason": decision.reason,
        "conditions": list(decision.conditions),
        "date": stamp.now().strftime("%Y-%m-%dT%H:%M:%SZ"),
        "verdict": record.verdict,
        "open": {"errors": found["error"], "warnings": found["warning"], "notes": found["note"]},
        "waived": len(record.waived),
        "resultDigest": digest,
        "tablesOfManyFiles": tables,
        "searches": searches,
        "narrowing": narrowing(record),
        "tool": {"name": TOOL, "version": __version__},
    }
    body = {
        "_type": statement.STATEMENT_TYPE,
        "subject": subjects,
        "predicateType": statement.PREDICATE_TYPE,
        "predicate": predicate,
    }
    text = (json.dumps(body, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
    signature = ssh.sign(text, key)
    write_whole(output, text)
    write_whole(statement.signature_path(output), signature)
    return subjects


def _require_grounds(record: Record, decision: Decision, shown: str) -> None:
    if not decision.reviewer.strip():
        raise InputError("--reviewer must name the reviewer, as the allowed-signers file does")
    if decision.decision != "approve" or (decision.reason or "").strip():
        return
    if errors := sum(finding.severity == "error" for finding in record.findings):
        raise InputError(f"has {count(errors, 'open error')}; to approve it all the same, say why with --reason", shown)
    if narrowed := narrowing(record):
        problem = f"was narrowed ({'; '.join(narrowed)}); to approve it all the same, say why with --reason"
        raise InputError(problem, shown)
    if not has_passed(record):
        raise InputError("has not passed; to approve it all the same, say why with --reason", shown)


def _find_root(record: Record, result: Path) -> Path:
    """The folder in which the audit ran, from which the result names its inputs."""
    folders = [Path.cwd(), *absolute(result).parents]
    return max(folders, key=lambda folder: sum((folder / item.path).is_file() for item in record.inputs))


def _inputs(record: Record, root: Path, folder: Path, shown: str) -> list[Resource]:
    subjects = {}
    for item in record.inputs:
        if item.role == "matrix":  # its hash is in the result, which is signed
            continue
        if item.sha256 is None:
            raise InputError(f"has no hash of {item.path}; save it to a file, and audit that", shown)
        name = _name(item.path, root, folder)
        subjects[name] = subject(name, item.sha256, item.role)
    return list(subjects.values())


def _name(shown: str, root: Path, folder: Path) -> str:
    return shown if is_url(shown) else name_from(folder, root / shown)


def _reports(result: Path, named: Sequence[Path], digest: str) -> list[Path]:
    beside = [path for suffix in (".html", ".pdf") if (path := result.with_suffix(suffix)).is_file()]
    reports = list(dict.fromkeys(map(absolute, named or beside)))
    for path in reports:
        if not path.is_file():
            raise InputError("no such report", path.name)
        if digest.encode() not in path.read_bytes():
            raise InputError(f"was not made from {result.name}; write both with one `report` command", path.name)
    return reports


def _require_free(output: Path, reviewer: str) -> None:
    """Reviewers may replace their own decision, and nothing else."""
    if not output.exists():
        return
    with suppress(OSError, ValueError, LookupError, TypeError):
        if json.loads(output.read_bytes())["predicate"]["reviewer"] == reviewer:
            return
    raise InputError(f"exists, and is not a sign-off by {reviewer}; name another file with --output", output.name)
