"""The verdict on each program of programs.txt."""

import pytest
from observe.observed_programs import audit, programs, summary

from colsel_lint.observe.recording import recording_limits

PROGRAMS = list(programs())


def run(program, tables, **request):
    return audit(tables, program.body, **program.options, **request)[0]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.title)
def test_verdict(program, tables):
    corrected = {rule.rstrip("?+") for rule in program.expected if rule.endswith("+")}
    result = run(program, tables, measure=bool(corrected))
    assert result.verdict in ("pass", "fail"), result
    assert summary((one.rule, one.severity) for one in result.findings) == program.summary, result
    for finding in result.findings:
        if finding.rule in corrected:
            low, high = finding.evidence["honest_interval"]
            assert low <= finding.evidence["honest_score"] <= high


LARGE = (
    "fitted one by one",
    "does not use",
    "SMOTE before",
    "loop written by hand",
    "selection in Polars",
    "words chosen",
)


@pytest.mark.parametrize("title", LARGE)
def test_the_verdict_is_the_same_when_only_key_columns_are_kept(title, tables, monkeypatch):
    monkeypatch.setattr(recording_limits, "LARGEST_COPY", 0)
    monkeypatch.setattr(recording_limits, "LARGEST_REPEATED_COPY", 0)
    monkeypatch.setattr("colsel_lint.observe.recording.snapshot.KEY_CELLS", 0)
    program = next(program for program in PROGRAMS if title in program.title)
    result = run(program, tables)
    assert summary((one.rule, one.severity) for one in result.findings) == program.summary
    assert all(one.basis == "observed" for one in result.findings if one.severity == "error")
