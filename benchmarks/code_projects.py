"""Times `check` on generated projects, scripts and notebooks, in CPU time of the whole process.

python benchmarks/code_projects.py [MODULES ...]

The notebook has as many cells as the project has modules.
"""

import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

REPEATS = 3
MODULES_PER_SCRIPT = 10
FUNCTIONS_PER_MODULE = 8
OPERATIONS = (
    'table["{new}"] = table["{old}"] / (table["size"] + 1)',
    'table["{new}"] = np.log1p(table["{old}"].clip(lower=0))',
    'table["{new}"] = table.groupby("shop")["{old}"].transform(lambda values: values.shift(1).rolling(7).mean())',
    'if settings.get("{new}", True):\n        table["{new}"] = table["{old}"].fillna(0)',
    'for lag in (1, 7):\n        table[f"{new}_{{lag}}"] = table["{old}"].shift(lag)',
    'try:\n        table["{new}"] = table["{old}"].astype(float)\n    except ValueError:\n        log.warning("{old}")',
    'log.info(f"{{len(table)}} rows after {new}")',
)
SCRIPT = """import pandas as pd
import yaml
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
{imports}

def main():
    settings = yaml.safe_load(open("settings.yaml"))
    table = pd.read_parquet(settings["data"])
{steps}
    X, y = table.drop(columns=settings["target"]), table[settings["target"]]
    print(cross_val_score(Ridge(), SelectKBest().fit_transform(X, y), y))

if __name__ == "__main__":
    main()
"""
NOTEBOOK_START = """import logging, numpy as np, pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
log, settings, table = logging.getLogger(), {}, pd.read_csv("sales.csv")
"""
SCORING_CELL = 'X = table.drop(columns="sold")\nprint(cross_val_score(Ridge(), X, table["sold"]))'


def module_text(number: int, draw: random.Random) -> str:
    lines = ["import logging", "import numpy as np", "log = logging.getLogger(__name__)"]
    for function in range(FUNCTIONS_PER_MODULE):
        lines += [f"def add_{function}(table, settings):", '    """Adds some features."""', "    table = table.copy()"]
        for step, operation in enumerate(draw.choices(OPERATIONS, k=6)):
            lines.append("    " + operation.format(new=f"f{number}_{function}_{step}", old=f"x{draw.randrange(40)}"))
        lines.append("    return table")
    calls = [f"    table = add_{function}(table, settings)" for function in range(FUNCTIONS_PER_MODULE)]
    return "\n".join([*lines, "def add_all(table, settings):", *calls, "    return table"])


def notebook_text(cell_count: int) -> str:
    """Each cell adds features, and every tenth one scores a model. Only the last one leaks."""
    draw = random.Random(0)
    cells = [NOTEBOOK_START]
    for number in range(1, cell_count):
        operation = draw.choice(OPERATIONS).replace("\n    ", "\n")
        cells.append(operation.format(new=f"f{number}", old=f"x{draw.randrange(40)}") if number % 10 else SCORING_CELL)
    cells.append('print(cross_val_score(Ridge(), SelectKBest().fit_transform(X, table["sold"]), table["sold"]))')
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "code", "source": cell} for cell in cells]})


def write_project(root: Path, modules: int) -> int:
    """Every script uses its own feature modules, and has one leak. Returns the number of scripts."""
    draw, scripts = random.Random(0), modules // MODULES_PER_SCRIPT
    (root / "src/shop").mkdir(parents=True)
    (root / "pyproject.toml").write_text("")
    (root / "settings.yaml").write_text("data: sales.parquet\ntarget: sold\n")
    for script in range(scripts):
        used = range(script * MODULES_PER_SCRIPT + 1, (script + 1) * MODULES_PER_SCRIPT)
        for number in used:
            (root / f"src/shop/features_{number}.py").write_text(module_text(number, draw))
        imports = "\n".join(f"from shop import features_{number}" for number in used)
        steps = "\n".join(f"    table = features_{number}.add_all(table, settings)" for number in used)
        (root / f"train_{script}.py").write_text(SCRIPT.format(imports=imports, steps=steps))
    return scripts


def timed(arguments: list[str], folder: Path) -> tuple[float, str]:
    seconds = []
    for _ in range(REPEATS):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return statistics.median(seconds), done.stdout


def main() -> None:
    check = ["-m", "colsel_lint", "check"]
    for modules in map(int, sys.argv[1:] or ["200"]):
        with tempfile.TemporaryDirectory() as name:
            root, notebook = Path(name, "project"), Path(name, "analysis.ipynb")
            notebook.write_text(notebook_text(modules))
            scripts = write_project(root, modules)
            (root / "alone.py").write_text(SCRIPT.format(imports="", steps=""))
            lines = sum(len(file.read_text().splitlines()) for file in root.rglob("*.py"))
            print(f"{modules} modules, {lines:,} lines")
            for title, arguments, leaks in (
                ("import pandas", ["-c", "import pandas"], 0),
                ("one script", [*check, "alone.py"], 1),
                ("one script and its 9 modules", [*check, "train_0.py"], 1),
                ("the hook, for one module", [*check, "--changed", "src/shop/features_1.py"], 1),
                ("the whole project", [*check, "."], scripts + 1),
                ("the notebook", [*check, str(notebook)], 1),
            ):
                seconds, output = timed([*arguments, "--format", "github"] if leaks else arguments, root)
                assert output.count("::error") == leaks, output
                print(f"  {title:30} {seconds:5.2f} s")


if __name__ == "__main__":
    main()
