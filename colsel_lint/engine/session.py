"""One run of the linter. Each input is checked on its own, so that a broken one hides nothing about the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from colsel_lint.engine import coverage, sources
from colsel_lint.engine.audit import Audit
from colsel_lint.engine.catalogue import catalogue, require_rules
from colsel_lint.engine.paths import Paths, absolute
from colsel_lint.engine.projects import Projects, ProjectSettings
from colsel_lint.engine.record_builder import RecordBuilder
from colsel_lint.engine.request import Request
from colsel_lint.engine.rule import Rule
from colsel_lint.engine.rule_runner import Fingerprints, RuleContext, RuleResults, run_rules
from colsel_lint.engine.settings import validated
from colsel_lint.engine.shared_waivers import SharedWaivers
from colsel_lint.engine.sources import Source
from colsel_lint.engine.subjects import LoadedSubject, SubjectLoader, hash_file
from colsel_lint.engine.table_summary import summarise_table
from colsel_lint.engine.waivers import TrackedWaiver, Waivers
from colsel_lint.errors import InputError
from colsel_lint.result import REVIEWS_WAIVERS, Record, Subject, Unchecked

if TYPE_CHECKING:
    from colsel_lint.plan.plan import Plan


class Session:
    def __init__(self, request: Request) -> None:
        require_rules([*request.only, *request.skip])
        self.request = request
        self.paths = Paths()
        self.last: LoadedSubject | None = None  # the latest subject, with its measurements and advised drops
        self._searched: list[Path] = []  # the folders that this run covers whole
        self._loader = SubjectLoader(request, self.paths, self._searched)
        self._shared_waivers = SharedWaivers(self.paths.files)
        self._projects = Projects(self.paths)
        self._fingerprints = Fingerprints(self.paths.anchored)
        self._results = RecordBuilder(request, self.paths)

    def run(self, targets: Sequence[Any], old: Record | None = None) -> Record:
        """Check `targets`, or with none the plans below the current folder, and compare with the baseline `old`."""
        found = self._find_changed(targets) if self.request.changed else self._find(targets)
        plans = [source for source in found if source.kind == "plan"]
        if self.request.data is not None and found and not plans:
            raise InputError("--data stands in for a plan's table, and no plan was given")
        scripts = [source.target for source in found if source.kind == "code"]
        if scripts:
            self._loader.tracer.expect(scripts)

        changed = [*map(absolute, targets), *scripts] if self.request.changed else None
        checked_with_plan = self._check_plans(plans, changed)
        for source in found:
            with self._results.catching(source.shown):
                if source.kind == "table":
                    self._check(self._loader.table(source))
                elif source.shown in checked_with_plan:
                    continue  # checking it alone too would report everything twice
                elif source.kind == "code":
                    self._check_script(source)
                elif source.kind == "foreign":
                    self._list_foreign_code(source)
        return self._finish(old)

    def judge(self, subjects: Iterable[Callable[[], LoadedSubject]], shown: str, old: Record | None = None) -> Record:
        """Check subjects that the caller loads, such as those of the watched program `shown`."""
        for load in subjects:
            with self._results.catching(shown):
                self._check(load())
        return self._finish(old)

    def _find(self, targets: Sequence[Any]) -> list[Source]:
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
            with self._results.catching(None):
                for source in sources.expand(target, self.paths):
                    identity = id(target) if source.shown == sources.FRAME else source.shown
                    found.setdefault(identity, source)
                if sources.is_path(target) and Path(target).is_dir():
                    self._searched.append(absolute(target))
        return list(found.values())

    def _find_changed(self, targets: Sequence[Any]) -> list[Source]:
        """Every plan, to be sorted out once it is loaded, and the scripts that the changed files affect."""
        changed = [absolute(target) for target in targets]
        scripts = [path for path in changed if sources.is_foreign(path) and path.is_file()]
        scripts += self._loader.tracer.affected_by(changed)
        plans = sources.plans_below(Path.cwd(), self.paths)
        return [*plans, *(sources.file_source(path, self.paths) for path in scripts)]

    def _check_plans(self, found: Sequence[Source], changed: Sequence[Path] | None) -> set[str]:
        """Check the plans, or those that the `changed` files touch. Returns the scripts that they name."""
        plans = []
        for source in found:
            with self._results.catching(source.shown):
                if plan := _load_plan(source, changed):
                    plans.append(plan)
        # Plans that share a table follow each other, so that it is read once.
        plans.sort(key=lambda plan: (str(plan.data and absolute(plan.data.target)), sorted(plan.roles.categorical)))

        scripts: set[str] = set()
        for plan in plans:
            with self._results.catching(plan.shown):
                loaded = self._loader.plan(plan)
                self._check(loaded)
                scripts.update(workflow.path for workflow in loaded.audit.code)
                for source in loaded.foreign:
                    scripts.add(source.shown)
                    self._list_foreign_code(source)
        return scripts

    def _check_script(self, source: Source) -> None:
        loaded = self._loader.script(source)
        self._check(loaded)
        for workflow in loaded.audit.code:
            if workflow.evaluations:
                self._results.traced_modules.update(workflow.files)
        if not source.named and coverage.is_plain_module(loaded):
            self._results.plain_modules.add(source.shown)

    def _list_foreign_code(self, source: Source) -> None:
        language = sources.LANGUAGES[source.target.suffix.lower()]
        subject = Subject(
            path=source.shown,
            kind="code",
            unchecked=f"{language} code is not read",
            remedy="declare its steps in a plan, and check the table that it makes",
        )
        self._results.add_inputs([hash_file(source.target, source.shown, "code")])
        self._results.subjects.append(subject)
        if language == "SQL" and not source.named:  # most projects hold some that has nothing to do with a model
            self._results.plain_modules.add(source.shown)

    def _check(self, loaded: LoadedSubject) -> None:
        project = self._projects.over(self.paths.files.get(loaded.audit.path))
        loaded.audit.waivers = self._waivers(loaded, project)
        rules = [entry.rule for entry in catalogue().values()]
        if loaded.kind == "code":
            rules = [rule for rule in rules if rule.judges_code]
        with loaded.algebra_threads():
            judgement = self._run_rules(loaded, project, rules)
            self._shared_waivers.note_outcomes(loaded.audit.code, judgement.outcomes)
            if project:
                self._note_tried_waivers(project, loaded.audit, judgement)
            self._summarise(loaded, coverage.why_unchecked(loaded, judgement.outcomes))
        self.last = loaded

    def _waivers(self, loaded: LoadedSubject, project: ProjectSettings | None) -> Waivers:
        audit, files = loaded.audit, self.paths.files
        in_plan = [TrackedWaiver(waiver, files) for waiver in loaded.plan.policy.waivers] if loaded.plan else []
        comments = [comment for workflow in audit.code for comment in workflow.waivers]
        in_code = [TrackedWaiver.from_comment(comment, files) for comment in comments if not comment.all_users_checked]
        return Waivers(
            own=[*in_plan, *in_code],
            project=[*self._shared_waivers.in_force(audit.code), *(project.waivers if project else ())],
            data_path=audit.measurements.table.path if audit.measurements else None,
            known_rules=catalogue(),
        )

    def _run_rules(self, loaded: LoadedSubject, project: ProjectSettings | None, rules: Sequence[Rule]) -> RuleResults:
        audit = loaded.audit
        is_traced = any(workflow.fits or workflow.evaluations for workflow in audit.code)
        context = RuleContext(
            request=self.request,
            policies=[holder.policy for holder in (project, loaded.plan) if holder],
            anchor=self.paths.anchored(audit.path),
            home=loaded.home,
            fingerprints=self._fingerprints,
            skip_reason=coverage.NOTHING_TRACED if loaded.kind == "code" and not is_traced else None,
        )
        judgement = run_rules(audit, context, rules)
        self._results.add_judgement(judgement)
        return judgement

    def _note_tried_waivers(self, project: ProjectSettings, audit: Audit, judgement: RuleResults) -> None:
        checked_paths = [audit.path, *(workflow.path for workflow in audit.code)]
        columns: list[str] = []
        if audit.measurements:
            checked_paths.append(audit.measurements.table.path)
            columns += audit.measurements.table.columns
        covers_project = any(project.file.is_relative_to(folder) for folder in self._searched)
        for outcome in judgement.outcomes:
            if outcome.conclusive:
                project.note_judged(outcome.rule, checked_paths, columns, covers_project)

    def _summarise(self, loaded: LoadedSubject, unchecked: Unchecked | None) -> None:
        audit, results = loaded.audit, self._results
        for error in loaded.unread:
            results.add_problem(error)
        subject = Subject(path=audit.path, kind=loaded.kind)
        with results.catching(audit.path):  # the findings stand even if this fails
            if audit.measurements:
                results.tables.append(summarise_table(audit, in_depth=self.request.provenance))
            subject = loaded.subject()
            if self.request.provenance:
                for hashed_inputs in loaded.inputs:
                    results.add_inputs(hashed_inputs())
        if unchecked:
            subject = replace(subject, unchecked=unchecked.reason, remedy=unchecked.remedy)
        results.subjects.append(subject)

    def _finish(self, old: Record | None) -> Record:
        for shown, waivers in self._shared_waivers.by_file().items():
            audit = Audit(path=shown, waivers=Waivers(own=waivers, known_rules=catalogue()))
            with self._results.catching(shown):
                project = self._projects.over(self.paths.files[shown])
                self._run_rules(LoadedSubject("project", audit), project, [catalogue()[REVIEWS_WAIVERS].rule])
        for project in self._projects.used():
            with self._results.catching(project.shown):
                self._review_waivers(project)
        return self._results.build(old)

    def _review_waivers(self, project: ProjectSettings) -> None:
        """Project-wide waivers are judged last, when every subject has had its chance to use them."""
        if self.request.provenance:
            self._results.add_inputs([hash_file(project.file, project.shown, "plan")])
        project.note_missing_paths()
        if project.waivers and self._results.subjects:
            audit = Audit(path=project.shown, waivers=Waivers(own=project.waivers, known_rules=catalogue()))
            self._run_rules(LoadedSubject("project", audit), project, [catalogue()[REVIEWS_WAIVERS].rule])
            self._results.subjects.append(Subject(path=project.shown, kind="project"))


def _load_plan(source: Source, changed: Sequence[Path] | None) -> Plan | None:
    """None for a plan that the `changed` files do not touch."""
    from colsel_lint.plan.file.load import load_plan

    try:
        plan = load_plan(source.target, source.shown)
    except InputError:
        if changed is None or source.target in changed:
            raise
        return None  # a broken plan that is no part of this commit must not block it
    if changed is not None and not sources.touches(plan, changed):
        return None
    validated(plan.policy)
    return plan
