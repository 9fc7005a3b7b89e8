"""The three sentences of page one: what is wrong, how much it matters, and what to change."""

from collections.abc import Sequence

from colsel_lint.output.order import by_kind
from colsel_lint.output.plain_text import place
from colsel_lint.output.variable_list import variables
from colsel_lint.output.verdict import is_judged
from colsel_lint.report.scoreboard import Scoreboard
from colsel_lint.report.typography import sentence
from colsel_lint.result import Finding, Record
from colsel_lint.words import count, listing, score

_MOST_NAMED_COLUMNS = 4


def conclusion(record: Record, boards: Sequence[Scoreboard]) -> list[tuple[str, str]]:
    """Each sentence with its label. There is none where nothing was checked."""
    findings = [finding for kind in by_kind(record.findings) for finding in kind if finding.severity != "note"]
    if not findings and not is_judged(record):
        return []
    if not findings:
        rules = count(len({outcome.rule for outcome in record.rules if outcome.is_check}), "rule")
        waived = ", apart from what was waived" if record.waived else ""
        unchecked = "Read what was not checked, below, before you rely on this."
        return [
            ("Found", f"The {rules} that could run gave no error or warning{waived}."),
            ("Effect", _scores(boards[0]) if boards else "No score was measured."),
            ("To do", unchecked),
        ]
    first = findings[0]
    board = next((board for board in boards if board.subject == first.subject), None)
    return [
        ("Found", _found(findings)),
        ("Effect", _scores(board) if board and board.corrected is not None else sentence(first.why)),
        ("To do", _to_do(first, record)),
    ]


def _found(findings: Sequence[Finding]) -> str:
    # P-values after selection are ranked with the leaks, but nobody calls them one.
    leaks = sum(finding.is_leak and finding.rule != "post-selection-pvalues" for finding in findings)
    others = len(findings) - leaks
    if leaks and others:
        amount = f"{count(leaks, 'leak')} and {count(others, 'other finding')}"
    else:
        amount = count(leaks, "leak") if leaks else count(others, "finding")
    lead = ": " if len(findings) == 1 else ", and the most serious is this: "
    return f"The audit shows {amount}{lead}{sentence(findings[0].message)}"


def _scores(board: Scoreboard) -> str:
    interval = f" (95% interval {score(board.interval[0])} to {score(board.interval[1])})" if board.interval else ""
    if board.corrected is None:
        assert board.declared is not None
        claimed = "" if board.claimed is None else f"; the author reports {score(board.claimed)}"
        model = "The declared procedure" if board.has_model else "A plain linear model"
        return f"{model} gives {board.metric} {score(board.declared)}{interval}{claimed}."
    before = [("as claimed", board.claimed), ("as declared" if board.has_model else "uncorrected", board.declared)]
    against = listing([f"{score(value)} {name}" for name, value in before if value is not None])
    corrected = f"Corrected, the {board.metric} is {score(board.corrected)}{interval}"
    return f"{corrected}, against {against}." if against else f"{corrected}."


def _to_do(first: Finding, record: Record) -> str:
    """The first fix, at the place to change, and then the advice on other columns."""
    parts = [sentence(first.fix)]
    if first.basis != "measured" and first.locations:
        parts = [f"Change {place(first.locations[0])}.", *parts]
    advised: dict[str | None, list[str]] = {"drop": [], "decide": []}
    for variable in variables(record):
        if variable.advice in advised and variable.column.name not in first.columns:
            advised[variable.advice].append(variable.column.name)
    verbs = {"drop": "drop", "decide": "decide on"}
    further = [f"{verb} {_columns(advised[advice])}" for advice, verb in verbs.items() if advised[advice]]
    if further:
        parts.append(f"Also {', and '.join(further)}; “Variables” gives the reasons.")
    return " ".join(parts)


def _columns(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return listing(distinct) if len(distinct) <= _MOST_NAMED_COLUMNS else count(len(distinct), "column")
