"""How many planted relations `check` names, and how often it cries wolf on healthy tables.

    python benchmarks/accuracy.py                                        # 20 tables of each kind, 200 healthy ones
    python benchmarks/accuracy.py --kind ratio --kind healthy --count 50
    python benchmarks/accuracy.py --kind mix --seed 7 --count 1 --save tables    # one table again, as Parquet

Exits with 1 if a goal is missed.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_healthy import healthy_table
from accuracy_planted import RELATIONS, Planted, planted_table

import colsel_lint
from colsel_lint.result import Finding, Record

# high-vif and correlated-group say that columns move together, not how, so they name nothing.
NAMING_RULES = {"duplicate-column", "near-duplicate", "exact-collinearity", "nonlinear-redundancy", "nested-category"}
NAMED_GOAL, WARNED_GOAL = 0.95, 0.02
HOLDS_ON = 0.99  # of the intact rows: rounding can tip a few rows over a threshold or near a pole


@dataclass(frozen=True)
class Score:
    named: bool
    equation: bool  # named, with an expression
    derived_first: bool  # named, with the derived column on the left
    stray: bool  # an error or warning about unrelated columns only


def share_that_holds(finding: Finding, planted: Planted) -> float:
    """Of the intact rows, where the stated expression gives the left side to within what rounding explains."""
    frame, left, expression = planted.frame[planted.intact], finding.columns[0], finding.evidence["expression"]

    def evaluate(rows: pd.DataFrame) -> "pd.Series[float]":
        return pd.Series(rows.eval(expression, engine="python"), index=rows.index).astype(float)

    actual, stated = frame[left].astype(float), evaluate(frame)
    slack = planted.steps.get(left, 0) + 1e-6 * (actual.abs() + actual.abs().median())
    for name in finding.columns[1:]:
        if step := planted.steps.get(name):
            moves = [(evaluate(frame.assign(**{name: frame[name] + side})) - stated).abs() for side in (-step, step)]
            slack += np.fmax(*moves)
    return float(((stated - actual).abs() <= slack).mean())


def objection(finding: Finding, planted: Planted) -> str | None:
    """Why the finding does not name the planted relation, or None if it does."""
    if finding.rule not in NAMING_RULES or finding.severity == "note":
        return "too weak"
    if not set(planted.columns) <= set(finding.columns) or len(finding.columns) > len(planted.columns) + 1:
        return "other columns"
    if not finding.evidence.get("expression"):
        return None
    try:
        with np.errstate(all="ignore"):
            share = share_that_holds(finding, planted)
    except Exception as error:  # eval raises errors of many types
        return f"{finding.evidence['expression']} does not evaluate: {error!r}"
    return None if share >= HOLDS_ON else f"{finding.evidence['expression']} holds on {share:.1%} of the intact rows"


def crashes(record: Record) -> list[str]:
    return [f"{rule.rule} crashed: {rule.reason}" for rule in record.rules if rule.outcome == "crashed"]


def quote(finding: Finding) -> str:
    return f"{finding.severity}[{finding.rule}] {finding.message}"


def complain(title: str, kind: str, seed: int, frame: pd.DataFrame, details: Sequence[str]) -> None:
    print(f"{title}, {len(frame):,} × {frame.shape[1]}    (--kind {kind} --seed {seed} --count 1)")
    print(*(f"    {line}" for line in details[:6]), sep="\n", flush=True)


def score_planted(planted: Planted, kind: str, seed: int) -> Score:
    record = colsel_lint.check(planted.frame)
    near = [finding for finding in record.findings if set(finding.columns) & set(planted.columns)]
    stray = [finding for finding in record.findings if finding not in near and finding.severity != "note"]
    objections = [objection(finding, planted) for finding in near]
    naming = [finding for finding, why in zip(near, objections, strict=True) if why is None and not crashes(record)]
    if not naming:
        derived, *sources = planted.columns
        truth = f"{derived} = {planted.formula}, of {', '.join(sources)}; {', '.join(planted.conditions) or 'clean'}"
        said = [f"{quote(finding)} [{why}]" for finding, why in zip(near, objections, strict=True)]
        complain("missed", kind, seed, planted.frame, [truth, *crashes(record), *said])
    elif planted.shows_direction and naming[0].columns[0] != planted.columns[0]:
        truth = f"{planted.columns[0]} = {planted.formula}; {', '.join(planted.conditions)}"
        complain("reversed", kind, seed, planted.frame, [truth, quote(naming[0])])
    if stray:
        complain("stray", kind, seed, planted.frame, [quote(finding) for finding in stray])
    return Score(
        named=bool(naming),
        equation=any(finding.evidence.get("expression") for finding in naming),
        derived_first=any(finding.columns[0] == planted.columns[0] for finding in naming),
        stray=bool(stray),
    )


def wanted(frame: pd.DataFrame, name: str, options: argparse.Namespace) -> bool:
    """Whether the table is small enough to check. If it is, it is also saved where asked."""
    if len(frame) > options.up_to_rows:
        return False
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
        frame.to_parquet(options.save / f"{name}.parquet")
    return True


def run_planted(kinds: Sequence[str], options: argparse.Namespace) -> tuple[list[str], bool]:
    by_kind: dict[str, list[Score]] = defaultdict(list)
    by_condition: dict[str, list[Score]] = defaultdict(list)
    for kind in kinds:
        for seed in range(options.seed, options.seed + (options.count or 20)):
            planted = planted_table(kind, seed)
            if wanted(planted.frame, f"{kind}-{seed}", options):
                score = score_planted(planted, kind, seed)
                by_kind[kind].append(score)
                size = "under 1,000 rows" if len(planted.frame) < 1000 else "1,000 rows or more"
                shown = ["direction can be told"] if planted.shows_direction else []
                for condition in (*planted.conditions, size, *shown):
                    by_condition[condition].append(score)
    every = [score for scores in by_kind.values() for score in scores]
    if not every:
        return [], True
    lines = ["", "| Planted | Tables | Named | With equation | Derived column first | Stray alarm |", "|---" * 6 + "|"]
    groups = {**by_kind, **{f"({name})": by_condition[name] for name in sorted(by_condition)}, "**all**": every}
    for name, scores in groups.items():
        shares = np.mean([[s.named, s.equation, s.derived_first, s.stray] for s in scores], axis=0)
        lines.append(f"| {name} | {len(scores)} | " + " | ".join(f"{share:.1%}" for share in shares) + " |")
    return lines, sum(score.named for score in every) >= NAMED_GOAL * len(every)


def run_healthy(options: argparse.Namespace) -> tuple[list[str], bool]:
    by_family: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    for seed in range(options.seed, options.seed + (options.count or 200)):
        healthy = healthy_table(seed)
        if not wanted(healthy.frame, f"healthy-{seed}", options):
            continue
        record = colsel_lint.check(healthy.frame, target=healthy.target)
        errors = crashes(record) + [quote(finding) for finding in record.findings if finding.severity == "error"]
        warnings = [quote(finding) for finding in record.findings if finding.severity == "warning"]
        by_family[healthy.family].append((bool(errors), bool(warnings)))
        if errors or warnings:
            title = f"false alarm ({healthy.family}, target {healthy.target})"
            complain(title, "healthy", seed, healthy.frame, errors + warnings)
    every = [alarms for tables in by_family.values() for alarms in tables]
    lines = ["", "| Healthy | Tables | With a false error | With a false warning |", "|---" * 4 + "|"]
    for name, tables in {**by_family, "**all**": every}.items():
        erred, warned = sum(error for error, _ in tables), sum(warning for _, warning in tables)
        lines.append(f"| {name} | {len(tables)} | {erred} | {warned} |")
    return lines, erred == 0 and warned <= WARNED_GOAL * len(every)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kind", action="append", choices=[*RELATIONS, "planted", "healthy"], help="may be repeated")
    parser.add_argument("--seed", type=int, default=0, help="of the first table; the next ones count on from it")
    parser.add_argument("--count", type=int, help="tables of each kind")
    parser.add_argument("--up-to-rows", type=int, default=100_000, help="skip longer tables, for a quick run")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="also write each table there")
    options = parser.parse_args()
    asked = options.kind or ["planted", "healthy"]
    parts = [run_planted([kind for kind in RELATIONS if kind in asked or "planted" in asked], options)]
    if "healthy" in asked:
        parts.append(run_healthy(options))
    print(*(line for lines, _ in parts for line in lines), sep="\n")
    return 0 if all(met for _, met in parts) else 1


if __name__ == "__main__":
    sys.exit(main())
