"""The Python interface: `check`, and what can be done with its result."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from colsel_lint.engine.request import Progress, Request
from colsel_lint.engine.session import Session
from colsel_lint.errors import InputError, unknown
from colsel_lint.output.atomic_write import refuse_inputs, write_whole
from colsel_lint.output.json import load_record, to_dict
from colsel_lint.output.rendering import FORMATS, render
from colsel_lint.plan.roles import SINGLE_COLUMN_ROLES
from colsel_lint.result import FailOn, Purpose, Record

if TYPE_CHECKING:
    import pandas as pd

FilePath = str | os.PathLike[str]
Names = str | Iterable[str]

_LISTS_OF_NAMES = ("exclude", "categorical", "keep", "force", "only", "skip")


class CheckFailed(AssertionError):
    """Raised by `Result.raise_for_findings`. An AssertionError, so that test runners count a failure."""

    def __init__(self, result: "Result") -> None:
        super().__init__(result)
        self.result = result


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Record):
    """What a check found. It prints as the command line's text, and shows as a report in a notebook."""

    @classmethod
    def load(cls, path: FilePath) -> "Result":
        """Open a result that was stored as JSON. Plots of single rows are not stored."""
        return cls._of(load_record(Path(path)))

    @classmethod
    def _of(cls, record: Record) -> "Result":
        return cls(**{field.name: getattr(record, field.name) for field in fields(record)})

    @property
    def drop(self) -> list[str]:
        """The columns that the findings advise dropping."""
        return list(dict.fromkeys(drop.column for table in self.tables for drop in table.drops))

    @property
    def variables(self) -> "pd.DataFrame":
        """One row for each column of each table: its measurements, and whether to keep it."""
        import pandas as pd

        from colsel_lint.output.variable_list import VARIABLE_HEADS, variables

        return pd.DataFrame([variable.cells() for variable in variables(self)], columns=list(VARIABLE_HEADS))

    @property
    def coefficients(self) -> "pd.DataFrame":
        """The table of coefficients, with a row for each term and for each of its levels. Empty if there is none."""
        import pandas as pd

        measured = [finding.evidence for finding in self.findings]
        measured += [experiment.evidence for subject in self.subjects for experiment in subject.experiments]
        evidence = next((one for one in measured if "methods" in one), {})
        terms = [term for term in (evidence.get("intercept"), *evidence.get("coefficients", ())) if term]
        rows = []
        for term in terms:
            for row in (term, *term.get("levels", ())):
                rows.append({"term": term["term"], "level": None} | row)
        return pd.DataFrame(rows).drop(columns="levels", errors="ignore")

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "unchecked": 0, "fail": 1, "incomplete": 2}[self.verdict]

    def to_dict(self) -> dict[str, Any]:
        return to_dict(self)

    def render(self, format: str = "text") -> str:
        """The result in one of the formats of `check --format`."""
        require_choice("format", format, FORMATS)
        return render(self, format)

    def to_json(self, path: FilePath | None = None) -> str:
        text = self.render("json")
        self._write(path, text)
        return text

    def to_html(self, path: FilePath | None = None, **style: Any) -> str:
        """The report as one self-contained page. `style` takes `title`, `logo`, `templates` and `paper`."""
        from colsel_lint.report.html import render_html
        from colsel_lint.report.report_style import Style

        page = render_html(self, Style(**style))
        self._write(path, page)
        return page

    def to_pdf(self, path: FilePath | None = None, **style: Any) -> bytes:
        from colsel_lint.report.pdf import render_pdf
        from colsel_lint.report.report_style import Style

        document = render_pdf(self, Style(**style))
        self._write(path, document)
        return document

    def raise_for_findings(self, fail_on: FailOn | None = None) -> None:
        """Raise CheckFailed for findings at or above `fail_on`, and if anything could not be checked."""
        level = fail_on or self.fail_on
        require_choice("fail_on", level, get_args(FailOn))
        if self.verdict == "incomplete":
            raise CheckFailed(self)
        if any(finding.fails(level) for finding in self.findings):
            raise CheckFailed(replace(self, verdict="fail", fail_on=level))

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_html_(self) -> str:
        from colsel_lint.report.html import render_notebook

        return render_notebook(self)

    def _write(self, path: FilePath | None, content: str | bytes) -> None:
        if path is not None:
            refuse_inputs(path, self)
            write_whole(path, content)


def check(
    source: Any = None,
    *,
    target: str | None = None,
    purpose: Purpose | None = None,
    exclude: Names = (),
    categorical: Names = (),
    keep: Names = (),
    group: str | None = None,
    time: str | None = None,
    formula: str | None = None,
    weights: str | None = None,
    offset: str | None = None,
    event: str | None = None,
    force: Names = (),
    positive: str | float | bool | None = None,
    estimator: Any = None,
    cv: Any = None,
    groups: Any = None,
    scoring: Any = None,
    measure: bool = False,
    data: Any = None,
    serving_data: Any = None,
    no_data: bool = False,
    read: Mapping[str, Any] | None = None,
    max_rows: int | None = None,
    scheduler: Any = None,
    only: Names = (),
    skip: Names = (),
    fail_on: FailOn = "error",
    baseline: FilePath | None = None,
    redact: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Result:
    """Check a table, a plan, a script, a notebook or a folder, or a list of them. Nothing is written or changed.

    Args:
        source: A pandas, Polars, Arrow or Dask frame, a fitted statsmodels result, a path or an address.
            None: the plans below the current folder.
        target: The column to predict. This and the arguments down to `positive` replace, or add to, what a plan says.
        purpose: "predict", or "interpret" if coefficients will be read.
        exclude: Columns that are not features.
        categorical: Columns whose numbers are codes.
        keep: Columns never to advise dropping.
        group: The column that says which rows belong together.
        time: The column that orders the rows, if the model will be used on later ones.
        formula: The model's terms, such as "y ~ age + C(race) * smoke". It gives the target and the features.
        weights: The column of each row's weight in the fit.
        offset: The column that enters the model with a coefficient of 1.
        event: For a Cox model, the column that says whether the event was seen. The target is the time.
        force: Columns that no selection step may remove.
        positive: The class that F1 and the like score.
        estimator: A scikit-learn estimator, pipeline or search, to be judged with the table. It is never fitted.
        cv: How the estimator is cross-validated, as scikit-learn takes it.
        groups: A group label for each row, for `cv`; or a column's name, like `group`.
        scoring: The scikit-learn scorer for the estimator, or its name.
        measure: Also run the experiments, which measure what each leak does to the score.
        data: A table to use in place of the plan's.
        serving_data: Rows that the model will meet in use.
        no_data: Judge plans and code without reading any table.
        read: How to read the table, with the keys of a plan's `[read]`.
        max_rows: Check a seeded sample of this many rows.
        scheduler: The Dask scheduler that makes the passes over the rows.
        only: Run these rules alone.
        skip: Leave these rules out.
        fail_on: The lowest severity that fails: "error", "warning" or "never".
        baseline: A stored JSON result, whose findings do not fail again.
        redact: Withhold labels, row numbers, per-row plots and source excerpts.
        seed: For the experiments.
        progress: Called with what is being done, the steps done and the steps in all (0 if unknown).

    Raises:
        InputError: If nothing could be checked. If only some inputs could not, they are in `Result.problems`.
    """
    request = request_from(locals())
    result = run(_as_list(source), request)
    if not result.subjects and result.problems:
        raise result.problems[0].cause
    return result


def request_from(arguments: Mapping[str, Any]) -> Request:
    """The request that the arguments of `check` or `watch` make."""
    given = {name: value for name, value in arguments.items() if name != "source" and value is not None}
    require_choice("purpose", given.get("purpose", "predict"), get_args(Purpose))
    require_choice("fail_on", arguments["fail_on"], get_args(FailOn))
    if isinstance(given.get("groups"), str):
        column = given.pop("groups")
        if given.setdefault("group", column) != column:
            raise InputError(f"group={given['group']!r} and groups={column!r} name different columns")
    if "estimator" not in given and given.keys() & {"cv", "groups", "scoring"}:
        raise InputError("cv, groups and scoring describe an estimator, and none was given")
    for name in given.keys() & SINGLE_COLUMN_ROLES:
        given[name] = _name(given[name])
    for name in given.keys() & _LISTS_OF_NAMES:
        given[name] = as_names(given[name])
    if "baseline" in given:
        given["baseline"] = os.fspath(given["baseline"])
    return Request(**given)


def open_session(request: Request) -> Session:
    """For callers that need the measurements behind a result."""
    if request.no_data and request.data is not None:
        raise InputError("--data and --no-data contradict each other")
    if request.max_rows is not None and request.max_rows < 1:
        raise InputError("--max-rows must be at least 1")
    return Session(replace(request, drop_redundant=_drop_redundant))


def run(targets: Sequence[Any], request: Request) -> Result:
    old = load_record(Path(request.baseline)) if request.baseline else None
    return Result._of(open_session(request).run(targets, old))


def _as_list(source: Any) -> Sequence[Any]:
    if source is None:
        return []
    if not isinstance(source, list | tuple):
        return [source]
    if not source:
        raise InputError("the list of inputs is empty")
    return source


def _drop_redundant(**parameters: Any) -> Any:
    from colsel_lint.drop_redundant import DropRedundant

    return DropRedundant(**parameters)


def _name(name: object) -> str:
    """A frame's columns may be numbered; inside, every name is text."""
    if not isinstance(name, str) and isinstance(name, Iterable):
        raise InputError(f"expected a column's name, not a {type(name).__name__}; add the values to the table first")
    return str(name)


def as_names(names: Names) -> tuple[str, ...]:
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names))


def require_choice(what: str, value: str, valid: Iterable[str]) -> None:
    if value not in valid:
        raise InputError(f"{unknown(what, str(value), valid)} (one of {', '.join(valid)})")
