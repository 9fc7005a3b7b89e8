"""Words and evidence for the rules that give the target from its own row."""

from collections import defaultdict
from collections.abc import Sequence

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.leaks.within_row.any_flag import AnyFlag, Flag
from colsel_lint.leaks.within_row.class_fills import ClassFill
from colsel_lint.leaks.within_row.comparisons import ColumnComparison
from colsel_lint.leaks.within_row.partial_copies import PartialCopy
from colsel_lint.words import count, listing

from .leak_advice import class_label, exclude, extent

MOST_LISTED_FLAGS = 12
# By the cases of below (0), equal (1) and above (2) that give a class.
_SIGNS = {(0,): "<", (0, 1): "≤", (1,): "=", (0, 2): "≠", (1, 2): "≥", (2,): ">"}


def word_rule(
    audit: Audit, target: TargetTable, rule: AnyFlag | ColumnComparison | ClassFill | PartialCopy
) -> Observation:
    if isinstance(rule, ClassFill):
        return Observation(
            message=f"{rule.feature} holds its {rule.statistic} for the row's own class of {target.name} "
            f"on {count(rule.rows, 'row')}: missing values were filled in by class",
            fix=f"Restore the missing values of {rule.feature}, and fill them in without the target.",
            columns=(rule.feature, target.name),
            evidence={"formula": "filled by class", "statistic": rule.statistic, "rows": rule.rows},
        )
    if isinstance(rule, PartialCopy):
        return Observation(
            message=f"{rule.feature} equals {target.name} on {rule.equal:,} of {count(rule.rows, 'row')}",
            fix=exclude([rule.feature]),
            columns=(rule.feature, target.name),
            evidence={"rows": rule.rows, "share": rule.equal / rule.rows},
            figures=audit.data.drawing(audit.words).pair(
                rule.feature, target.name, f"On the diagonal, {rule.feature} equals {target.name}."
            ),
            at_most="error" if rule.is_unrelated_elsewhere else "warning",
        )
    when = "when" if rule.failing else "exactly when"
    if isinstance(rule, AnyFlag):
        statement = f"{class_label(audit, target, rule.level)} {when} {_any_flag(audit, target, rule.flags)}"
    else:
        statement = _comparison(audit, target, rule, when)
    return Observation(
        message=f"{target.name} is {statement}, {extent(audit, rule.rows, rule.failing)}",
        fix=exclude(rule.columns),
        columns=(target.name, *rule.columns),
        evidence={"rows": rule.rows, "failing": rule.failing, "share": 1 - rule.failing / rule.rows},
    )


def _any_flag(audit: Audit, target: TargetTable, flags: Sequence[Flag]) -> str:
    by_test = defaultdict(list)
    for flag in flags:
        value = audit.labels.value(flag.column, target.stored(flag.column, flag.value))
        by_test[value if flag.is_equal else "not 0"].append(flag.column)
    tests = []
    for test, names in by_test.items():
        subject = f"any of {listing(names, most=MOST_LISTED_FLAGS, last='or')}" if len(names) > 1 else names[0]
        tests.append(f"{subject} is {test}")
    return ", or ".join(tests)


def _comparison(audit: Audit, target: TargetTable, rule: ColumnComparison, when: str) -> str:
    cases = []
    for level in sorted({level for level in rule.levels if level is not None}, reverse=True):
        sign = _SIGNS[tuple(place for place, other in enumerate(rule.levels) if other == level)]
        cases.append(f"{class_label(audit, target, level)} {when} {rule.left} {sign} {rule.right}")
    return cases[0] if len(cases) == 2 else listing(cases)
