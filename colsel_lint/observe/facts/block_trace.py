"""The static trace of a `watch` block, which shows the steps that are written by hand or came before the block.

A file or a session holds other code too, which may call the same helpers. So it is traced twice, with and without
the block, and only what the block adds is kept.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from colsel_lint.code.tracer import Tracer
from colsel_lint.observe.facts.ipython_history import as_notebook
from colsel_lint.observe.facts.program_source import SESSION, ProgramSource, SourceUnit
from colsel_lint.observe.recording.call_sites import CodeLine
from colsel_lint.plan.workflow import Evaluation, Workflow
from colsel_lint.result import Location


@dataclass(frozen=True)
class BlockTrace:
    workflow: Workflow
    fits_outside: frozenset[str]  # the places of the fits that may have run before the block, unseen


def trace_block(start: CodeLine, source: ProgramSource, show: Callable[[Path], str]) -> BlockTrace | None:
    """`start` is the line of the `with` statement. None if the code is not known."""
    unit = source.unit_of(start.file)
    without_block = _text_without_block(unit, source.location(start).line)
    if without_block is None:
        return None
    if unit.file and unit.cell is None:
        file, texts = unit.file, (unit.text, without_block)
    elif source.history and unit.cell:
        cells = source.history.cells
        file = Path.cwd() / f"{SESSION}.ipynb"  # only its folder and its suffix matter
        texts = (as_notebook(cells), as_notebook({**cells, unit.cell: without_block}))
    else:
        return None

    def show_file(path: Path) -> str:
        return unit.shown if path == file else show(path)

    whole, rest = (Tracer(show_file, texts={file: text}).workflow(file) for text in texts)
    workflow = replace(
        whole,
        evaluations=tuple(_without_facts_of(rest, evaluation) for evaluation in whole.evaluations),
        not_checked=tuple(reason for reason in whole.not_checked if reason not in rest.not_checked),
        lost=tuple(reason for reason in whole.lost if reason not in rest.lost),
        waivers=tuple(replace(waiver, shared=True) for waiver in whole.waivers),
    )
    return BlockTrace(workflow, frozenset(str(fit.location) for fit in rest.fits))


def _text_without_block(unit: SourceUnit, line: int) -> str | None:
    """The other lines keep their numbers."""
    blocks = (node for node in ast.walk(unit.parsed.tree) if isinstance(node, ast.With))
    block = next(
        (node for node in blocks if node.lineno <= line <= (node.items[-1].context_expr.end_lineno or 0)), None
    )
    if block is None or block.end_lineno is None:
        return None
    indent = unit.lines[block.lineno - 1][: block.col_offset]
    blank_lines = [""] * (block.end_lineno - block.lineno)
    return "\n".join([*unit.lines[: block.lineno - 1], f"{indent}pass", *blank_lines, *unit.lines[block.end_lineno :]])


def _without_facts_of(other: Workflow, evaluation: Evaluation) -> Evaluation:
    """The evaluation without the faults that the other code shows for the same line."""
    twins = [twin for twin in other.evaluations if str(twin.location) == str(evaluation.location)]
    places: list[Location | None] = []
    for twin in twins:
        places += [fact.location for fact in twin.exposed] + [fact.location for fact in twin.target_features]
        places += [twin.chosen_at, twin.ignored_groups, twin.unit_order.location if twin.unit_order else None]
    known = {str(place) for place in places if place}

    if str(evaluation.chosen_at) in known:
        evaluation = replace(evaluation, candidates=1, chosen_at=None)
    if str(evaluation.ignored_groups) in known:
        evaluation = replace(evaluation, ignored_groups=None)
    if evaluation.unit_order and str(evaluation.unit_order.location) in known:
        evaluation = replace(evaluation, unit_order=None)
    return replace(
        evaluation,
        exposed=tuple(fit for fit in evaluation.exposed if str(fit.location) not in known),
        target_features=tuple(one for one in evaluation.target_features if str(one.location) not in known),
    )
