"""Makes one finding of a leak that both the table and the code show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation

MOST_FORMULAS = 3  # in one message; the evidence holds them all


def merge_findings(
    audit: Audit, in_table: Sequence[Observation], in_code: Sequence[Observation]
) -> Iterator[Observation]:
    """The table's finding is kept if it proves the leak, at the line to change. Otherwise the code's is."""
    table_only, code_only = list(in_table), []
    for line in in_code:
        # One line in a loop makes several columns, which the table proves one by one.
        parts = [one for one in table_only if _is_part_of(one, line, audit.roles.target)]
        if proofs := [one for one in parts if one.at_most == "error"]:
            yield _with_proofs(audit, line, proofs)
            table_only = [one for one in table_only if not any(one is part for part in parts)]
        else:
            code_only.append(line)
    unmatched = []
    for observation in table_only:
        line_of_it = next((line for line in code_only if _names_line(observation, line)), None)
        if line_of_it is None:
            unmatched.append(observation)
        elif observation.at_most == "error":
            code_only.remove(line_of_it)
            yield replace(observation, locations=line_of_it.locations)

    # If only one line takes windows and the names of its columns are not known, the other windows are its work.
    nameless = [line for line in code_only if not line.columns and line.evidence.get("across_rows")]
    windows = [one for one in unmatched if _is_proven_window(one)]
    if len(nameless) == 1 and windows:
        code_only.remove(nameless[0])
        unmatched = [one for one in unmatched if not _is_proven_window(one)]
        yield _with_proofs(audit, nameless[0], windows)
    yield from unmatched
    for line in code_only:
        yield replace(line, undecided=tuple(name for name in line.columns if name in audit.data.features))


def _names_line(observation: Observation, line: Observation) -> bool:
    return bool(line.columns) and set(line.columns) <= set(observation.columns)


def _is_proven_window(observation: Observation) -> bool:
    return observation.at_most == "error" and "time" in observation.evidence


def _is_part_of(observation: Observation, line: Observation, target: str | None) -> bool:
    features = set(observation.columns) - {target}
    return bool(features) and features < set(line.columns)


def _with_proofs(audit: Audit, line: Observation, proofs: Sequence[Observation]) -> Observation:
    """It keeps the place and the fingerprint of the code's finding."""
    formulas = [proof.message for proof in proofs[:MOST_FORMULAS]]
    if len(proofs) > MOST_FORMULAS:
        formulas.append(f"and {len(proofs) - MOST_FORMULAS:,} more")
    drops = tuple(drop for proof in proofs for drop in proof.drops)
    not_dropped = set(audit.data.features) - {drop.column for drop in drops}
    first = proofs[0]  # all errors are measured together, so its score is that of each
    shared = {
        key: value for key, value in first.evidence.items() if all(one.evidence.get(key) == value for one in proofs)
    }
    each = [{"columns": list(proof.columns), "message": proof.message, **proof.evidence} for proof in proofs]
    return replace(
        line,
        message=f"{line.message}: {'; '.join(formulas)}",
        basis="measured",
        at_most="error",
        measured=first.measured,
        evidence={**shared, **line.evidence, "proofs": each},
        private={"proofs": [{**shown, **proof.private} for shown, proof in zip(each, proofs, strict=True)]},
        figures=first.figures,
        drops=drops,
        undecided=tuple(name for name in line.columns if name in not_dropped),
    )
