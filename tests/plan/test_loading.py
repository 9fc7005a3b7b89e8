import subprocess
import sys
import tomllib
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plan.plans import HEAD, load, model, reporting, step, validation, write
from sklearn.metrics import get_scorer_names

from colsel_lint.errors import InputError
from colsel_lint.plan.file.lines import key_lines
from colsel_lint.plan.file.load import load_plan, load_policy
from colsel_lint.plan.methods.short_names import METRICS
from colsel_lint.plan.procedure_description import describe_procedure
from colsel_lint.plan.procedure_facts import workflow_of

pytestmark = pytest.mark.usefixtures("folder")

FULL = """\
data = "tables/data.csv"   # a comment with "quotes", [brackets] and = signs
target = "größe"
exclude = [
  "id",
  "note",
]
code = ["src/train.py"]

[read]
sheet = 2
join = { path = "labels.csv", on = "id" }

[[steps]]
method = "standardize"
fit_on = "train"

[[steps]]
method = "correlation"
k = [5, 10, 5]
fit_on = "all"

[model]
method = "ridge"
alpha = [0.1, 1, 10]
params = { solver = "svd" }

[validation]
test_size = 0.2

[costs]
"route km" = 5

[rules]
high-vif = { threshold = 5, severity = "error" }
duplicate-rows = "off"

[[waivers]]
rule = "near-duplicate"
columns = ["a", "b"]
reason = "Both are required"
expires = 2030-06-30
"""


def read(raw):
    Path("colsel.toml").write_bytes(raw if isinstance(raw, bytes) else raw.encode())
    return load_plan(Path("colsel.toml"), "colsel.toml")


def test_every_section_is_read():
    plan = read(FULL)
    selector = plan.procedure.steps[1]
    assert (selector.search, selector.fit_on, selector.location.line) == ({"k": (5, 10)}, "all", 20)
    assert plan.procedure.candidates == 6
    assert (plan.read.sheet, plan.read.join.on) == (2, "id")
    assert (plan.roles.exclude, plan.roles.costs) == (("id", "note"), {"route km": 5})
    assert {name: (rule.severity, rule.values) for name, rule in plan.policy.rules.items()} == {
        "high-vif": ("error", {"threshold": 5}),
        "duplicate-rows": ("off", {}),
    }
    assert (plan.policy.waivers[0].expires, plan.policy.waivers[0].location.line) == (date(2030, 6, 30), 38)
    assert describe_procedure(plan.procedure) == (
        "standardize, fitted on the training rows",
        "correlation (k = [5, 10]), fitted on all rows",
        "model: ridge (alpha = [0.1, 1, 10], solver = svd)",
        "search: 6 candidates",
        "validation: 5-fold cross-validation, 20% of the rows set aside as a test",
        "reported: the validation score",
    )


@pytest.mark.parametrize(
    "saved",
    [
        FULL.encode("utf-8-sig"),
        FULL.replace("\n", "\r\n").encode("utf-16"),
        FULL.replace("\n", "\r\n"),
        FULL.replace("\n", "\r"),
        FULL.replace('"correlation"', '"Correlation"').replace('"all"', '"ALL "').replace('"off"', '"Off"'),
        FULL.replace('"tables/data.csv"', r"'tables\data.csv'").replace("src/", "src\\\\"),
        FULL.replace("2030-06-30", '"2030-06-30"').replace('["src/train.py"]', '"src/train.py"'),
    ],
    ids=["bom", "utf-16", "crlf", "cr", "letter case", "backslashes", "other spellings"],
)
def test_a_plan_reads_the_same_however_it_was_saved(saved):
    def meaning(plan):
        lines = [step.location.line for step in plan.procedure.steps]
        rules = {name: rule.severity for name, rule in plan.policy.rules.items()}
        paths = [source.target for source in (plan.data, *plan.code)]
        return paths, plan.roles, describe_procedure(plan.procedure), lines, rules, plan.policy.waivers[0].expires

    assert meaning(read(saved)) == meaning(read(FULL))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('targte = "y"\n', 3, "unknown key 'targte'; did you mean 'target'?"),
        (step("corelation", "all"), 4, "did you mean 'correlation'?"),
        (step("pca", "train") + step("rfe", "everything"), 8, "choose from all, non-test, train, external"),
        ('[[steps]]\nmethod = "rfe"\n', 3, "fit_on is missing"),
        ('[[steps]]\nmethdo = "rfe"\n', 4, "did you mean 'method'?"),
        (step("rfe", "all", k=0), 6, "k must be a whole number, 1 or more, not 0"),
        (step("rfe", "all", k=True), 6, "not true"),
        (step("rfe", "all", k=[]), 6, "empty list"),
        (step("rfe", "all") + 'k = [\n  1,\n  "two",\n]\n', 8, "not the text 'two'"),
        (model("random_forest", n_jobs=2), 5, "random_forest takes trees and max_depth; another library's"),
        (model("ridge") + "alpha = nan\n", 5, "not nan"),
        (model("ols") + 'group = "site"\n', 5, "it belongs above the first [section]"),
        ('[steps]\nmethod = "rfe"\n', 3, "double brackets"),
        (validation(folds=1), 4, "2 or more"),
        (validation(test_size=20), 4, "between 0 and 1"),
        (validation(metric="RMSE"), 4, "did you mean 'neg_root_mean_squared_error'?"),
        (validation(metric="auc"), 4, "did you mean 'roc_auc'?"),
        (validation(test_size=0.2, test_data="later.csv"), 5, "not both"),
        (validation(test_uses=3), 4, "no test_size or test_data"),
        (validation(method="group"), 4, 'need group = "COLUMN"'),
        (validation() + reporting(score="test"), 5, "needs test_size or test_data"),
        (validation(method="none") + reporting(score="cv"), 6, "needs folds"),
        (step("pca", "train", applied=True) + validation(), 5, "cannot be refitted in each fold"),
        ('group = "y"\n', 3, "both the target and the group"),
        ('exclude = ["a"]\nkeep = ["a"]\n', 4, "'a' is in both keep and exclude"),
        ('[rules]\nhigh-vif = "of"\n', 4, "did you mean 'off'?"),
        ('[[waivers]]\nrule = "high-vif"\n', 3, "reason is missing"),
        ('[[waivers]]\nrule = "high-vif"\nreason = " "\n', 5, "must be some text"),
        ("purpose = interpret\n", 3, "put text in quotes"),
        ('purpose =\xa0"predict"\n', 3, "no-break space"),
        ("purpose = “interpret”\n", 3, "straight quotes"),
        ("[validation]\nnested = True\n", 4, "lower case"),
        ('serving_data = "C:\\Users\\x.csv"\n', 3, "write paths with /"),
        ('serving_data = "data\\new.csv"\n', 3, "control characters"),
        ('exclude = ["a",\n', 3, "not valid TOML"),
        ('target = "z"\n', 3, "not valid TOML"),
    ],
)
def test_a_faulty_plan_gets_its_line_and_the_cause(text, line, words):
    with pytest.raises(InputError) as error:
        load(text)
    assert (error.value.path, error.value.line) == ("colsel.toml", line)
    assert words in error.value.problem


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        ("", "needs data"),
        ('data = "größe.csv"'.encode("cp1252"), "save it as UTF-8"),
        ("a = " + "[" * 5000 + "]" * 5000, "not valid TOML|nested too deeply"),
        ("#" * 9_000_000, "larger than 8 MB"),
    ],
    ids=["empty", "cp1252", "deep", "huge"],
)
def test_what_is_no_plan_is_refused(raw, words):
    with pytest.raises(InputError, match=words):
        read(raw)


def test_an_unknown_column_is_found_on_its_own_line():
    with pytest.raises(InputError, match=r"colsel.toml:5: unknown column 'note'; did you mean 'Notes'\?"):
        read(FULL).check_columns(["größe", "id", "Notes", "route km"])


def test_a_threshold_replaces_the_default_number_of_columns():
    by_default, by_threshold = load(
        step("correlation", "all"), step("correlation", "all", threshold=0.3)
    ).procedure.steps
    assert (by_default.parameters["k"], by_threshold.parameters["k"]) == (10, None)
    assert by_default.key != by_threshold.key


def test_neither_credentials_nor_absolute_paths_are_shown(folder):
    plan = read(f'data = "s3://key:secret@bucket/t.parquet?token=secret"\ncode = ["{folder.as_posix()}/train.py"]\n')
    assert (plan.data.shown, plan.code[0].shown) == ("s3://bucket/t.parquet", "train.py")
    assert plan.data.location.excerpt is plan.code[0].location.excerpt is None


def test_pyproject_takes_the_same_rules_and_waivers():
    path = Path("pyproject.toml")
    path.write_text('[project]\nname = "x"\n')
    assert not load_policy(path, "pyproject.toml").rules
    text = "[tool.colsel-lint.rules]\nhigh-vif.threshold = 4\n[[tool.colsel-lint.waivers]]\nrule = 'a'\nreason = 'b'\n"
    path.write_text(text + "path = 'old\\x.py'\n")
    policy = load_policy(path, "pyproject.toml")
    assert (policy.rules["high-vif"].values, policy.waivers[0].path) == ({"threshold": 4}, "old/x.py")
    path.write_text(text + "colums = []\n")
    with pytest.raises(InputError, match=r"pyproject.toml:6: .* did you mean 'columns'"):
        load_policy(path, "pyproject.toml")


def test_the_metrics_are_scikit_learns():
    recent, ours = {"d2_brier_score", "d2_log_loss_score"}, {"concordance"}
    assert set(METRICS) - recent - ours <= set(get_scorer_names())


def test_judging_a_plan_alone_imports_nothing_heavy():
    write(step("rfe", "all"), model("ridge"), validation())
    code = (
        "import sys, colsel_lint; assert colsel_lint.check('colsel.toml', no_data=True).findings;"
        "print({'numpy', 'pandas', 'pyarrow', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_lines_are_right_among_awkward_strings_and_tables():
    text = (
        'a = """\n[b]\nc = "\\""""\n'  # 1 to 3
        "'d.e' . f = '''x\n#'''' # [g]\n"  # 4 and 5
        "when = 1979-05-27 07:32:00\n"
        'list = [ # ]\n  { k = 1 },\n  { "\\u006b" = [2,\n3] },\n]\n'  # 7 to 11
        "[[s]]\n[[s.t]]\n[[ s ]]\n[s.params]\nk = 1"  # 12 to 16
    )
    assert set(tomllib.loads(text)) == {"a", "d.e", "when", "list", "s"}
    lines = key_lines(text)
    wanted = {("d.e", "f"): 4, ("when",): 6, ("list", 1, "k", 1): 10, ("s", 0, "t", 0): 13, ("s", 1, "params", "k"): 16}
    assert {address: lines[address] for address in wanted} == wanted
    assert ("b",) not in lines


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(FULL)), st.integers(0, 12), st.text("[]{}\"'=,.#\n\\ 0a-\xa0", max_size=3))
def test_a_damaged_plan_loads_or_is_refused_but_never_crashes(start, length, inserted):
    try:
        plan = read(FULL[:start] + inserted + FULL[start + length :])
    except InputError as error:
        assert error.line is not None
    else:
        assert workflow_of(plan.procedure).evaluations or plan.procedure.validation is None


def test_test_data_is_relative_to_the_plan():
    Path("sub").mkdir()
    Path("sub/colsel.toml").write_text(HEAD + validation(test_data="../later.csv"))
    assert load_plan(Path("sub/colsel.toml"), "sub/colsel.toml").test_data.shown == "later.csv"
