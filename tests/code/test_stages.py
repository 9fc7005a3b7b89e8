"""Stages that are joined through a database, or through paths that a command line passes."""

from pathlib import Path

import pytest

import colsel_lint

IMPORTS = "import argparse, sys, click, duckdb\nimport pandas as pd\n"
PREPARE = IMPORTS + 'X = pd.read_csv("raw.csv")\nX[["a"]] = StandardScaler().fit_transform(X[["a"]])\n'
SCORE = 'print(cross_val_score(Ridge(), X.drop(columns="y"), X["y"]))\n'


def why_unchecked(path):
    (subject,) = (subject for subject in colsel_lint.check(".").subjects if subject.path == path)
    return subject.unchecked


@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        ('pd.read_sql("SELECT * FROM features", db)', "preprocessing"),
        ('pd.read_sql_table("Features", db)', "preprocessing"),
        ("""pd.read_sql_query('select a, y from ml."FEATURES" where y > 0', db)""", "preprocessing"),
        ('pd.read_sql(f"SELECT * FROM labels l JOIN {schema}.features f USING (id)", db)', "preprocessing"),
        ('duckdb.connect("x").execute("SELECT * FROM features").df()', "preprocessing"),
        ('spark.table("features").toPandas()', "preprocessing"),
        ('pd.read_sql("SELECT b, y FROM other", db)', "clean"),
        ('pd.read_csv("features")', "clean"),
    ],
)
def test_tables_of_a_database_are_joined_by_name(verdict, reads, expected):
    files = {"prepare.py": PREPARE + 'X.to_sql("features", db)', "train.py": f"{IMPORTS}X = {reads}\n{SCORE}"}
    assert verdict(files, "train.py") == expected


@pytest.mark.parametrize("query", ['"SELECT * FROM a_view"', 'open("query.sql").read()'])
def test_a_query_that_may_reach_a_prepared_table_is_not_checked(write, query):
    write({"prepare.py": PREPARE + 'X.to_sql("features", db)'})
    write({"train.py": f"{IMPORTS}X = pd.read_sql({query}, db)\n{SCORE}"})
    assert "written at prepare.py:5" in why_unchecked("train.py")


def test_the_raw_table_that_a_writer_reads_too_is_no_link(write):
    read = f'{IMPORTS}X = pd.read_sql("SELECT * FROM customers", db)\n'
    write({"export.py": read + 'StandardScaler().fit_transform(X).to_sql("scaled", db)', "train.py": read + SCORE})
    assert why_unchecked("train.py") is None


ARGPARSE = (
    "parser = argparse.ArgumentParser()\n"
    'parser.add_argument("--fast", action="store_true")\nparser.add_argument("model")\n'
    'parser.add_argument("-d", "--data-path")\n'
    f"X = pd.read_csv(parser.parse_args().data_path)\n{SCORE}"
)
CLICK = (
    '@click.command()\n@click.option("--fast", is_flag=True)\n@click.argument("model")\n@click.option("--data-path")\n'
    f"def main(fast, model, data_path):\n    X = pd.read_csv(data_path)\n    {SCORE}main()\n"
)
DVC = """
stages:
  prepare:
    cmd: python src/prepare.py ${paths.scaled}
  train:
    cmd: >-
      python -m src.train --fast ridge
      --data-path=READ
"""
MAKEFILE = """
PYTHON ?= python3
FOLDER := data
$(FOLDER)/scaled.csv: raw.csv
\t$(PYTHON) src/prepare.py $@
train: READ
\t@$(PYTHON) src/train.py ridge --fast \\
\t  --data-path $<
"""
SHELL = """
OUT="data/scaled.csv"
python src/prepare.py "$OUT" && python src/train.py --data-path READ ridge > log.txt
"""


def project(command_file, commands, train=ARGPARSE, read="data/scaled.csv"):
    return {
        command_file: commands.replace("READ", read),
        "params.yaml": "paths: {scaled: data/scaled.csv}",
        "src/prepare.py": PREPARE + "X.to_csv(sys.argv[1])",
        "src/train.py": IMPORTS + train,
    }


@pytest.mark.parametrize("train", [ARGPARSE, CLICK], ids=["argparse", "click"])
@pytest.mark.parametrize(("name", "commands"), [("dvc.yaml", DVC), ("Makefile", MAKEFILE), ("run.sh", SHELL)])
def test_paths_are_taken_from_the_projects_commands(verdict, name, commands, train):
    assert verdict(project(name, commands, train), "src/train.py") == "preprocessing"
    assert verdict(project(name, commands, train, read="raw.csv")) == "clean"
    assert why_unchecked("src/train.py") is None


def test_a_script_that_is_run_twice_writes_both_files(verdict):
    commands = "python src/prepare.py other.csv\n" + SHELL
    assert verdict(project("run.sh", commands)) == "preprocessing"


@pytest.mark.parametrize("changed", ["dvc.yaml", "params.yaml"])
def test_the_hook_checks_the_scripts_of_a_changed_command(write, command, changed):
    write(project("dvc.yaml", DVC))
    Path(".git").mkdir()
    _, result = command("--changed", changed)
    assert [finding["rule"] for finding in result["findings"]] == ["preprocessing-leak"]


@pytest.mark.parametrize("commands", ["A = $(A)$(A)$(A)\nx:\n\tpython src/train.py $(A)", "x:\n\tpython 'src", "\0"])
def test_commands_that_cannot_be_read_leave_the_stages_not_checked(write, commands):
    write(project("Makefile", commands))
    assert "cannot be matched" in why_unchecked("src/train.py")


def test_unit_tests_are_not_results(verdict):
    function = f"{PREPARE}def test_model():\n    {SCORE}"
    assert verdict({"test_model.py": function}) == "clean"
    assert verdict({"test_model.py": function + "test_model()\n"}) == "preprocessing"


def test_a_function_that_nothing_calls_is_followed_to_a_distant_fit(verdict):
    files = {
        "cli.py": "from a import first as start\ndef main():\n    start()\n",
        "a.py": "import b\ndef first():\n    b.Job().run()\n",
        "b.py": "from c import STEPS\nclass Job:\n    def run(self):\n        STEPS['last']()\n",
        "c.py": f"{PREPARE}def last():\n    {SCORE}STEPS = dict(last=last)\n",
    }
    assert verdict(files, "cli.py") == "preprocessing"
