"""The claimed, the reproduced and the corrected score of each subject, for page one."""

from dataclasses import dataclass
from typing import Any

from colsel_lint.result import Record


@dataclass(frozen=True)
class Scoreboard:
    subject: str
    metric: str
    claimed: float | None
    declared: float | None
    corrected: float | None  # None where nothing was corrected
    shuffled: float | None
    interval: tuple[float, float] | None  # 95%, of the corrected score, or else of the declared one
    summary: str
    has_model: bool  # False where no model was declared, so that the scores are those of a plain one of ours


def scoreboards(record: Record) -> list[Scoreboard]:
    boards = []
    for subject in record.subjects:
        sources = [(one.evidence, one.summary) for one in subject.experiments if one.name == "scores"]
        sources += [(one.evidence, one.measured or "") for one in record.findings if one.subject == subject.path]
        for evidence, summary in sources:
            if evidence.get("declared_score") is not None or evidence.get("honest_score") is not None:
                boards.append(_board(subject.path, evidence, summary))
                break
    return boards


def _board(subject: str, evidence: dict[str, Any], summary: str) -> Scoreboard:
    declared, corrected = evidence.get("declared_score"), evidence.get("honest_score")
    if declared is not None and not evidence.get("corrections", corrected != declared):
        corrected = None
    interval = evidence.get("honest_interval")
    return Scoreboard(
        subject=subject,
        metric=evidence.get("metric_name") or evidence.get("metric") or "score",
        claimed=evidence.get("claimed_score"),
        declared=declared,
        corrected=corrected,
        shuffled=evidence.get("shuffled_score"),
        interval=(interval[0], interval[1]) if interval and None not in interval else None,
        summary=summary,
        has_model=evidence.get("declared", True),
    )
