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
    block = _with_statement(unit, source.location(start).line)
    if block is None:
        return None
    if unit.file and unit.cell is None:
        file = unit.file.with_name("watched block.py")  # under its own name, the tracer would skip a file of tests
        others = _other_tests(unit, block)
        texts = _text_without(unit, others), _text_without(unit, [*others, block])
    elif source.history and unit.cell:
        file = Path.cwd() / f"{SESSION}.ipynb"
        cells = source.history.cells
        texts = as_notebook(cells), as_notebook({**cells, unit.cell: _text_without(unit, [block])})
    else:
        return None

    def show_file(path: Path) -> str:
        return unit.shown if path == file else show(path)

    whole, rest = (Tracer(show_file, texts={file: text}).workflow(file) for text in texts)
    block_lines = range(block.lineno, (block.end_lineno or block.lineno) + 1)

    def is_of_block(place: Location) -> bool:
        is_inside = (place.path, place.cell) == (unit.shown, unit.cell) and place.line in block_lines
        return is_inside or source.statement(place) in source.statements_run

    workflow = replace(
        whole,
        evaluations=tuple(_without_facts_of(rest, one) for one in whole.evaluations if is_of_block(one.location)),
        not_checked=tuple(reason for reason in whole.not_checked if reason not in rest.not_checked),
        lost=tuple(reason for reason in whole.lost if reason not in rest.lost),
        waivers=tuple(replace(waiver, shared=True) for waiver in whole.waivers),
    )
    return BlockTrace(workflow, frozenset(str(fit.location) for fit in rest.fits))


def _with_statement(unit: SourceUnit, line: int) -> ast.With | None:
    for node in ast.walk(unit.parsed.tree):
        if isinstance(node, ast.With) and node.lineno <= line <= (node.items[-1].context_expr.end_lineno or 0):
            return node
    return None


def _other_tests(unit: SourceUnit, block: ast.With) -> list[ast.stmt]:
    """Tracing these would only take time."""
    tests = (node for node in unit.parsed.tree.body if getattr(node, "name", "").lower().startswith("test"))
    return [test for test in tests if not test.lineno <= block.lineno <= (test.end_lineno or 0)]


def _text_without(unit: SourceUnit, statements: list[ast.stmt]) -> str:
    """The other lines keep their numbers."""
    lines = list(unit.lines)
    for statement in statements:
        start = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        end = statement.end_lineno or start
        indent = lines[start - 1][: statement.col_offset]
        lines[start - 1 : end] = [f"{indent}pass"] + [""] * (end - start)
    return "\n".join(lines)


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
