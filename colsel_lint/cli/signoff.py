"""`colsel-lint sign` and `verify`: a reviewer's decision, and the check that it still holds."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from colsel_lint.cli import terminal
from colsel_lint.output.plain_text import escape_controls
from colsel_lint.words import count, listing

_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command()
@click.argument("result", type=_FILE)
@click.option("--reviewer", required=True, metavar="ID", help="As the allowed-signers file names them.")
@click.option("--decision", required=True, type=click.Choice(["approve", "reject"]), help="The reviewer's decision.")
@click.option("--key", required=True, type=_FILE, help="A private SSH key, or a public one that ssh-agent holds.")
@click.option("--reason", metavar="TEXT", help="Required to approve an audit that has not passed, or was narrowed.")
@click.option("--condition", "conditions", metavar="TEXT", multiple=True, help="Of the approval. May be repeated.")
@click.option(
    "--report", "reports", type=_FILE, multiple=True, help="To cover.  [default: the .html and .pdf beside RESULT]"
)
@click.option("--root", type=click.Path(file_okay=False, path_type=Path), help="The folder in which the audit ran.")
@click.option("-o", "--output", type=_FILE, help="The statement.  [default: audit.signoff.json for audit.json]")
def sign(
    result: Path,
    reviewer: str,
    decision: str,
    key: Path,
    reason: str | None,
    conditions: tuple[str, ...],
    reports: tuple[Path, ...],
    root: Path | None,
    output: Path | None,
) -> None:
    """Sign a decision on an audit's JSON result.

    The signature covers the result, its reports, and the data, plan and code that were audited.
    """
    from colsel_lint.report.signoff.sign import Decision, sign

    output = output or result.with_suffix(".signoff.json")
    subjects = sign(result, Decision(reviewer, decision, reason, conditions), key, output, reports, root)
    covered = listing([subject["name"] for subject in subjects])
    terminal.show(escape_controls(f"Wrote {output} and its .sig, which cover {covered}."))


@click.command()
@click.argument("signoff", type=_FILE)
@click.option("--allowed-signers", required=True, type=_FILE, help="Reviewers and their keys, in OpenSSH's format.")
def verify(signoff: Path, allowed_signers: Path) -> None:
    """Check that a sign-off is a valid approval of the files as they are now.

    Exits with 0 if it is, 1 if it is not, and 2 if it could not be checked.
    """
    from colsel_lint.report.signoff.verify import verify

    checked = verify(signoff, allowed_signers)
    if checked.problems:
        headline, details = "Not approved:", checked.problems
    else:
        headline = f"Approved by {checked.predicate['reviewer']} on {checked.predicate['date'][:10]}."
        details = list(_scope_of_approval(checked.predicate, checked.covered))
    lines = [headline, *(f"  {line}" for line in (*details, *_reviewers_remarks(checked.predicate)))]
    terminal.show("\n".join(map(escape_controls, lines)))
    raise SystemExit(1 if checked.problems else 0)


def _scope_of_approval(signed: Mapping[str, Any], files: Sequence[str]) -> Iterator[str]:
    yield f"{count(len(files), 'file')} unchanged: {listing(files)}"
    if signed["open"]["errors"]:
        yield f"approved over {count(signed['open']['errors'], 'open error')}"
    if signed["waived"]:
        yield f"{count(signed['waived'], 'finding was', 'findings were')} waived"
    if signed["verdict"] in ("incomplete", "unchecked"):
        yield "approved although part of the input was not checked"


def _reviewers_remarks(signed: Mapping[str, Any]) -> Iterator[str]:
    for line in signed.get("narrowing", ()):
        yield f"narrowed: {line}"
    if signed.get("reason"):
        yield f"reason given: {signed['reason']}"
    for condition in signed.get("conditions", ()):
        yield f"condition: {condition}"
