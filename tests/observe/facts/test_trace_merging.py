"""A line that makes several leaking columns is one finding, though the matrix shows each column by itself."""

from contextlib import chdir

from observe.observed_programs import audit

import colsel_lint

WINDOWS = """\
frame = pd.read_csv('sales.csv')
for days in (3, 7, 14):
    frame[f'mean{days}'] = frame['sold'].rolling(days).mean()
"""
SCORE = """\
frame = frame.dropna()
print(cross_val_score(Ridge(), frame.drop(columns='sold'), frame['sold'], cv=TimeSeriesSplit()).mean())
"""


def target_leaks(result):
    return [finding for finding in result.findings if finding.rule == "target-leak"]


def test_windows_made_in_a_loop_are_one_finding_with_their_formulas(tables):
    result, run = audit(tables, WINDOWS + SCORE)
    (finding,) = target_leaks(result)
    assert (finding.severity, finding.basis) == ("error", "measured")
    assert "rolling(days)" in finding.locations[0].excerpt
    for days in (3, 7, 14):
        assert f"mean{days} is the mean of sold over the last {days} rows" in finding.message
    assert set(run.subject.audit.drops) == set(run.subject.audit.leaking) == {"mean3", "mean7", "mean14"}
    with chdir(tables):
        (traced,) = target_leaks(colsel_lint.check("train.py"))
    assert finding.fingerprint == traced.fingerprint


def test_a_leak_from_another_line_stays_a_finding_of_its_own(tables):
    result, _ = audit(tables, WINDOWS + "frame['next'] = frame['sold'].shift(-1)\n" + SCORE)
    columns = sorted(sorted(set(finding.columns) - {"sold"}) for finding in target_leaks(result))
    assert columns == [["mean14", "mean3", "mean7"], ["next"]]
