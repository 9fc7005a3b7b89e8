"""What `run` costs a program, and whether the program can tell.

python benchmarks/watching.py output   # each test program, alone and watched: the same bytes, and the right findings
python benchmarks/watching.py cost     # time and peak memory, alone and watched, without experiments
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "observe"))

import observed_programs

COMMAND = str(Path(sys.executable).with_name("colsel-lint"))

TABLE = """
rng = np.random.default_rng(0)
X = rng.normal(size=({rows}, {columns}))
y = (X[:, :5].sum(axis=1) + rng.normal(size=len(X)) * 2 > 0).astype(int)
"""
HOLD_OUT = """
a, b, ya, yb = train_test_split(X, y, random_state=0)
model = make_pipeline(StandardScaler(), SelectKBest(k=20), LogisticRegression()).fit(a, ya)
print(roc_auc_score(yb, model.predict_proba(b)[:, 1]))
"""
NO_COPIES = """
model = SGDClassifier(max_iter=2, tol=None, shuffle=False, random_state=0).fit(X[:800_000], y[:800_000])
print(model.score(X[800_000:], y[800_000:]))
"""
LEAK = """
X = pd.DataFrame(X, copy=False).add_prefix("v")
X = X.loc[:, SelectKBest(k=50).fit(X, y).get_support()]
print(cross_val_score(LogisticRegression(), X, y, cv=3).mean())
"""
FOLDS = """
for train, test in {folds}.split(X, y):
    scaler = StandardScaler().fit(X[train])
    model = LogisticRegression().fit(scaler.transform(X[train]), y[train])
    print(accuracy_score(y[test], model.predict(scaler.transform(X[test]))))
"""
FORWARD = """
kept = []
for _ in range(8):
    scores = {j: cross_val_score(GaussianNB(), X[:, [*kept, j]], y, cv=3).mean() for j in range(40) if j not in kept}
    kept.append(max(scores, key=scores.get))
print(kept)
"""
ONE_BY_ONE = """
model = Ridge().fit(X, y)
print(sum(model.predict(X[[row]])[0] for row in range(len(X))))
"""
SEARCH = """
search = GridSearchCV(RandomForestClassifier(30, random_state=0), {"max_depth": [2, 4, 8]}, n_jobs=2)
a, b, ya, yb = train_test_split(X, y, random_state=0)
print(search.fit(a, ya).score(b, yb))
"""
WORKLOADS = {
    "hold-out, 5,000 × 40": (5_000, 40, HOLD_OUT),
    "hold-out, 100,000 × 40": (100_000, 40, HOLD_OUT),
    "hold-out, 1,000,000 × 100": (1_000_000, 100, HOLD_OUT),
    "a model that copies nothing, 1,000,000 × 100": (1_000_000, 100, NO_COPIES),
    "selection before folds, 1,000,000 × 100": (1_000_000, 100, LEAK),
    "5 folds by hand, 1,000,000 × 100": (1_000_000, 100, FOLDS.format(folds="KFold(5, shuffle=True, random_state=0)")),
    "hold-out, 200 × 20,000": (200, 20_000, HOLD_OUT),
    "one row left out, 500 × 20": (500, 20, FOLDS.format(folds="LeaveOneOut()")),
    "forward selection by hand, 500 × 40": (500, 40, FORWARD),
    "20,000 single predictions": (20_000, 10, ONE_BY_ONE),
    "a search in two workers, 3,000 × 20": (3_000, 20, SEARCH),
}


@dataclass
class Ran:
    output: bytes
    errors: bytes
    seconds: float
    cpu_seconds: float
    megabytes: float


def start(command: list[str], folder: Path) -> Ran:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        return Ran(output.read(), errors.read(), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def alone_and_watched(body: str, folder: Path, *options: str) -> tuple[Ran, Ran, dict]:
    (folder / "train.py").write_text(observed_programs.source_of(body), encoding="utf-8")
    alone = start([sys.executable, "train.py"], folder)
    watched = start([COMMAND, "run", *options, "--quiet", "--format", "json", "-o", "result.json", "train.py"], folder)
    return alone, watched, json.loads((folder / "result.json").read_text(encoding="utf-8"))


def compare_output(folder: Path, only: str, every: int) -> None:
    observed_programs.write_tables(folder)
    programs = [program for program in observed_programs.programs() if only in program.title][::every]
    same = right = 0
    for program in programs:
        alone, watched, result = alone_and_watched(program.body, folder)
        is_same = (alone.output, alone.errors) == (watched.output, watched.errors)
        found = observed_programs.summary((one["rule"], one["severity"]) for one in result["findings"])
        is_right = found == program.summary
        same, right = same + is_same, right + is_right
        if not (is_same and is_right):
            print(f"{program.title}: {'same' if is_same else 'other'} output, {found}")
    clean = sum(not program.expected for program in programs)
    print(f"{len(programs)} programs, {clean} of them clean: {same} with the same output, {right} judged rightly")


def compare_cost(folder: Path, only: str) -> None:
    print("| Program | Alone | Added | Allowed | Added CPU | Added memory | Verdict |\n|---|--:|--:|--:|--:|--:|---|")
    for title, (rows, columns, body) in WORKLOADS.items():
        if only in title:
            source = TABLE.format(rows=rows, columns=columns) + body
            alone, watched, result = alone_and_watched(source, folder, "--no-measure")
            print(
                f"| {title} | {alone.seconds:.1f} s | {watched.seconds - alone.seconds:.1f} s "
                f"| {0.05 * alone.seconds + 1.5:.1f} s | {watched.cpu_seconds - alone.cpu_seconds:.1f} s "
                f"| {watched.megabytes - alone.megabytes:.0f} MB | {result['verdict']} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["output", "cost"])
    parser.add_argument("--only", default="", help="Only programs with this in their title.")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="For `output`: only each Nth program.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "output":
            compare_output(Path(folder), options.only, options.every)
        else:
            compare_cost(Path(folder), options.only)


if __name__ == "__main__":
    main()
