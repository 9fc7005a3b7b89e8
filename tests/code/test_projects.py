"""Projects of several files: imports, settings, stages on disk, the hook and baselines."""

import json
from pathlib import Path

import pytest

import colsel_lint

LOAD = 'import pandas as pd\nX = pd.read_csv("raw.csv")\ny = X.pop("y")\n'
SELECT = "def narrow(X, y):\n    return SelectKBest().fit_transform(X, y)\n"
SCORE = "print(cross_val_score(Ridge(), X, y))\n"
USE = "X = narrow(X, y)\n" + SCORE
LEAK = LOAD + "X = SelectKBest().fit_transform(X, y)\n"


@pytest.mark.parametrize(
    ("script", "imports", "modules"),
    [
        ("train.py", "from steps import narrow", {"steps.py": SELECT}),
        ("train.py", "from steps import *", {"steps.py": SELECT}),
        ("train.py", "import lib.steps\nnarrow = lib.steps.narrow", {"lib/steps.py": SELECT}),
        ("train.py", "from lib import steps as s\nnarrow = s.narrow", {"lib/steps.py": SELECT}),
        ("train.py", "from lib import narrow", {"lib/__init__.py": "from .a import narrow", "lib/a.py": SELECT}),
        (
            "train.py",
            "from lib import narrow",
            {"lib/__init__.py": "from .narrow import narrow", "lib/narrow.py": SELECT},
        ),
        (
            "train.py",
            "from lib import a\nnarrow = a.narrow",
            {"lib/__init__.py": "from . import a", "lib/a.py": SELECT},
        ),
        ("scripts/train.py", "from lib.steps import narrow", {"src/lib/steps.py": SELECT}),
        ("src/lib/models/train.py", "from ..steps import narrow", {"src/lib/steps.py": SELECT}),
        ("run/train.py", "import sys\nsys.path.append('../odd')\nfrom steps import narrow", {"odd/steps.py": SELECT}),
        ("train.py", "%run helpers/steps.py", {"helpers/steps.py": SELECT}),
        ("train.py", "from a import narrow", {"a.py": "from b import narrow", "b.py": "import a\n" + SELECT}),
    ],
)
def test_naming_a_script_follows_its_imports(write, script, imports, modules):
    write({script: f"{imports}\n{LOAD}{USE}", **modules})
    (finding,) = colsel_lint.check(script).findings
    holder = next(name for name, text in modules.items() if "SelectKBest" in text)
    assert (finding.rule, finding.severity) == ("selection-leak", "error")
    assert [(place.path, place.label) for place in finding.locations] == [
        (holder, "fitted here"),
        (script, "called here"),
        (script, "scored here"),
    ]


def test_a_notebook_imports_a_module(verdict):
    cells = [{"cell_type": "code", "source": source} for source in ("from src.steps import narrow", LOAD, USE)]
    files = {"notebooks/a.ipynb": json.dumps({"cells": cells}), "src/steps.py": SELECT}
    assert verdict(files, "notebooks/a.ipynb") == "selection"


def test_the_main_block_of_an_imported_module_is_not_run(verdict):
    module = LOAD + 'if __name__ == "__main__":\n    X = SelectKBest().fit_transform(X, y)\n'
    assert verdict({"data.py": module, "train.py": "from data import X, y\n" + SCORE}) == "clean"


def test_a_fault_that_several_scripts_reach_is_one_finding(write):
    write({"steps.py": SELECT, **{f"{name}.py": f"from steps import narrow\n{LOAD}{USE}" for name in "abc"}})
    (finding,) = colsel_lint.check(".").findings
    assert [each.fingerprint for each in colsel_lint.check("c.py").findings] == [finding.fingerprint]
    write({"colsel.toml": 'data = "raw.csv"\ntarget = "y"\ncode = ["a.py", "b.py"]\n[validation]\nmethod = "kfold"\n'})
    assert len(colsel_lint.check("colsel.toml", no_data=True, only=["selection-leak"]).findings) == 1


def test_a_waiver_in_a_module_covers_the_finding_and_is_not_unused(write):
    waived = SELECT.rstrip() + "  # colsel-lint: ignore[selection-leak] a demonstration\n"
    write(
        {"steps.py": waived, "a.py": f"from steps import narrow\n{LOAD}{USE}", "b.py": f"import steps\n{LOAD}{SCORE}"}
    )
    result = colsel_lint.check(".")
    assert (result.findings, len(result.waived), result.verdict) == ((), 1, "pass")


def test_a_waiver_in_a_module_is_unused_only_if_no_script_of_the_project_needs_it(write):
    module = "def narrow(X, y):\n    return X  # colsel-lint: ignore[selection-leak] no longer needed\n"
    script = f"from steps import narrow\n{LOAD}{USE}"
    write({"steps.py": module, "a.py": script, "b.py": script})
    assert colsel_lint.check("a.py").findings == ()
    (finding,) = colsel_lint.check(".").findings
    assert (finding.rule, str(finding.locations[0])) == ("unused-waiver", "steps.py:2")
    write({"c.py": f"import vendor\nfrom steps import narrow\n{LOAD}X = vendor.tidy(X)\n{USE}"})
    assert colsel_lint.check(".").findings == ()


@pytest.mark.parametrize(
    ("writes", "reads"),
    [
        ('pd.DataFrame(X).to_csv("out/few.csv")', 'X = pd.read_csv("out/few.csv")'),
        ('pd.DataFrame(X).to_parquet(Path("out") / "few.parquet")', 'X = pd.read_parquet("./out/few.parquet")'),
        ('np.save("out/few", X)', 'X = np.load(os.path.join("out", "few.npy"))'),
        ('np.savez("few.npz", table=X)', 'X = np.load("few.npz")["table"]'),
        ('joblib.dump((X, y), "few.joblib")', 'X, y = joblib.load("few.joblib")'),
        (
            'pickle.dump({"X": X}, open("few.pkl", "wb"))',
            'with open("few.pkl", "rb") as f:\n    X = pickle.load(f)["X"]',
        ),
        ('np.save(f"{sys.argv[1]}/few.npy", X)', 'X = np.load(Path(__file__).parents[1] / "out/few.npy")'),
        ('np.save(f"out/few_{input()}.npy", X)', 'X = np.load("out/few_10.npy")'),
        ('np.save("../out/few.npy", X)', 'X = np.load("%s/few.npy" % "out")'),
        ('np.save(yaml.safe_load(open("params.yaml"))["paths"]["few"], X)', 'X = np.load("out/few.npy")'),
        ('np.save("out/few.npy", X)', 'X = np.load(tomllib.loads(Path("params.toml").read_text())["few"])'),
    ],
)
def test_stages_are_joined_through_their_files(write, writes, reads):
    imports = "import joblib, os, pickle, sys, tomllib, yaml\nimport numpy as np\nfrom pathlib import Path\n"
    write(
        {
            "src/z_prepare.py": f"{imports}{LEAK}{writes}\n",
            "src/a_train.py": f"{imports}{LOAD}{reads}\n{SCORE}",
            "params.yaml": "paths:\n  few: out/few.npy\n",
            "params.toml": 'few = "out/few.npy"\n',
        }
    )
    (finding,) = colsel_lint.check(".").findings
    assert [(place.path, place.label) for place in finding.locations] == [
        ("src/z_prepare.py", "fitted here"),
        ("src/z_prepare.py", "written here"),
        ("src/a_train.py", "read here"),
        ("src/a_train.py", "scored here"),
    ]


@pytest.mark.parametrize("other", ["raw/few.csv", "few.csv", "out/fewer.csv"])
def test_another_file_of_a_similar_name_is_not_joined(verdict, other):
    files = {"a.py": LEAK + 'X.to_csv("out/few.csv")', "b.py": f'{LOAD}X = pd.read_csv("{other}")\n{SCORE}'}
    assert verdict(files) == "clean"


def test_naming_the_last_stage_finds_the_earlier_ones(verdict):
    files = {
        "one.py": LEAK + 'X.to_csv("few.csv")',
        "two.py": 'import pandas as pd\npd.read_csv("few.csv").dropna().to_csv("tidy.csv")',
        "three.py": f'{LOAD}X = pd.read_csv("tidy.csv")\n{SCORE}',
    }
    assert verdict(files, "three.py") == "selection"


@pytest.mark.parametrize(
    ("writes", "reads"),
    [
        ('json.dump(list(names), open("names.json", "w"))', 'json.load(open("names.json"))'),
        ('open("names.txt", "w").write("\\n".join(names))', 'open("names.txt").read().splitlines()'),
        ('Path("names.json").write_text(json.dumps(list(names)))', 'json.loads(Path("names.json").read_text())'),
        ('pd.DataFrame({"name": names}).to_csv("names.csv")', 'pd.read_csv("names.csv")["name"].tolist()'),
    ],
)
def test_chosen_names_travel_through_a_file(verdict, writes, reads):
    load = "import json\nfrom pathlib import Path\n" + LOAD
    choose = f"{load}names = X.columns[RFE(Ridge()).fit(X, y).support_]\n{writes}\n"
    assert verdict({"choose.py": choose, "train.py": f"{load}X = X[{reads}]\n{SCORE}"}) == "selection"


def test_a_later_stage_tests_the_winner_of_a_search(verdict):
    train = "a, b, c, d = train_test_split(X, y)\ns = GridSearchCV(Ridge(), {}).fit(a, c)\nprint(s.best_score_)\n"
    files = {"train.py": f'import joblib\n{LOAD}{train}joblib.dump((s, b, d), "all.pkl")\n'}
    assert verdict(files) == "unnested"
    assert verdict({"test.py": 'import joblib\ns, b, d = joblib.load("all.pkl")\nprint(s.score(b, d))\n'}) == "clean"


def test_a_saved_model_is_scored_on_the_whole_table(verdict):
    train = f'import joblib\n{LOAD}a, b, c, d = train_test_split(X, y)\njoblib.dump(Ridge().fit(a, c), "m.pkl")\n'
    assert (
        verdict({"train.py": train, "test.py": f'import joblib\n{LOAD}joblib.load("m.pkl").score(X, y)'}) == "overlap?"
    )


def test_each_way_through_an_earlier_stage_is_followed(verdict):
    arms = ["    s = StandardScaler().fit(a)\n", "    s = StandardScaler().fit(X)\n"]
    train = 'import joblib\na, b, c, d = joblib.load("parts.pkl")\nprint(Ridge().fit(a, c).score(b, d))\n'
    for first, second in (arms, arms[::-1]):
        prepare = f"import joblib\n{LOAD}a, b, c, d = train_test_split(X, y)\nif input():\n{first}else:\n{second}"
        prepare += 'joblib.dump((s.transform(a), s.transform(b), c, d), "parts.pkl")\n'
        assert verdict({"prepare.py": prepare, "train.py": train}) == "preprocessing"


@pytest.mark.parametrize(("select", "expected"), [("true", "selection"), ("false", "clean")])
@pytest.mark.parametrize(
    "settings",
    [
        'import yaml\ndef main(cfg=yaml.safe_load(open("conf/run.yaml"))):\n    on = cfg["steps"].get("select", True)',
        'import hydra\n@hydra.main(config_path="conf", config_name="run")\ndef main(cfg):\n    on = cfg.steps.select',
    ],
)
def test_settings_decide_which_arm_runs(verdict, settings, select, expected):
    body = "\n    table = narrow(X, y) if on else X\n    cross_val_score(Ridge(), table, y)\nmain()\n"
    assert (
        verdict({"train.py": SELECT + LOAD + settings + body, "conf/run.yaml": f"steps: {{select: {select}}}"})
        == expected
    )


@pytest.mark.parametrize("content", ["a: [", "!!python/object/apply:os.getcwd []", "a: &a [*a, *a]", "\0"])
def test_settings_that_cannot_be_read_decide_nothing(verdict, content):
    script = f'import yaml\n{SELECT}{LOAD}if yaml.safe_load(open("p.yaml"))["select"]:\n    X = narrow(X, y)\n{SCORE}'
    assert verdict({"train.py": script, "p.yaml": content}) == "selection"


def test_settings_that_do_not_parse_are_named(write):
    write({"train.py": f'import json\njson.load(open("p.json"))\n{LOAD}{SCORE}', "p.json": '{"a": 1,}'})
    assert colsel_lint.check("train.py").subjects[0].unchecked.startswith("p.json does not parse")


@pytest.mark.parametrize(("rows", "expected"), [("table", "selection"), ("train", "clean")])
def test_kedro_nodes_are_joined_by_their_data_sets(verdict, rows, expected):
    nodes = (
        "def split(table):\n    return train_test_split(table)\n"
        "def choose(table, target):\n    return table.corrwith(table[target]).nlargest(5).index\n"
        "def score(train, test, names, target):\n"
        "    print(Ridge().fit(train[names], train[target]).score(test[names], test[target]))\n"
    )
    start = (
        "from kedro.pipeline import node, pipeline\nfrom ..nodes import *\ndef create_pipeline(**kwargs):\n    return "
    )
    files = {
        "src/p/nodes.py": nodes,
        "src/p/a/pipeline.py": start + 'pipeline([node(score, ["train", "test", "names", "params:model.y"], None)])',
        "src/p/b/pipeline.py": start
        + f'pipeline([node(choose, dict(table="{rows}", target="params:model.y"), "names"),'
        ' node(func=split, inputs="table", outputs=["train", "test"])])',
        "conf/base/parameters_model.yml": "model: {y: price}",
    }
    assert verdict(files) == expected


def test_nothing_outside_the_project_is_read(write, command, tmp_path):
    (tmp_path / "steps.py").write_text(SELECT)
    (tmp_path / "p.yaml").write_text("select: false")
    (tmp_path / "project/linked.py").symlink_to(tmp_path / "steps.py")
    imports = 'import sys, yaml\nsys.path.append("..")\nfrom steps import narrow\nimport linked\nlinked.narrow\n'
    write(
        {"train.py": f'{imports}{LOAD}if yaml.safe_load(open("../p.yaml"))["select"]:\n    X = narrow(X, y)\n{SCORE}'}
    )
    _, result = command("train.py")
    assert [finding["basis"] for finding in result["findings"]] == ["inferred"]
    assert "steps.py" not in json.dumps(result)


def test_every_file_that_was_read_is_an_input(write, command):
    script = f'import yaml\nfrom steps import narrow\nyaml.safe_load(open("p.yaml"))\n{LOAD}{USE}'
    write({"train.py": script, "steps.py": SELECT, "p.yaml": "a: 1", "other.py": SELECT})
    assert {each["path"] for each in command("train.py")[1]["inputs"]} == {"train.py", "steps.py", "p.yaml"}


@pytest.mark.parametrize(
    ("changed", "checked"),
    [
        ("lib/steps.py", {"lib/steps.py", "prepare.py", "train.py"}),
        ("p.yaml", {"prepare.py", "train.py"}),
        ("train.py", {"train.py"}),
    ],
)
def test_the_hook_checks_what_a_change_bears_on(write, command, changed, checked):
    prepare = (
        f'import yaml\nfrom lib.steps import narrow\n{LOAD}narrow(X, y).to_csv(yaml.safe_load(open("p.yaml"))["to"])'
    )
    train = f'{LOAD}X = pd.read_csv("few.csv")\n{SCORE}'
    write({"lib/steps.py": SELECT, "prepare.py": prepare, "train.py": train, "p.yaml": "to: few.csv"})
    write({"unrelated.py": LEAK + SCORE, "README.md": "# Notes"})
    Path(".git").mkdir()
    status, result = command("--changed", changed, "README.md")
    assert (status, len(result["findings"])) == (1, 1)
    assert {subject["path"] for subject in result["subjects"]} == checked


@pytest.mark.parametrize(
    ("imports", "modules", "statuses"),
    [("from steps import narrow", {"steps.py": SELECT}, ["known"]), ("from .gone import tidy as narrow", {}, [])],
)
def test_a_leak_that_moved_is_not_resolved(write, command, imports, modules, statuses):
    write({"train.py": LEAK + SCORE})
    write({"base.json": json.dumps(command("train.py")[1])})
    write({"train.py": f"{imports}\n{LOAD}X = narrow(X{', y' if modules else ''})\n{SCORE}", **modules})
    _, result = command("train.py", "--baseline", "base.json")
    assert (result["resolved"], [finding["status"] for finding in result["findings"]]) == ([], statuses)


def test_a_lost_trace_is_not_checked_and_says_where(write):
    write({"train.py": f"import vendor\n{LOAD}X = vendor.tidy(X)\n{SCORE}"})
    result = colsel_lint.check("train.py")
    (outcome,) = (each for each in result.rules if each.rule == "selection-leak")
    assert (result.verdict, outcome.outcome, outcome.conclusive) == ("unchecked", "skipped", False)
    assert "tidy (train.py:5)" in outcome.reason


@pytest.mark.parametrize("path", ["sys.argv[1]", "'few.csv'"])
def test_a_stage_that_cannot_be_joined_is_not_checked(write, path):
    write(
        {
            "a.py": f"import sys\n{LEAK}X.to_csv(sys.argv[1])",
            "b.py": f"import sys\n{LOAD}X = pd.read_csv({path})\n{SCORE}",
        }
    )
    (subject,) = (each for each in colsel_lint.check(".").subjects if each.path == "b.py")
    assert "read at b.py:" in subject.unchecked
    assert "written at a.py:6" in subject.unchecked


def test_a_module_that_does_not_parse_is_a_gap_in_its_user(write):
    write(
        {
            "steps.py": "print(1)\ndef tidy(X):\n    return X[)\n",
            "train.py": f"from steps import tidy\n{LOAD}X = tidy(X)\n{SCORE}",
        }
    )
    (subject,) = colsel_lint.check("train.py").subjects
    assert any(gap.startswith("in steps.py, lines 2 to 3 do not parse") for gap in subject.not_checked)


def test_a_named_script_that_does_not_parse_gives_its_findings_and_exit_2(write, command):
    write({"train.py": LEAK + SCORE + "X = fresh(]\n"})
    status, result = command("train.py")
    assert (status, len(result["findings"])) == (2, 1)


@pytest.mark.parametrize(
    ("name", "head", "fence"),
    [
        ("a.qmd", "---\ntitle: A\n---\n", "```{python}"),
        ("a.md", "---\njupyter:\n  jupytext: {}\n---\n", "```python"),
        ("a.md", "---\nkernelspec: {name: python3}\n---\n", "```{code-cell} ipython3\n:tags: [hide]"),
    ],
)
def test_documents_keep_their_line_numbers(write, name, head, fence):
    text = f"{head}Words.\n{fence}\n{LEAK}```\nMore words: X = y.\n```text\nX = 1\n```\n{fence}\n{SCORE}```\n"
    write({name: text, "README.md": f"```python\n{LEAK}{SCORE}```\n"})
    (finding,) = colsel_lint.check(".").findings
    assert text.splitlines()[finding.locations[0].line - 1] == LEAK.splitlines()[-1]


def test_quarto_blocks_that_do_not_run_as_python(write):
    blocks = [
        f"{{python}}\n{LOAD}",
        "{python}\n#| eval: false\nX = scale(X)\n",
        "{r}\nx <- 1\n",
        f"{{python}}\n{SCORE}",
    ]
    write({"a.qmd": "".join(f"```{block}```\n" for block in blocks)})
    result = colsel_lint.check("a.qmd")
    assert (result.findings, result.subjects[0].not_checked) == ((), ("the block at line 10 is R, not Python",))


def test_general_code_in_a_repository_is_not_followed_over_and_over(write):
    tower = "".join(f"def f{i}(n):\n    return [{f'f{i + 1}(n), ' * 10}]\n" for i in range(12))
    write({"tower.py": tower + "def f12(n):\n    return n\n", "train.py": f"import tower\ntower.f0(1)\n{LOAD}{SCORE}"})
    assert colsel_lint.check("train.py").verdict == "pass"


def test_every_feature_that_one_line_makes_from_the_target_is_named(write):
    windows = 'for n in (3, 7):\n    X[f"mean_{n}"] = y.rolling(n).mean()\n'
    write({"train.py": LOAD + windows + SCORE})
    (finding,) = colsel_lint.check("train.py").findings
    assert (finding.rule, finding.columns) == ("target-leak", ("mean_3", "mean_7"))


SPLIT = "a, b, c, d = train_test_split(X, y, random_state=0)\n"


@pytest.mark.parametrize("target", [".", "tune.py"])
@pytest.mark.parametrize(
    ("searched_rows", "tested_model", "expected"),
    [("a, c", "Ridge(alpha=3)", "clean"), ("a, c", "Lasso()", "unnested"), ("X, y", "Ridge(alpha=3)", "unnested")],
)
def test_the_winner_of_a_search_is_retyped_in_another_script(verdict, searched_rows, tested_model, expected, target):
    files = {
        "tune.py": f"{LOAD}{SPLIT}print(GridSearchCV(Ridge(), {{}}).fit({searched_rows}).best_score_)\n",
        "train.py": f"{LOAD}{SPLIT}print({tested_model}.fit(a, c).score(b, d))\n",
    }
    assert verdict(files, target) == expected


SCORE_ARGUMENT = "def train(frame):\n    print(cross_val_score(Ridge(), frame.drop(columns='y'), frame['y']))\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            "if 'transformer' not in globals():\n    from mage_ai.data_preparation.decorators import transformer\n"
            f"@transformer\n{SCORE_ARGUMENT}",
            "lost",
        ),
        (f"@data_exporter\n{SCORE_ARGUMENT}", "lost"),
        (f"import dagster\n@dagster.asset(group_name='models')\n{SCORE_ARGUMENT}", "lost"),
        (f"from airflow import PythonOperator\n{SCORE_ARGUMENT}PythonOperator(python_callable=train)\n", "lost"),
        (f"from prefect import task\n@task\n{SCORE_ARGUMENT}train(pd.read_csv('data.csv'))\n", "clean"),
        (f"import functools\n@functools.cache\n{SCORE_ARGUMENT}", "clean"),
        ("from dagster import asset\n@asset\ndef train():\n    print(cross_val_score(Ridge(), X, y))\n", "clean"),
    ],
)
def test_a_framework_passes_the_scored_rows(verdict, code, expected):
    assert verdict({"train.py": LOAD + code}) == expected


@pytest.mark.parametrize(("columns", "expected"), [(100, "clean"), (101, "lost")])
def test_too_many_fits_behind_a_score_are_not_passed(verdict, columns, expected):
    fills = "".join(f"a['x{n}'] = a['x{n}'].fillna(a['x{n}'].mean())\n" for n in range(columns))
    assert verdict({"train.py": f"{LOAD}{SPLIT}{fills}print(Ridge().fit(a, c).score(b, d))\n"}) == expected


@pytest.mark.parametrize(("forks", "expected"), [(3, "clean"), (4, "lost")])
def test_too_many_combinations_of_branches_are_not_passed(verdict, forks, expected):
    steps = "".join(f"s{n} = PCA() if input({n}) else StandardScaler()\n" for n in range(forks))
    score = "print(cross_val_score(make_pipeline(s0, s1, s2, Ridge()), X, y))\n"
    assert verdict({"train.py": LOAD + steps + score}) == expected


def test_one_fork_with_many_arms_is_followed_in_full(verdict):
    arms = "".join(f"elif input({n}):\n    X = pd.read_csv('{n}.csv')\n" for n in range(12))
    assert verdict({"train.py": f"{LOAD}if input():\n    pass\n{arms}cross_val_score(Ridge(), X, y)\n"}) == "clean"
