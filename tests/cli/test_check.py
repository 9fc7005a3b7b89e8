"""`colsel-lint check`, in this process."""

import hashlib
import json
from pathlib import Path

import pytest
from faulty_samples import LEAKY_PLAN, LEAKY_SCRIPT, check_json, fired, healthy, outcome, with_copy, write
from support import run_cli

from colsel_lint.engine.catalogue import catalogue
from colsel_lint.engine.paths import Paths
from colsel_lint.output.rendering import FORMATS

pytestmark = pytest.mark.usefixtures("folder")


def test_a_healthy_table_passes_and_nothing_is_written(folder):
    write("data.csv", healthy())
    run = run_cli("check", "data.csv", "--target", "y")
    assert (run.exit_code, run.stderr) == (0, "")
    assert run.stdout.splitlines()[-1].startswith("Passed, with no findings from ")
    assert run_cli("check", "data.csv", "--quiet").stdout == ""
    assert [path.name for path in folder.iterdir()] == ["data.csv"]


def test_the_json_has_the_documented_keys():
    data = write("data.csv", with_copy())
    result = check_json("data.csv", "--target", "y", "--keep", "km")
    assert (result["format"], result["tool"]["name"], result["verdict"]) == (1, "colsel-lint", "fail")
    assert result["inputs"][0]["sha256"] == hashlib.sha256(data.read_bytes()).hexdigest()
    assert result["command"] == "colsel-lint check data.csv --target y --keep km"
    (finding,), (table,) = result["findings"], result["tables"]
    assert (finding["rule"], finding["severity"], finding["basis"]) == ("duplicate-column", "error", "measured")
    assert (finding["locations"][0]["path"], finding["locations"][0]["line"]) == ("data.csv", 1)
    assert (table["rows"], table["drop"], table["drops"][0]["kept"]) == (200, ["metres"], ["km"])
    assert [item["rule"] for item in result["rules"]] == list(catalogue())


@pytest.mark.parametrize(("fail_on", "codes"), [("error", [1, 0]), ("warning", [1, 1]), ("never", [0, 0])])
def test_fail_on(fail_on, codes):
    write("error.csv", with_copy())
    write("warning.csv", healthy().assign(region=7))
    assert [run_cli("check", name, "--fail-on", fail_on).exit_code for name in ("error.csv", "warning.csv")] == codes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv: "),
        (["missing.toml"], "missing.toml: "),
        (["missing.py"], "missing.py: "),
        (["empty.csv"], "empty.csv: "),
        (["cut.parquet"], "cut.parquet: "),
        (["cut.csv"], "cut.csv"),
        (["data.csv", "--target", "wieght"], "data.csv: unknown target 'wieght'; did you mean 'weight'?"),
        (["data.csv", "--exclude", "KM"], "data.csv: unknown column 'KM'; did you mean 'km'?"),
        (["data.csv", "--only", "high-vfi"], "unknown rule 'high-vfi'; did you mean 'high-vif'?"),
        (["data.csv", "--no-data"], "data.csv: is a table"),
        (["data.csv", "--data", "data.csv"], "--data stands in for a plan's table"),
        (["typo.toml"], "typo.toml:2: unknown key 'traget'; did you mean 'target'?"),
        (["lost.toml"], "lost.csv: "),
        (["nothing"], "nothing: holds no plan"),
        ([], "found no colsel.toml"),
    ],
)
def test_bad_input_gives_one_line_and_exit_2(arguments, message, folder):
    text = write("data.csv", healthy()).read_text()
    write("empty.csv", "")
    write("cut.csv", text[: text.rindex(",") - 8])
    Path("cut.parquet").write_bytes(healthy().to_parquet()[:-20])
    write("typo.toml", 'data = "data.csv"\ntraget = "y"\n')
    write("lost.toml", 'data = "lost.csv"\n')
    Path("nothing").mkdir()
    run = run_cli("check", *arguments)
    assert (run.exit_code, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert message in run.stderr and str(folder) not in run.stderr


def test_one_broken_input_hides_no_other_finding():
    write("data.csv", healthy())
    write("a.colsel.toml", "data = ")
    write("b.colsel.toml", 'data = "lost.csv"\ncode = ["train.py"]\n')
    write("c.colsel.toml", LEAKY_PLAN)
    write("train.py", LEAKY_SCRIPT)
    run = run_cli("check", ".")
    assert run.exit_code == 2 and run.stderr.count("error: ") == 2
    assert run.stdout.count("error[selection-leak]") == 2 and "2 inputs could not be checked" in run.stdout


def test_a_folder_gives_plans_and_code_but_no_tables_and_says_nothing_twice():
    write("data.csv", healthy())
    write("stray.csv", with_copy())
    write("colsel.toml", f'code = ["train.py"]\n{LEAKY_PLAN}')
    write("train.py", LEAKY_SCRIPT)
    write("other.py", LEAKY_SCRIPT)
    result = check_json(".", "other.py")
    assert [subject["path"] for subject in result["subjects"]] == ["colsel.toml", "other.py"]
    assert fired(result).count("selection-leak") == 2
    assert [subject["path"] for subject in check_json()["subjects"]] == ["colsel.toml"]


def test_code_that_does_not_parse_is_an_error_only_when_it_is_named():
    write("broken.py", "def fit(:\n")
    assert run_cli("check", "broken.py").exit_code == 2
    found = run_cli("check", ".")
    assert found.exit_code == 0 and "not checked: broken.py" in found.stdout


def test_a_folder_of_parquet_files_is_one_table():
    Path("parts").mkdir()
    with_copy()[:100].to_parquet("parts/0.parquet", index=False)
    with_copy()[100:].to_parquet("parts/1.parquet", index=False)
    result = check_json("parts")
    assert (result["tables"][0]["rows"], fired(result)) == (200, ["duplicate-column"])


def test_plans_that_share_a_table_read_it_once(monkeypatch):
    from colsel_lint.table import open as opening

    opened, open_table = [], opening.open_table
    monkeypatch.setattr(
        opening, "open_table", lambda path, **rest: opened.append(path.name) or open_table(path, **rest)
    )
    write("one.csv", with_copy())
    write("two.csv", healthy())
    for name, table in {"a": "one", "b": "two", "c": "one", "d": "one"}.items():
        write(f"{name}/colsel.toml", f'data = "../{table}.csv"\nexclude = ["{"metres" if name == "c" else "y"}"]\n')
    result = check_json()
    assert opened == ["one.csv", "two.csv"]
    assert [finding["subject"] for finding in result["findings"]] == ["a/colsel.toml", "d/colsel.toml"]
    assert len({finding["fingerprint"] for finding in result["findings"]}) == 2


def test_options_go_before_the_plan():
    write("colsel.toml", LEAKY_PLAN)
    write("other.csv", with_copy())
    assert fired(check_json("--no-data")) == ["selection-leak"]
    assert outcome(check_json("--no-data"), "high-vif")["reason"] == "left out by --no-data"
    assert sorted(fired(check_json("--data", "other.csv"))) == ["duplicate-column", "selection-leak"]
    assert fired(check_json("--data", "other.csv", "--exclude", "metres")) == ["selection-leak"]
    assert fired(check_json("--data", "other.csv", "--only", "duplicate-column,high-vif")) == ["duplicate-column"]


def test_read_options_reach_the_reader():
    frame = with_copy().rename_axis("id")
    write("data.txt", "A title\n" + frame.drop(columns="y").to_csv(sep="\t", decimal=","))
    frame.y.to_csv("labels.csv", sep="\t", decimal=",")
    options = ["--header", "2", "--separator", "tab", "--decimal", ",", "--join", "labels.csv", "--join-on", "id"]
    result = check_json("data.txt", *options, "--target", "y", "--exclude", "id")
    assert fired(result) == ["duplicate-column"]
    assert [item["path"] for item in result["inputs"]] == ["data.txt", "labels.csv"]


def test_a_sample_is_declared():
    write("data.csv", healthy())
    assert "200" in run_cli("check", "data.csv", "--max-rows", "50").stdout
    table = check_json("data.csv", "--max-rows", "50")["tables"][0]
    assert (table["rows"], table["total_rows"]) == (50, 200)


def test_a_script_gets_only_the_rules_for_code_and_an_untraced_one_is_not_clean():
    write("train.py", LEAKY_SCRIPT)
    assert {item["rule"] for item in check_json("train.py")["rules"]} == {
        name for name, entry in catalogue().items() if entry.rule.judges_code
    }
    for number in range(100):
        write(f"tools/tool{number}.py", "print('hello')\n")
    run = run_cli("check", "tools")
    assert run.exit_code == 0 and len(run.stdout.splitlines()) < 6
    assert run.stdout.splitlines()[-1].startswith("Nothing was checked")


@pytest.mark.parametrize("name", FORMATS)
def test_no_output_holds_an_absolute_path(name, folder, monkeypatch):
    data = write(folder / "store/data.csv", with_copy())
    write("model/train.py", LEAKY_SCRIPT)
    write("model/colsel.toml", f'data = "{data.as_posix()}"\ncode = ["train.py"]\n')
    write("model/lost.colsel.toml", f'data = "{folder.as_posix()}/lost.csv"\n')
    for current in (folder, Path(folder.anchor)):
        monkeypatch.chdir(current)
        run = run_cli("check", folder / "model", folder / "missing.py", "--format", name)
        assert "duplicate-column" in run.stdout
        assert folder.name not in run.stdout + run.stderr


def test_far_files_of_one_name_are_told_apart_and_addresses_lose_their_secrets():
    paths = Paths()
    assert [paths.show(f"/far/{side}/data.csv") for side in "aba"] == ["data.csv", "b/data.csv", "data.csv"]
    assert paths.show("s3://key:secret@bucket/data.csv?token=1") == "s3://bucket/data.csv"


def test_a_relative_way_that_users_wrote_is_kept():
    assert Paths().show("/far/data.csv", "../far/data.csv") == "../far/data.csv"


def test_a_plan_behind_a_link_finds_the_table_beside_its_real_folder():
    write("real/model/colsel.toml", 'data = "../data.csv"\n')
    write("real/data.csv", with_copy())
    write("data.csv", healthy())
    Path("link").symlink_to("real/model")
    assert fired(check_json("link/colsel.toml")) == ["duplicate-column"]


def test_excerpts_lose_their_folders_and_redaction_takes_those_of_waivers_too():
    line = '(X, y) if open("/home/some one/secret.csv") else 1 /2/ 3'
    write("train.py", LEAKY_SCRIPT.replace("(X, y)", line))
    assert check_json("train.py")["findings"][0]["locations"][0]["excerpt"].endswith('"…/secret.csv") else 1 /2/ 3')
    write("train.py", LEAKY_SCRIPT.replace("(X, y)", f"{line}  # colsel-lint: ignore[selection-leak] wanted"))
    result = check_json("train.py", "--redact")
    assert result["waived"] and "secret" not in json.dumps(result)


def test_outputs_are_written_but_never_over_an_input():
    before = write("data.csv", with_copy()).read_bytes()
    run = run_cli("check", "data.csv", "--format", "json", "-o", "out/a.json", "--also", "sarif", "out/a.sarif")
    assert (run.exit_code, run.stdout) == (1, "")
    assert json.loads(Path("out/a.json").read_bytes())["verdict"] == "fail"
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.json", "a.sarif"]

    write("colsel.toml", 'data = "data.csv"\n')
    for arguments in (["data.csv"], ["colsel.toml"], ["colsel.toml", "--no-data"], ["data.csv", "--target", "typo"]):
        refused = run_cli("check", *arguments, "--output", "./data.csv")
        assert refused.exit_code == 2 and "never overwritten" in refused.stderr
    assert Path("data.csv").read_bytes() == before
    assert "cannot be written" in run_cli("check", "data.csv", "--output", "data.csv/a.txt").stderr


@pytest.mark.parametrize(
    ("changed", "checked"),
    [
        (["a/colsel.toml"], ["a/colsel.toml"]),
        (["a/data.csv"], ["a/colsel.toml"]),
        (["a/train.py"], ["a/colsel.toml"]),
        (["b/parts/1.csv", "other.py"], ["b/colsel.toml", "other.py"]),
        (["pyproject.toml"], ["a/colsel.toml", "b/colsel.toml"]),
        (["stray.csv", "notes.toml"], []),
    ],
)
def test_changed_files_select_the_plans_that_they_touch(changed, checked):
    write("a/colsel.toml", 'data = "data.csv"\ncode = ["train.py"]\n')
    write("b/colsel.toml", 'data = "parts/*.csv"\n')
    write("broken/colsel.toml", "data = ")
    for script in ("a/train.py", "other.py"):
        write(script, "print(1)\n")
    result = check_json("--changed", "--no-data", *changed)
    assert ([subject["path"] for subject in result["subjects"]], result["verdict"]) == (checked, "unchecked")


def test_a_changed_plan_that_is_broken_fails():
    write("colsel.toml", "data = ")
    assert run_cli("check", "--changed", "colsel.toml").exit_code == 2


def test_a_crash_is_exit_2_with_the_other_findings(monkeypatch):
    from colsel_lint.relations.measurements import Measurements

    monkeypatch.delenv("COLSEL_LINT_TRACEBACK")
    monkeypatch.setattr(Measurements, "summary", lambda *_: 1 / 0)
    write("data.csv", with_copy())
    run = run_cli("check", "data.csv", "--fail-on", "never")
    assert run.exit_code == 2 and "error[duplicate-column]" in run.stdout
    assert run.stderr == "error: data.csv: could not be checked: ZeroDivisionError: division by zero\n"


def test_a_cox_model_needs_no_plan():
    write("data.csv", healthy().assign(days=lambda frame: frame.y.abs(), died=[0, 1] * 100))
    table = check_json("data.csv", "--formula", "days ~ km + stops", "--event", "died")["tables"][0]
    assert [term["term"] for term in table["terms"]] == ["km", "stops"]
    assert table["columns"][-1]["role"] == "event"
