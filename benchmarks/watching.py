"""What `run` costs a program, and whether the program can tell.

python benchmarks/watching.py output   # each test program, alone and watched: the same bytes, and the right findings
python benchmarks/watching.py cost     # time and peak memory, alone and watched, without the corrected score
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from observe import observed_programs

COMMAND = str(Path(sys.executable).with_name("colsel-lint"))
ALLOWED_SHARE = 0.05  # of the program's own time may be added, plus these seconds
ALLOWED_SECONDS = 1.5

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
PATIENTS = """
frame = pd.DataFrame(X).add_prefix("v").assign(y=y, patient_id=rng.integers(len(X) // 5, size=len(X)))
frame["date"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(1000, size=len(X)), "D")
a, b, ya, yb = train_test_split(frame.filter(like="v").to_numpy(), frame.y, random_state=0)
print(LogisticRegression().fit(a, ya).score(b, yb))
"""
WORKLOADS = {
    "hold-out, 5,000 × 40": (5_000, 40, HOLD_OUT),
    "hold-out, 50,000 × 40": (50_000, 40, HOLD_OUT),
    "hold-out, 1,000,000 × 100": (1_000_000, 100, HOLD_OUT),
    "a model that copies nothing, 1,000,000 × 100": (1_000_000, 100, NO_COPIES),
    "selection before folds, 1,000,000 × 100": (1_000_000, 100, LEAK),
    "5 folds by hand, 1,000,000 × 100": (1_000_000, 100, FOLDS.format(folds="KFold(5, shuffle=True, random_state=0)")),
    "a frame with patients and dates, 100,000 × 20": (100_000, 20, PATIENTS),
    "a frame with patients and dates, 1,000,000 × 20": (1_000_000, 20, PATIENTS),
    "hold-out, 200 × 20,000": (200, 20_000, HOLD_OUT),
    "one row left out, 500 × 20": (500, 20, FOLDS.format(folds="LeaveOneOut()")),
    "forward selection by hand, 500 × 40": (500, 40, FORWARD),
    "20,000 single predictions": (20_000, 10, ONE_BY_ONE),
    "a search in two workers, 3,000 × 20": (3_000, 20, SEARCH),
}


@dataclass
class Process:
    output: bytes
    errors: bytes
    seconds: float
    cpu_seconds: float
    megabytes: float


def run_process(command: list[str], folder: Path) -> Process:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        return Process(output.read(), errors.read(), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def run_alone(source: str, folder: Path) -> Process:
    (folder / "train.py").write_text(observed_programs.source_of(source), encoding="utf-8")
    return run_process([sys.executable, "train.py"], folder)


def run_watched(folder: Path, options: list[str]) -> Process:
    """The program that `run_alone` wrote."""
    return run_process(
        [COMMAND, "run", *options, "--quiet", "--format", "json", "-o", "result.json", "train.py"], folder
    )


def compare_output(folder: Path, only: str, every: int) -> None:
    observed_programs.write_tables(folder)
    programs = [program for program in observed_programs.programs() if only in program.title][::every]
    same = right = 0
    for program in programs:
        alone = run_alone(program.body, folder)
        watched = run_watched(folder, [f"--{name}={value}" for name, value in program.options.items()])
        findings = json.loads((folder / "result.json").read_text(encoding="utf-8"))["findings"]
        found = observed_programs.summary((finding["rule"], finding["severity"]) for finding in findings)
        is_same = (alone.output, alone.errors) == (watched.output, watched.errors)
        is_right = found == program.summary
        same += int(is_same)
        right += int(is_right)
        if not (is_same and is_right):
            print(f"{program.title}: {'same' if is_same else 'other'} output, {found}")
    clean = sum(not program.expected for program in programs)
    print(f"{len(programs)} programs, {clean} of them clean: {same} with the same output, {right} judged rightly")


def compare_cost(folder: Path, only: str, repeats: int, in_block: bool) -> None:
    """Of several repeats, the quickest counts."""
    print("| Program | Alone | Added time | Allowed | Added CPU | Added memory |\n|---|--:|--:|--:|--:|--:|")
    for title, (rows, columns, body) in WORKLOADS.items():
        if only not in title:
            continue
        table = TABLE.format(rows=rows, columns=columns)
        block = f"import colsel_lint\nwith colsel_lint.watch(measure=False):{textwrap.indent(body, '    ')}"
        runs_alone, runs_watched = [], []
        for _ in range(repeats):
            runs_alone.append(run_alone(table + body, folder))
            runs_watched.append(run_alone(table + block, folder) if in_block else run_watched(folder, ["--no-measure"]))
        alone, watched = (min(runs, key=lambda run: run.cpu_seconds) for runs in (runs_alone, runs_watched))
        assert alone.output and watched.output == alone.output, watched.errors
        allowed = ALLOWED_SHARE * alone.seconds + ALLOWED_SECONDS
        print(
            f"| {title} | {alone.seconds:.1f} s | {watched.seconds - alone.seconds:.1f} s | {allowed:.1f} s "
            f"| {watched.cpu_seconds - alone.cpu_seconds:.1f} s | {watched.megabytes - alone.megabytes:.0f} MB |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["output", "cost"])
    parser.add_argument("--only", default="", help="Only programs with this in their title.")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="For `output`: only each Nth program.")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="For `cost`: runs of each program.")
    parser.add_argument("--watch", action="store_true", help="For `cost`: time `watch()` in place of `run`.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "output":
            compare_output(Path(folder), options.only, options.every)
        else:
            compare_cost(Path(folder), options.only, options.repeats, options.watch)


if __name__ == "__main__":
    main()
