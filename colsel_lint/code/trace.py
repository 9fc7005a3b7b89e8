"""One file on its own."""

from pathlib import Path

from colsel_lint.code.tracer import Tracer
from colsel_lint.plan.workflow import Workflow


def trace_file(path: Path, shown: str, *, named: bool = False) -> Workflow:
    tracer = Tracer(lambda file: shown if file == path else file.name)
    workflow = tracer.workflow(path, named=named)
    if named and (error := tracer.syntax_error(path)):
        raise error
    return workflow
