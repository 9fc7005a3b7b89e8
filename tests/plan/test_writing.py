"""`init` and `schema`."""

import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
from plan.plans import HEAD, model, step, validation
from plan.test_loading import FULL
from support import ROOT, run_cli

from colsel_lint.errors import InputError
from colsel_lint.plan.file.load import load_plan

pytestmark = pytest.mark.usefixtures("folder")

AWKWARD = 'a"\n[model]\\\x7fé'


@pytest.fixture
def table():
    days = pd.date_range("2026-01-01", periods=30)
    frame = pd.DataFrame({AWKWARD: range(30), "day": days, "zone": ["n", "s", "e"] * 10, "y": [0, 1] * 15})
    frame.to_parquet("data.parquet")
    frame.drop(columns=AWKWARD).to_csv("data.csv", index=False, sep=";")


def test_init_writes_a_plan_that_claims_only_what_it_was_told(table):
    assert run_cli("init", "data.csv", "--target", "y", "--separator", ";", "-o", "plans/a.colsel.toml").exit_code == 0
    text = Path("plans/a.colsel.toml").read_text(encoding="utf-8")
    assert tomllib.loads(text) == {"data": "../data.csv", "target": "y", "read": {"separator": ";"}}
    assert "#   categorical: zone\n" in text
    assert '# time = "day"' in text


def test_the_commented_procedure_is_a_sound_plan(table):
    text = run_cli("init", "data.csv", "--target", "y", "--time", "day", "-o", "-").stdout
    head, _, procedure = text.partition("#\n")
    Path("colsel.toml").write_text(head + re.sub(r"(?m)^# ?", "", procedure), encoding="utf-8")
    assert load_plan(Path("colsel.toml"), "colsel.toml").procedure.model.method == "logistic"
    assert json.loads(run_cli("check", "--no-data", "--format", "json").stdout)["findings"] == []


def test_names_stay_text_in_keys_and_comments(table):
    for options in ([], ["--keep", AWKWARD]):
        assert run_cli("init", "data.parquet", "--force", *options).exit_code == 0
        plan = load_plan(Path("colsel.toml"), "colsel.toml")
        assert (plan.roles.keep, plan.procedure.model) == (tuple(options[1:]), None)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["data.csv"], "already there"),
        (["data.csv", "--force", "-o", "data.csv"], "must end in .toml"),
        (["data.csv", "--force", "--target", "zon"], "did you mean 'zone'"),
        (["absent.csv", "--force"], "absent.csv"),
    ],
)
def test_init_that_fails_changes_nothing(table, arguments, words):
    Path("colsel.toml").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run_cli("init", *arguments)
    assert (done.exit_code, words in done.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        (FULL.partition("[rules]")[0] + '[rules]\nunscaled-penalty = { threshold = 5 }\ncausal-claim = "off"', True),
        ('code = "train.py"', True),
        ('target = "y"', False),
        (HEAD + "targte = 1", False),
        (HEAD + step("pca", "train", k=[1, 2]), True),
        (HEAD + step("pca", "train", k=[1, 0]), False),
        (HEAD + step("pca", "train", alpha=1), False),
        (HEAD + step("lasso", "sometimes"), False),
        (HEAD + model("lasso", fit_on="all"), False),
        (HEAD + validation(test_size=1), False),
        (HEAD + '[[waivers]]\nrule = "causal-claim"', False),
    ],
)
def test_the_schema_and_the_loader_agree(text, valid):
    schema = json.loads(run_cli("schema").stdout)
    assert jsonschema.Draft7Validator(schema).is_valid(tomllib.loads(text)) == valid
    Path("colsel.toml").write_text(text, encoding="utf-8")
    if valid:
        load_plan(Path("colsel.toml"), "colsel.toml")
    else:
        with pytest.raises(InputError):
            load_plan(Path("colsel.toml"), "colsel.toml")


def test_the_published_schema_and_reference_are_current():
    schema = run_cli("schema").stdout
    jsonschema.Draft7Validator.check_schema(json.loads(schema))
    for name, text in (("plan.schema.json", schema), ("plan-keys.md", run_cli("schema", "--markdown").stdout)):
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run `make docs`"
