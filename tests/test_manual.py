"""The README and docs/ as a reader uses them: links lead somewhere, and commands and snippets run.

The examples of the rules' page, the YAML files and the team's rule have tests of their own.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from support import ROOT, need_pango, need_program

import colsel_lint
from colsel_lint.cli.main import cli
from colsel_lint.plan.file.load import load_plan, load_policy

EXAMPLES = ROOT / "example_reports"
PAGES = [*sorted(ROOT.glob("*.md")), EXAMPLES / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These install things, take minutes or need a cluster. They are only held against the files and options that exist.
NOT_RUN = re.compile(r"^(make|pip|sudo) |^python (benchmarks|example_reports)/| --scheduler ")


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, language):
    fences = [token for token in tokens(page) if token.type == "fence"]
    return [] if page.name == "rules.md" else [token.content for token in fences if token.info == language]


def pages_with(language=None):
    chosen = [page for page in PAGES if language is None or blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.relative_to(ROOT).as_posix())


def anchors(page):
    """As GitHub makes them from headings."""
    found = tokens(page)
    headings = [found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def shell(command, folder):
    """The output, and the folder in which the command ended."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = f'{command}\ncode=$?; pwd > "$HOME/.folder"; exit $code'
    home = Path.cwd()
    environment = os.environ | {"PATH": path, "HOME": str(home), "PYTHONUTF8": "1"}
    done = subprocess.run(
        [need_program("bash"), "-c", script], cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode in ((0, 1) if "colsel-lint check" in command else (0,)), f"{command}\n{done.stderr}"
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout, (home / ".folder").read_text().strip()


@pytest.fixture
def frame(folder):
    """A table with every column that the pages name, in a folder with every file that they name."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 5)), columns=["distance_km", "price", "duration_min", "y", "size"])
    frame = frame.assign(city=rng.integers(3, size=200), customer=rng.integers(40, size=200), loan_id=range(200))
    frame = frame.assign(defaulted=rng.integers(2, size=200), churn=rng.integers(2, size=200))
    for name in ("deliveries.csv", "homes.csv", "loans.csv"):
        frame.assign(city=np.array(["Ash", "Elm", "Oak"])[frame["city"]]).to_csv(name, index=False)
    shutil.copytree(EXAMPLES, "example_reports")
    for name in ("colsel.toml", "buildings.csv", "train.py"):
        shutil.copy(EXAMPLES / "healthy" / name, name)
    shutil.copy(EXAMPLES / "notebook" / "churn.ipynb", "analysis.ipynb")
    shutil.copytree(EXAMPLES / "notebook", "src")
    return frame


@pages_with()
def test_links_resolve(page):
    for child in (child for token in tokens(page) for child in token.children or ()):
        link = child.attrs.get("href") or child.attrs.get("src")
        if link and "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


@pages_with("console")
def test_sessions_print_what_they_show(page, frame, folder):
    for token in tokens(page):
        if token.info == "toml":  # what the reader is told to add to the plan
            with Path(folder, "colsel.toml").open("a", encoding="utf-8") as plan:
                plan.write(token.content)
        session = token.content if token.info == "console" else ""
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session):
            output, folder = shell(command, folder)
            pattern = ".*".join(re.escape(part.strip("\n")) for part in shown.split("…"))
            assert not shown or re.fullmatch(pattern, output.strip("\n"), re.DOTALL), f"{command}\n{output}"


@pages_with("sh")
def test_commands_run(page, frame, folder):
    text = "".join(blocks(page, "sh")).replace("\\\n", "")
    if ".pdf" in text:
        need_pango()
    if "colsel-lint verify" in text:
        need_program("ssh-keygen")
    if "~/.ssh" in text:
        shell("mkdir ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519", folder)
    if "colsel-lint init" in text:
        Path("colsel.toml").unlink()
    for command in filter(None, text.splitlines()):
        program, *arguments = shlex.split(command, comments=True)
        if not NOT_RUN.search(command):
            _, folder = shell(command, folder)
        elif program == "colsel-lint":
            cli.get_command(None, arguments[0]).make_context(arguments[0], arguments[1:])
        elif program == "make":
            assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
        elif program == "python":
            script = (ROOT / arguments[0]).read_text(encoding="utf-8")
            assert all(f'"{option}"' in script for option in arguments if option.startswith("--")), command


@pages_with("python")
def test_snippets_run(page, frame):
    names = {"colsel_lint": colsel_lint, "frame": frame, "dask_frame": dd.from_pandas(frame, npartitions=2)}
    names |= {"X": frame.drop(columns="y"), "y": frame["y"]}
    for line in (
        "from sklearn.feature_selection import SelectKBest, f_regression",
        "from sklearn.linear_model import Ridge",
        "from sklearn.model_selection import GroupKFold",
        "from sklearn.pipeline import make_pipeline",
        "from sklearn.preprocessing import StandardScaler",
        "pipeline = make_pipeline(StandardScaler(), Ridge())",
    ):
        exec(line, names)
    for snippet in blocks(page, "python"):
        exec(snippet, names)


@pages_with("toml")
def test_plans_load(page, folder):
    for text in blocks(page, "toml"):
        path = folder / "colsel.toml"
        if "[tool.colsel-lint" in text:
            path.write_text(text, encoding="utf-8")
            assert load_policy(path, "pyproject.toml").waivers
        elif "[project" not in text:
            whole = re.search(r"(?m)^(data|code) = ", text)
            path.write_text(text if whole else f'data = "data.csv"\ntarget = "y"\n{text}', encoding="utf-8")
            assert load_plan(path, "colsel.toml").data
