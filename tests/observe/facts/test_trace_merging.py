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


def test_windows_whose_names_the_trace_cannot_know_are_left_out_of_the_corrected_score(tables):
    windows = WINDOWS.replace("(3, 7, 14)", "np.random.default_rng(0).permutation([3, 7])")
    result, run = audit(tables, windows + SCORE, measure=True)
    (finding,) = target_leaks(result)
    assert finding.columns == () and set(run.subject.audit.leaking) == {"mean3", "mean7"}
    (scores,) = result.subjects[0].experiments
    assert scores.evidence["honest_score"] < scores.evidence["declared_score"]
