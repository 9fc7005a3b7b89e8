"""Whole-process times and peak memory, as ratios to peers that run in turn on the same inputs.

    python benchmarks/speed.py                          # the goals
    python benchmarks/speed.py features --repeats 3     # every feature, at the usual size and ten times that
    python benchmarks/speed.py 'check-*' pdf            # rows by name or pattern; --list shows the names
    python benchmarks/speed.py --tables FOLDER          # your own tables
    python benchmarks/speed.py goals features --quick   # only that each row runs

Needs Linux or macOS. Exits with 1 if a goal is missed or a command fails.
"""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from speed_rows import FEATURES, GOALS, Input, Program, Row, real_tables

GENERATOR = Path(__file__).resolve().with_name("speed_inputs.py")
PEERS = ["skrub", "statsmodels", "pyarrow", "python-calamine"]
# Without bytecode every import is several times slower. DO_NOT_TRACK asks peers to send no usage data.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"} | {
    "DO_NOT_TRACK": "1"
}
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
QUICK_ROWS, QUICK_COLUMNS = 300, 40
LONG_TURN = 5  # seconds; from here on, a cold start is too small a part to be worth another turn


class CommandFailed(Exception):
    pass


@dataclass(frozen=True)
class Usage:
    seconds: float
    gb: float


def run_once(arguments: list[str], *, cpu: bool) -> Usage:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, cwd=folder, env=ENVIRONMENT, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            last_lines = output.read().decode(errors="replace").strip().splitlines()[-1:]
            raise CommandFailed(f"exit {process.returncode}: {''.join(last_lines)[:200]}")
    return Usage(usage.ru_utime + usage.ru_stime if cpu else elapsed, usage.ru_maxrss * BYTES_PER_RSS_UNIT / 1e9)


@dataclass(frozen=True)
class Benchmark:
    cache: Path
    repeats: int
    quick: bool
    cpu: bool

    def peer_python(self) -> Path:
        python, ready = self.cache / "peers" / "bin" / "python", self.cache / "peers" / "ready"
        if not ready.exists():
            print(f"installing {', '.join(PEERS)} in {ready.parent}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", ready.parent], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True, env=ENVIRONMENT)
            ready.touch()
        return python

    def sized(self, wanted: Input) -> Input:
        small = replace(wanted, rows=min(wanted.rows, QUICK_ROWS), columns=min(wanted.columns, QUICK_COLUMNS))
        return small if self.quick else wanted

    def path_of(self, wanted: Input | Path) -> Path:
        if isinstance(wanted, Path):
            return wanted
        wanted = self.sized(wanted)
        # The folder is named for the generator's text, so that a change to it is never timed on old inputs.
        path = self.cache / f"inputs-{zlib.crc32(GENERATOR.read_bytes()):08x}" / wanted.file_name
        if not path.exists():
            print(f"writing {path}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            shape = [wanted.kind, str(wanted.rows), str(wanted.columns)]
            subprocess.run(["nice", sys.executable, GENERATOR, *shape, path], check=True)
        return path

    def arguments(self, program: Program, wanted: Input | Path | None) -> list[str]:
        python = str(self.peer_python()) if program.peer else sys.executable
        return [python, *program.arguments, *([str(self.path_of(wanted))] if wanted else [])]

    def compare(self, row: Row) -> list[Usage]:
        """Ours and theirs: the median time and the highest peak. They take turns, so that both meet the same noise."""
        other = row.against if isinstance(row.against, Row) else replace(row, program=row.against)
        commands = [self.arguments(side.program, side.input) for side in (row, other)]
        turns = [[run_once(command, cpu=self.cpu) for command in commands] for _ in range(self.repeats)]
        if not self.quick and sum(run.seconds for run in turns[0]) < LONG_TURN:
            turns[0] = [run_once(command, cpu=self.cpu) for command in commands]  # the first only warmed up
        return [
            Usage(statistics.median(run.seconds for run in runs), max(run.gb for run in runs))
            for runs in zip(*turns, strict=True)
        ]

    def title(self, row: Row) -> str:
        if isinstance(row.input, Input):
            return f"{row.program.label}, {self.sized(row.input)}"
        return f"{row.program.label}, {row.input.name}" if row.input else row.program.label

    def report(self, row: Row) -> bool:
        """Print the row's line, and say whether all went well."""
        try:
            ours, theirs = self.compare(row)
        except CommandFailed as failure:
            print(f"| {self.title(row)} | | | | | | | FAILED with {failure} |", flush=True)
            return False
        ratio = ours.seconds / theirs.seconds
        met, goal = True, ""
        if row.most_ratio and not self.quick:
            met = ratio <= row.most_ratio and ours.gb <= (row.most_gb or ours.gb)
            memory = f" in {row.most_gb:g} GB" if row.most_gb else ""
            goal = f"{row.most_ratio:.3g}{memory}: {'met' if met else 'MISSED'}"
        against = self.title(row.against) if isinstance(row.against, Row) else row.against.label
        print(
            f"| {self.title(row)} | {ours.seconds:.2f} | {ours.gb:.2f} | {against} | {theirs.seconds:.2f} "
            f"| {theirs.gb:.2f} | {ratio:.2f} | {goal} |",
            flush=True,
        )
        return met

    def describe(self, rows: list[Row]) -> str:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
        facts = [f"{os.cpu_count()} cores ({platform.machine()})", f"{memory:.0f} GB"]
        facts.append(f"Python {platform.python_version()}")
        if any(isinstance(row.against, Program) and row.against.peer for row in rows):
            ask = "from importlib.metadata import version; print('skrub', version('skrub'))"
            facts.append(subprocess.check_output([self.peer_python(), "-c", ask], text=True).strip())
        clock = "CPU" if self.cpu else "wall"
        return f"{', '.join(facts)}. Median {clock} time of {self.repeats}; the ratio is our time over theirs."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", help="goals, features, or names and patterns of rows")
    parser.add_argument("--tables", type=Path, metavar="FOLDER", help="time each table in this folder")
    parser.add_argument("--repeats", type=int, help="timed runs; short ones get one more to warm up (default: 5)")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, one run, no goals")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--list", action="store_true", help="show the rows' names")
    parser.add_argument("--prepare", action="store_true", help="write the inputs and time nothing")
    cache = Path(tempfile.gettempdir()) / "colsel-lint-benchmarks"
    parser.add_argument("--cache", type=Path, default=cache, help=f"for inputs and peers (default: {cache})")
    options = parser.parse_args()
    benchmark = Benchmark(
        options.cache.resolve(), options.repeats or (1 if options.quick else 5), options.quick, options.cpu
    )
    known = GOALS + FEATURES
    if options.list:
        print(*(f"{row.name:20}{benchmark.title(row)}" for row in known), sep="\n")
        return 0
    rows: list[Row] = []
    for pattern in options.rows or ([] if options.tables else ["goals"]):
        found = {"goals": GOALS, "features": FEATURES}.get(pattern) or [r for r in known if fnmatch(r.name, pattern)]
        if not found:
            parser.error(f"no row matches {pattern!r}; see --list")
        rows += found
    if options.tables:
        rows += real_tables(options.tables)
    for row in rows:
        benchmark.arguments(row.program, row.input)  # write every input before any timing
    if options.prepare:
        return 0
    print(benchmark.describe(rows), end="\n\n")
    print("| Work | Seconds | Peak GB | Against | Seconds | Peak GB | Ratio | Goal |\n" + "|---" * 8 + "|")
    outcomes = [benchmark.report(row) for row in rows]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
