"""One run: every input is checked on its own, so that a broken one hides nothing, and all goes into one record."""

import platform
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from colsel_lint import __version__
from colsel_lint.engine import baseline, coverage, sources
from colsel_lint.engine.audit import Audit
from colsel_lint.engine.catalogue import catalogue, require_rules
from colsel_lint.engine.paths import Paths, absolute, without_folders
from colsel_lint.engine.projects import Project, Projects
from colsel_lint.engine.request import Request
from colsel_lint.engine.rule import Rule
from colsel_lint.engine.run import Context, Fingerprints, Judgement, describe_crash, run_rules
from colsel_lint.engine.settings import validated
from colsel_lint.engine.sources import Source
from colsel_lint.engine.subjects import Gathered, Gatherer, hash_file
from colsel_lint.engine.table_summary import summarise_table
from colsel_lint.engine.waivers import Tracked, Waivers
from colsel_lint.errors import InputError
from colsel_lint.plan.plan import Plan
from colsel_lint.result import (
    REVIEWS_WAIVERS,
    WEIGHT,
    Finding,
    Input,
    Location,
    Problem,
    Record,
    Subject,
    TableSummary,
    Verdict,
)

_LIBRARIES = {"sklearn": "scikit-learn"} | {name: name for name in ("numpy", "pandas", "pyarrow", "scipy")}


class Session:
    def __init__(self, request: Request) -> None:
        require_rules([*request.only, *request.skip])
        self.request = request
        self.paths = Paths()
        self.last: Gathered | None = None  # the latest subject, with its measurements and advised drops
        self._searched: list[Path] = []  # folders that this run covers whole
        self._gatherer = Gatherer(request, self.paths, self._searched)
        self._projects = Projects(self.paths)
        self._fingerprints = Fingerprints(self.paths.anchored)
        self._judgement = Judgement()
        self._subjects: list[Subject] = []
        self._plain_modules: set[str] = set()  # that a folder or the hook brought along
        self._traced_through: set[str] = set()  # the modules and stages behind the scores of other scripts
        self._tables: list[TableSummary] = []
        self._inputs: dict[Input, None] = {}
        self._problems: dict[Problem, None] = {}

    def run(self, targets: Sequence[Any], old: Record | None = None) -> Record:
        """Check `targets`, or with none the plans below the current folder, and compare with the baseline `old`."""
        found = self._find(targets)
        if self.request.data is not None and found and not any(source.kind == "plan" for source in found):
            raise InputError("--data stands in for a plan's table, and no plan was given")

        scripts = [source.target for source in found if source.kind == "code"]
        if scripts:
            self._gatherer.tracer.expect(scripts)
        with_plan = self._check_plans([source for source in found if source.kind == "plan"], targets, scripts)
        for source in found:
            with self._guard(source.shown):
                if source.kind == "table":
                    self._judge(self._gatherer.table(source))
                elif source.kind == "code" and source.shown not in with_plan:
                    self._check_script(source)
                elif source.kind == "foreign" and source.shown not in with_plan:
                    self._list_foreign(source)
        return self._finish(old)

    def judge(self, subjects: Iterable[Callable[[], Gathered]], shown: str, old: Record | None = None) -> Record:
        """Check subjects that the caller gathers, such as those of the watched program `shown`."""
        for gather in subjects:
            with self._guard(shown):
                self._judge(gather())
        return self._finish(old)

    def _finish(self, old: Record | None) -> Record:
        for project in self._projects.used():
            with self._guard(project.shown):
                self._review(project)
        return self._record(old)

    def _find(self, targets: Sequence[Any]) -> list[Source]:
        if self.request.changed:
            scripts = [path for path in map(absolute, targets) if sources.is_foreign(path) and path.is_file()]
            scripts += self._gatherer.tracer.affected_by([absolute(target) for target in targets])
            plans = sources.plans_below(Path.cwd(), self.paths)
            return [*plans, *(sources.file_source(path, self.paths) for path in scripts)]
        if not targets:
            self._searched.append(Path.cwd())
            if plans := sources.plans_below(Path.cwd(), self.paths):
                return plans
            raise InputError(
                "found no colsel.toml or *.colsel.toml below this folder; "
                "name a table, a script or a folder, or write a plan with `colsel-lint init TABLE`"
            )
        found: dict[object, Source] = {}
        for target in targets:
            with self._guard(None):
                for source in sources.expand(target, self.paths):
                    found.setdefault(id(target) if source.shown == sources.FRAME else source.shown, source)
                if sources.is_path(target) and Path(target).is_dir():
                    self._searched.append(absolute(target))
        return list(found.values())

    def _check_plans(self, found: Sequence[Source], targets: Sequence[Any], scripts: Sequence[Path]) -> set[str]:
        """Returns the scripts that were checked with a plan. Checking them alone too would say everything twice."""
        changed = [*map(absolute, targets), *scripts] if self.request.changed else None
        plans = [plan for source in found if (plan := self._load_plan(source, changed))]
        plans.sort(key=lambda plan: (str(plan.data and absolute(plan.data.target)), sorted(plan.roles.categorical)))
        with_plan: set[str] = set()
        for plan in plans:
            with self._guard(plan.shown):
                gathered = self._gatherer.plan(plan)
                self._judge(gathered)
                with_plan.update(workflow.path for workflow in gathered.audit.code)
                for source in gathered.foreign:
                    with_plan.add(source.shown)
                    self._list_foreign(source)
        return with_plan

    def _check_script(self, source: Source) -> None:
        gathered = self._gatherer.script(source)
        self._judge(gathered)
        self._traced_through.update(file for code in gathered.audit.code if code.evaluations for file in code.files)
        if not source.named and coverage.is_plain_module(gathered):
            self._plain_modules.add(source.shown)

    def _list_foreign(self, source: Source) -> None:
        language = sources.LANGUAGES[source.target.suffix.lower()]
        self._inputs[hash_file(source.target, source.shown, "code")] = None
        reason = f"{language} code is not read; declare its steps in a plan, and check the table that it makes"
        self._subjects.append(Subject(path=source.shown, kind="code", unchecked=reason))
        if language == "SQL" and not source.named:  # most projects hold some that has nothing to do with a model
            self._plain_modules.add(source.shown)

    def _load_plan(self, source: Source, changed: Sequence[Path] | None) -> Plan | None:
        from colsel_lint.plan.file.load import load_plan

        with self._guard(source.shown):
            try:
                plan = load_plan(source.target, source.shown)
            except InputError:
                # A plan that is broken, but no part of this commit, must not block it.
                if changed is None or source.target in changed:
                    raise
                return None
            if changed is None or sources.touches(plan, changed):
                validated(plan.policy)
                return plan
        return None

    def _judge(self, gathered: Gathered) -> None:
        with gathered.algebra_threads():
            judgement = self._apply_rules(gathered)
            self._summarise(gathered, coverage.why_unchecked(gathered, judgement.outcomes))
        self.last = gathered

    def _apply_rules(self, gathered: Gathered) -> Judgement:
        audit, plan, files = gathered.audit, gathered.plan, self.paths.files
        project = self._projects.over(files.get(audit.path))
        table = audit.measurements.table if audit.measurements else None
        audit.waivers = Waivers(
            own=[
                *(Tracked(waiver, files) for waiver in (plan.policy.waivers if plan else ())),
                *(Tracked.from_comment(comment, files) for workflow in audit.code for comment in workflow.waivers),
            ],
            project=project.waivers if project else (),
            data_path=table.path if table else None,
            known_rules=catalogue(),
        )
        rules = [entry.rule for entry in catalogue().values() if gathered.kind != "code" or entry.rule.judges_code]
        judgement = self._run_rules(gathered, project, rules)
        if project:
            shown = [audit.path, *([table.path] if table else []), *(workflow.path for workflow in audit.code)]
            whole = any(project.file.is_relative_to(folder) for folder in self._searched)
            for outcome in judgement.outcomes:
                if outcome.conclusive:
                    project.note_judged(outcome.rule, shown, table.columns if table else (), whole)
        return judgement

    def _summarise(self, gathered: Gathered, unchecked: str | None) -> None:
        audit = gathered.audit
        for error in gathered.unread:
            self._note_problem(error)
        subject = Subject(path=audit.path, kind=gathered.kind)
        with self._guard(audit.path):  # the findings stand even if what follows them fails
            if audit.measurements:
                self._tables.append(summarise_table(audit, in_depth=self.request.provenance))
            subject = gathered.subject()
            if self.request.provenance:
                self._inputs.update((item, None) for inputs in gathered.inputs for item in inputs())
        self._subjects.append(replace(subject, unchecked=unchecked))

    def _run_rules(self, gathered: Gathered, project: Project | None, rules: Sequence[Rule]) -> Judgement:
        audit = gathered.audit
        traced = any(workflow.fits or workflow.evaluations for workflow in audit.code)
        context = Context(
            request=self.request,
            policies=[holder.policy for holder in (project, gathered.plan) if holder],
            anchor=self.paths.anchored(audit.path),
            home=gathered.home,
            fingerprints=self._fingerprints,
            unjudged=coverage.NOTHING_TRACED if gathered.kind == "code" and not traced else None,
        )
        judgement = run_rules(audit, context, rules)
        self._judgement.findings += judgement.findings
        self._judgement.waived += judgement.waived
        self._judgement.outcomes += judgement.outcomes
        return judgement

    def _review(self, project: Project) -> None:
        """Project-wide waivers are judged last, when every subject has had its chance to use them."""
        if self.request.provenance:
            self._inputs[hash_file(project.file, project.shown, "plan")] = None
        project.note_missing_paths()
        audit = Audit(path=project.shown, waivers=Waivers(own=project.waivers, known_rules=catalogue()))
        if project.waivers and self._subjects:
            self._run_rules(Gathered("project", audit), project, [catalogue()[REVIEWS_WAIVERS].rule])
            self._subjects.append(Subject(path=project.shown, kind="project"))

    @contextmanager
    def _guard(self, shown: str | None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._note_problem(error)
        except OSError as error:
            name = self.paths.show(error.filename) if isinstance(error.filename, str) else shown
            self._note_problem(InputError(f"cannot be read: {error.strerror or without_folders(str(error))}", name))
        except Exception as error:
            self._note_problem(InputError(f"could not be checked: {describe_crash(error, self.request.redact)}", shown))

    def _note_problem(self, error: InputError) -> None:
        if self.request.redact and error.quoted:
            error = InputError(error.problem.replace(error.quoted, "‹withheld›", 1), error.path, error.line)
        location = Location(error.path, error.line or 1) if error.path else None
        self._problems[Problem(without_folders(str(error)), location, error)] = None

    def _record(self, old: Record | None) -> Record:
        request, judgement = self.request, self._judgement
        shown_baseline = self.paths.show(request.baseline) if request.baseline else None
        if shown_baseline and request.provenance:
            self._inputs[hash_file(self.paths.files[shown_baseline], shown_baseline, "baseline")] = None
        record = Record(
            version=__version__,
            verdict="incomplete",
            fail_on=request.fail_on,
            subjects=self._final_subjects(),
            inputs=tuple(self._inputs),
            searches=tuple(dict.fromkeys(self.paths.searches)),
            findings=tuple(_ranked(judgement.findings)),
            waived=tuple({waived.finding.fingerprint: waived for waived in judgement.waived}.values()),
            rules=tuple(judgement.outcomes),
            tables=tuple(self._tables),
            problems=tuple(self._problems),
            baseline=shown_baseline,
            redacted=request.redact,
            measured=request.measure,
            seed=request.seed,
            libraries=_library_versions() if request.provenance else {},
            files=dict(self.paths.files),
        )
        if old:
            record = baseline.compare(record, old)
        return replace(record, verdict=_verdict(record))

    def _final_subjects(self) -> tuple[Subject, ...]:
        """A module with nothing to judge is no gap in a project whose other files were judged."""
        if not any(outcome.is_check for outcome in self._judgement.outcomes):
            return tuple(self._subjects)
        subjects = []
        for subject in self._subjects:
            if subject.path in self._plain_modules and subject.unchecked:
                remarks = () if subject.path in self._traced_through else (subject.unchecked.partition(";")[0],)
                subject = replace(subject, unchecked=None, not_checked=remarks)
            subjects.append(subject)
        return tuple(subjects)


def _ranked(findings: Sequence[Finding]) -> Iterable[Finding]:
    """The heaviest first. A fault that several scripts reach is given once."""
    distinct: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda one: (-WEIGHT[one.severity], one.leak_rank)):
        distinct.setdefault(finding.fingerprint, finding)
    return distinct.values()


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
