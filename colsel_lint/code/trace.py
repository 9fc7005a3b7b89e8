"""From a file to the facts that the leak rules judge."""

from pathlib import Path

from colsel_lint.code.source import Unreadable, read_cells
from colsel_lint.code.waivers import read_waivers
from colsel_lint.plan.workflow import Workflow


def trace_file(path: Path, shown: str) -> Workflow:
    try:
        cells, left_out = read_cells(path, shown)
    except Unreadable as reason:
        return Workflow(path=shown, not_checked=(str(reason),))
    waivers = tuple(waiver for cell in cells for waiver in read_waivers(cell, shown))
    return Workflow(path=shown, not_checked=(*left_out, "no fit or score was traced"), waivers=waivers)
