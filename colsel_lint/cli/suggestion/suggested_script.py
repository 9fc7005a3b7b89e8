"""Puts the script together: it reads the table, lists the columns, builds the pipeline and scores it."""

from copy import deepcopy

from colsel_lint.cli.suggestion.column_lists import write_column_lists
from colsel_lint.cli.suggestion.reading_code import write_reading
from colsel_lint.cli.suggestion.script import Script, comment
from colsel_lint.engine.audit import Audit
from colsel_lint.engine.measuring import inputs_of
from colsel_lint.engine.request import Request
from colsel_lint.engine.session import Session
from colsel_lint.engine.table_cache import read_options
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.result import Record
from colsel_lint.table.options import ReadOptions


def suggested_script(session: Session, record: Record) -> str:
    assert session.last
    audit, plan, summary = session.last.audit, session.last.plan, record.tables[0]
    options = read_options(plan.read if plan else ReadOptions(), session.request.read, session.paths)
    test_source = plan.test_data.target if plan and plan.test_data else None
    script = Script()
    write_reading(script, audit, record.files.get(summary.path, summary.path), options, test_source)
    features, keep = write_column_lists(script, audit, summary, record.findings)

    has_procedure = audit.roles.formula or (audit.procedure and audit.procedure.steps_and_model)
    reason = "a plan with a target and a [model] gets a pipeline and its corrected score here"
    if has_procedure and audit.roles.target:
        try:
            return _with_pipeline(deepcopy(script), audit, session.request, features, keep).text()
        except CannotMeasure as problem:
            reason = str(problem)
    script.add("X = table[KEEP]", "", comment(f"No pipeline: {reason}."))
    return script.text()


def _with_pipeline(script: Script, audit: Audit, request: Request, features: list[str], keep: list[str]) -> Script:
    """Raises CannotMeasure where no such code can be written. Only this part needs scikit-learn."""
    from colsel_lint.cli.suggestion.pipeline_code import write_pipeline
    from colsel_lint.cli.suggestion.rows_code import RowsWriter
    from colsel_lint.cli.suggestion.scoring_code import ScoringWriter
    from colsel_lint.experiments.studies.from_plan import study_of_plan

    study = study_of_plan(inputs_of(audit, request), to_fit=False).with_leaking(audit.leaking)
    pipeline = study.plan.pipeline_on(study.corrected_features)
    per_row = RowsWriter(script, study).write(features, has_advice=keep != features)
    has_search = write_pipeline(script, pipeline, study.procedure, may_empty=study.selection_may_be_empty())
    ScoringWriter(script, study, pipeline, per_row).write(has_search)
    return script
