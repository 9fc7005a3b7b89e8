"""How many planted leaks `target-leak` names with the right window or key, and how often it flags a correct table.

python benchmarks/leaks.py [--tables 200] [--first-seed 0]
"""

import argparse
from collections import Counter
from typing import Any

from leaks_panels import panel

import colsel_lint
from colsel_lint.result import Finding

LEAKS_PER_TABLE = 3


def is_right(finding: Finding, planted: dict[str, Any]) -> bool:
    stated = finding.evidence | {"by": sorted(finding.evidence.get("by", ["?"]))}
    return all(stated.get(key) == value for key, value in planted.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    planted, found, right, alarms = Counter[str](), Counter[str](), Counter[str](), Counter[str]()
    for seed in range(options.first_seed, options.first_seed + options.tables):
        table = panel(seed, LEAKS_PER_TABLE)
        findings = colsel_lint.check(table.frame, only=["target-leak"], **table.options).findings
        for column, (kind, evidence) in table.planted.items():
            about = [one for one in findings if column in one.columns and one.severity != "note"]
            planted[kind] += 1
            found[kind] += bool(about)
            if any(is_right(one, evidence) for one in about):
                right[kind] += 1
            else:
                print(
                    f"seed {seed} ({table.target_kind}): {column} {kind} {evidence}: {[one.message for one in about]}"
                )

        correct = panel(seed, 0)
        findings = colsel_lint.check(correct.frame, only=["target-leak"], **correct.options).findings
        alarms.update({one.severity for one in findings})
        for one in findings:
            if one.severity != "note":
                print(f"seed {seed} ({correct.target_kind}), correct table: {one.severity}: {one.message}")

    for kind in sorted(planted):
        print(f"{kind:20} {planted[kind]:4} planted {found[kind]:4} found {right[kind]:4} named correctly")
    print(f"{right.total()} of {planted.total()} named correctly, {found.total()} found")
    print(f"of {options.tables} correct tables, {alarms['error']} got an error and {alarms['warning']} a warning")


if __name__ == "__main__":
    main()
