"""From a file to the facts that the leak rules judge."""

import re
from pathlib import Path

from colsel_lint.code.facts import Facts
from colsel_lint.code.interpreter import Interpreter
from colsel_lint.code.journal import Journal
from colsel_lint.code.limits import TooMuch
from colsel_lint.code.source import Cell, OtherLanguage, Unreadable, read_cells
from colsel_lint.code.waivers import read_waivers
from colsel_lint.errors import InputError
from colsel_lint.plan.workflow import Workflow

# Most files in a project fit nothing, and need not be followed.
MIGHT_FIT = re.compile(r"fit|train|cv\b|cross_val|learning_curve|permutation_test")


def trace_file(path: Path, shown: str, *, named: bool = False) -> Workflow:
    """A file that cannot be read at all is an error if the user `named` it, and else only not checked."""
    try:
        cells, not_checked = read_cells(path, shown)
    except Unreadable as reason:
        if named and not isinstance(reason, OtherLanguage):
            raise InputError(str(reason), shown) from None
        return Workflow(path=shown, not_checked=(str(reason),))
    if named and not_checked and cells[0:1] and cells[0].number is None:
        raise InputError(not_checked[0], shown)
    waivers = tuple(waiver for cell in cells for waiver in read_waivers(cell, shown))
    journal = _follow(cells, not_checked) if any(MIGHT_FIT.search(cell.code) for cell in cells) else Journal()
    facts = Facts(journal, shown)
    evaluations = facts.evaluations()
    fits = facts.fits(evaluations)
    return Workflow(path=shown, fits=fits, evaluations=evaluations, not_checked=tuple(not_checked), waivers=waivers)


def _follow(cells: list[Cell], not_checked: list[str]) -> Journal:
    interpreter = Interpreter(cells[0])
    try:
        for cell in cells:
            interpreter.run_cell(cell)
        interpreter.run_uncalled()
    except TooMuch as reason:
        not_checked.append(str(reason))
    except RecursionError:
        not_checked.append("the rest was not followed: it is nested too deeply")
    not_checked += sorted(interpreter.not_followed)
    return interpreter.journal
