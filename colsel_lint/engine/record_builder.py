"""Collects what the check of each input gave, and makes one record with one verdict of it."""

import platform
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from colsel_lint import __version__
from colsel_lint.engine import baseline
from colsel_lint.engine.paths import Paths, without_folders
from colsel_lint.engine.request import Request
from colsel_lint.engine.rule_runner import RuleResults, describe_crash
from colsel_lint.engine.subjects import hash_file
from colsel_lint.errors import InputError
from colsel_lint.result import WEIGHT, Finding, Input, Location, Problem, Record, Subject, TableSummary, Verdict

# The libraries whose versions are recorded: the name of each module, and of its package.
_LIBRARIES = {"sklearn": "scikit-learn", "numpy": "numpy", "pandas": "pandas", "pyarrow": "pyarrow", "scipy": "scipy"}


class RecordBuilder:
    def __init__(self, request: Request, paths: Paths) -> None:
        self._request = request
        self._paths = paths
        self._judgement = RuleResults()
        self._inputs: list[Input] = []
        self._problems: list[Problem] = []
        self.subjects: list[Subject] = []
        self.tables: list[TableSummary] = []
        self.plain_modules: set[str] = set()  # files with nothing to judge, which a folder or the hook brought along
        self.traced_modules: set[str] = set()  # the modules and stages behind the scores of other scripts

    def add_judgement(self, judgement: RuleResults) -> None:
        self._judgement.findings += judgement.findings
        self._judgement.waived += judgement.waived
        self._judgement.outcomes += judgement.outcomes

    def add_inputs(self, inputs: Iterable[Input]) -> None:
        self._inputs += inputs

    def add_problem(self, error: InputError) -> None:
        if self._request.redact and error.quoted:
            error = InputError(error.problem.replace(error.quoted, "‹withheld›", 1), error.path, error.line)
        location = Location(error.path, error.line or 1) if error.path else None
        self._problems.append(Problem(without_folders(str(error)), location, error))

    @contextmanager
    def catching(self, shown: str | None) -> Iterator[None]:
        """Record any failure as a problem of the input `shown`, so that the other inputs are still checked."""
        try:
            yield
        except InputError as error:
            self.add_problem(error)
        except OSError as error:
            name = self._paths.show(error.filename) if isinstance(error.filename, str) else shown
            self.add_problem(InputError(f"cannot be read: {error.strerror or without_folders(str(error))}", name))
        except Exception as error:
            self.add_problem(InputError(f"could not be checked: {describe_crash(error, self._request.redact)}", shown))

    def build(self, old: Record | None) -> Record:
        """The record, compared with the baseline `old`."""
        request, paths, judgement = self._request, self._paths, self._judgement
        shown_baseline = paths.show(request.baseline) if request.baseline else None
        if shown_baseline and request.provenance:
            self.add_inputs([hash_file(paths.files[shown_baseline], shown_baseline, "baseline")])
        waived = {waived.finding.fingerprint: waived for waived in judgement.waived}
        record = Record(
            version=__version__,
            verdict="incomplete",
            fail_on=request.fail_on,
            subjects=self._final_subjects(),
            inputs=tuple(dict.fromkeys(self._inputs)),
            searches=tuple(dict.fromkeys(paths.searches)),
            findings=_ranked(judgement.findings),
            waived=tuple(waived.values()),
            rules=tuple(judgement.outcomes),
            tables=tuple(self.tables),
            problems=tuple(dict.fromkeys(self._problems)),
            baseline=shown_baseline,
            redacted=request.redact,
            measured=request.measure,
            seed=request.seed,
            libraries=_library_versions() if request.provenance else {},
            files=dict(paths.files),
        )
        if old:
            record = baseline.compare(record, old)
        return replace(record, verdict=_verdict(record))

    def _final_subjects(self) -> tuple[Subject, ...]:
        """A module with nothing to judge does not keep a project from passing, if other files of it were judged."""
        if not any(outcome.is_check for outcome in self._judgement.outcomes):
            return tuple(self.subjects)
        subjects = []
        for subject in self.subjects:
            if subject.unchecked and subject.path in self.plain_modules:
                remarks = () if subject.path in self.traced_modules else (subject.unchecked,)
                subject = replace(subject, unchecked=None, remedy=None, not_checked=remarks)
            subjects.append(subject)
        return tuple(subjects)


def _ranked(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """The most severe findings first. A fault that several scripts reach is given once."""
    distinct: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: (-WEIGHT[finding.severity], finding.leak_rank)):
        distinct.setdefault(finding.fingerprint, finding)
    return tuple(distinct.values())


def _verdict(record: Record) -> Verdict:
    if record.problems or any(outcome.outcome == "crashed" for outcome in record.rules):
        return "incomplete"
    if any(finding.fails(record.fail_on) for finding in record.findings):
        return "fail"
    if not record.subjects or any(subject.unchecked for subject in record.subjects):
        return "unchecked"
    return "pass"


def _library_versions() -> dict[str, str]:
    loaded = {name: sys.modules[module].__version__ for module, name in _LIBRARIES.items() if module in sys.modules}
    return {"python": platform.python_version(), **loaded}
