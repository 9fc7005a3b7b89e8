"""A summary for a pull request's comment or a job's page."""

import re
from collections.abc import Iterable, Iterator

from colsel_lint.output import not_checked, verdict
from colsel_lint.output.order import by_kind
from colsel_lint.output.plain_text import describe_waived, escape_controls, place
from colsel_lint.result import Finding, Record

# Characters for the findings, and for each further list. GitHub refuses a comment of more than 65,536.
FINDINGS_BUDGET = 40_000
LIST_BUDGET = 4_000

# What would be markup, HTML, mathematics, an emoji, a link, a mention or a reference to an issue.
_ACTIVE = re.compile(r"[\\`*<\[\]~$@&#]|[!%]\w|://|www\.|:[\w+-]+:|(?<![^\W_])_|_(?![^\W_])", re.IGNORECASE)


def render_markdown(record: Record) -> str:
    fresh = [finding for kind in by_kind(record.findings) for finding in kind if finding.status != "known"]
    known = [finding for finding in record.findings if finding.status == "known"]
    blocks = [f"## colsel-lint: {verdict.headline(record).lower()}", _text(verdict.last_line(record))]
    blocks += _section("Could not be checked", (_item("error", text) for _, text in not_checked.failures(record)))
    blocks += _section("Findings", map(_finding, fresh), FINDINGS_BUDGET)
    blocks += _section("Resolved", (_item(finding.rule, finding.message) for finding in record.resolved))
    blocks += _section("In the baseline", (_item(finding.rule, finding.message) for finding in known))
    blocks += _section("Waived", (_item(waived.finding.rule, describe_waived(waived)) for waived in record.waived))
    lines = [_item("in part", line) for line in not_checked.unchecked_parts(record)]
    blocks += _section("Not checked", [*lines, *(_item("skipped", line) for line in not_checked.skipped_rules(record))])
    return "\n\n".join(blocks) + "\n"


def _section(title: str, items: Iterable[str], budget: int = LIST_BUDGET) -> Iterator[str]:
    every = list(items)
    shown: list[str] = []
    for item in every:
        budget -= len(item) + 1
        if budget < 0:
            shown.append(f"- … and {len(every) - len(shown):,} more")
            break
        shown.append(item)
    if every:
        yield f"### {title}"
        yield "\n".join(shown)


def _finding(finding: Finding) -> str:
    first, *others = finding.locations
    lines = [("found", finding.message), *((other.label or "also", place(other)) for other in others)]
    if finding.measured:
        lines.append(("measured", finding.measured))
    head = f"- **{finding.severity}** `{finding.rule}` in {_code(escape_controls(place(first)))}"
    return "\n".join([head, *(f"  {_item(label, text)}" for label, text in [*lines, ("fix", finding.fix)])])


def _item(label: str, text: str) -> str:
    """Our label comes first, so that users' text never begins a line, where more of it would be markup."""
    return f"- {_text(f'{label}: {text}')}"


def _text(text: str) -> str:
    words = escape_controls(text).split(" ")
    return " ".join(_code(word) if word != "<" and _ACTIVE.search(word) else word for word in words)


def _code(text: str) -> str:
    """A code span is the one place where GitHub and GitLab leave text alone; backslashes do not stop mentions."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{text}{padding}{fence}"
