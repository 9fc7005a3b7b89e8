"""Checks that a sign-off is a valid approval, and that nothing it covers has changed."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from colsel_lint.errors import InputError
from colsel_lint.report.signoff import ssh, statement


@dataclass(frozen=True)
class Verification:
    problems: list[str]
    # Empty unless the signature is good: until then nothing in the statement can be believed.
    predicate: dict[str, Any] = field(default_factory=dict)
    covered: list[str] = field(default_factory=list)


def verify(path: Path, allowed_signers: Path) -> Verification:
    text, signature_file = _read(path), statement.signature_path(path)
    _read(allowed_signers)
    if not signature_file.is_file():
        return Verification([f"the signature, {signature_file.name}, is missing"])
    signature = _read(signature_file)
    if not ssh.matches(text, signature):
        return Verification([f"{path.name} does not match its signature: one of them was edited after signing"])
    try:
        body = json.loads(text)
        if (body["_type"], body["predicateType"]) != (statement.STATEMENT_TYPE, statement.PREDICATE_TYPE):
            raise InputError(f"is a statement of an unknown type, {body['predicateType']}", path.name)
        predicate, subjects = body["predicate"], body["subject"]
        if refusal := ssh.why_not_by(predicate["reviewer"], text, signature, allowed_signers):
            return Verification([f"it was signed with a key that {refusal}"])
        problems = list(statement.changes(path.parent, subjects, predicate["tablesOfManyFiles"]))
        problems += statement.additions(path.parent, predicate.get("searches", ()))
        if predicate["decision"] != "approve":
            problems.insert(0, f"{predicate['reviewer']} rejected the audit on {predicate['date'][:10]}")
        return Verification(problems, predicate, [one["name"] for one in subjects])
    except (ValueError, LookupError, TypeError) as error:
        raise InputError("is signed, but is not a sign-off that `colsel-lint sign` wrote", path.name) from error


def _read(path: Path) -> bytes:
    """We write LF only, so undoing git's conversion to CRLF gives back the bytes that were signed."""
    try:
        return path.read_bytes().replace(b"\r\n", b"\n")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path.name) from error
