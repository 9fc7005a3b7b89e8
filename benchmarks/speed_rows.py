"""What speed.py times: each row's command, its input, what it is held against, and its goal."""

from dataclasses import dataclass, replace
from pathlib import Path

READ = """
import sys, pandas as pd
path = sys.argv[1]
if path.endswith(".xlsx"):
    frame = pd.read_excel(path, engine="calamine")
else:
    frame = pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)
"""
FORMULA = "y ~ x0 + x2 * x3 + bs(x5, df=4) + I(x6**2) + C(c0) + C(c1)"
STREAMED_READ = """
import sys, pyarrow.csv
for batch in pyarrow.csv.open_csv(sys.argv[1]):
    pass
"""
SKRUB = """
from skrub import TableReport
TableReport(frame, compute_associations=True, verbose=0).write_html("skrub.html")
"""
VIF_LOOP = """
from statsmodels.stats.outliers_influence import variance_inflation_factor
numbers = frame.select_dtypes("number").dropna()
numbers.corr()
design = numbers.assign(intercept=1.0).to_numpy()
[variance_inflation_factor(design, index) for index in range(numbers.shape[1])]
"""
API = """
import colsel_lint
sys.exit(colsel_lint.check(frame, target="y", fail_on="never").exit_code)
"""
TRANSFORMER = """
from colsel_lint import DropRedundant
DropRedundant().fit_transform(frame.drop(columns="y"))
"""
FIT = """
import colsel_lint, statsmodels.formula.api as smf
fit = smf.ols("y ~ " + " + ".join(frame.select_dtypes("number").columns[10:-1]), frame).fit()
"""
CHECK_FIT = """
colsel_lint.check(fit)
"""
PIPELINE = """
import colsel_lint
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
frame = frame.select_dtypes("number")
pipeline = make_pipeline(SelectKBest(f_regression, k=5), Ridge())
"""
CROSS_VALIDATION = """
cross_val_score(pipeline, frame.drop(columns="y"), frame["y"], cv=5)
"""
CHECK_ESTIMATOR = """
colsel_lint.check(frame, target="y", estimator=pipeline, cv=5, measure=True)
"""
PLOTS = """
import colsel_lint
for finding in colsel_lint.check(frame, target="y").findings:
    if finding.figures:
        finding.plot().savefig("plot.png")
"""
MEASURES = """
from colsel_lint import measures
measures.pairs(frame)
"""


@dataclass(frozen=True)
class Input:
    kind: str  # as speed_inputs.py knows it
    rows: int  # lines, for code
    columns: int
    suffix: str

    @property
    def file_name(self) -> str:
        return f"{self.kind}-{self.rows}x{self.columns}{self.suffix}"

    def __str__(self) -> str:
        return f"{self.rows:,} lines" if self.kind == "code" else f"{self.rows:,} × {self.columns:,}"


@dataclass(frozen=True)
class Program:
    label: str
    arguments: tuple[str, ...]  # of Python; the input's path follows them
    peer: bool = False  # runs in the peers' environment


def command(label: str, *arguments: str) -> Program:
    return Program(label, ("-m", "colsel_lint", *arguments))


def script(label: str, source: str, *, peer: bool = False) -> Program:
    return Program(label, ("-c", source), peer)


@dataclass(frozen=True)
class Row:
    name: str
    program: Program
    input: Input | Path | None
    against: "Program | Row"  # another program on the same input, or another row
    most_ratio: float | None = None  # of our time to theirs
    most_gb: float | None = None


check = command("`check`", "check", "--fail-on", "never")
check_target = command("`check`", "check", "--fail-on", "never", "--target", "y")
check_text = replace(check_target, label="`check`, free text")
# Given a target, `report` also fits models, which skrub does not: that has a row of its own.
html = command("`report` to HTML", "report", "-o", "audit.html")
html_target = command("`report --target` to HTML", "report", "--target", "y", "-o", "audit.html")
pdf = command("`report` to PDF", "report", "-o", "audit.pdf")
no_data = command("`check --no-data`, plan", "check", "--fail-on", "never", "--no-data")
measure = command("`check --measure`, plan", "check", "--fail-on", "never", "--measure")
check_estimator = script("`check(estimator=…, measure=True)`", READ + PIPELINE + CHECK_ESTIMATOR)
skrub = script("skrub", READ + SKRUB, peer=True)
plain_read = script("plain read", READ)
streamed_read = script("streamed read by pyarrow", STREAMED_READ)
import_pandas = script("`import pandas`", "import pandas")

SMALL = Input("plain", 5_000, 40, ".csv")
MEDIUM = Input("plain", 100_000, 100, ".parquet")
SCRIPT = Input("code", 200, 0, ".py")
PLAN = Input("plan", 5_000, 40, ".toml")
MILLION = Row("check-million", check_target, replace(MEDIUM, rows=1_000_000), plain_read, 1.5)
# Kinds of table whose columns are related, with the rows and columns of their largest size.
SHAPES = {
    "spectra": (200, 3_000),
    "low-rank": (2_000, 3_000),
    "one-hot": (5_000, 3_000),
    "windows": (2_000, 3_000),
    "counts": (5_000, 3_000),
}


def shape(kind: str, rows: int, columns: int) -> list[Row]:
    """A tenth of the columns against a plain read, and all of them against that tenth."""
    narrow = Row(f"shape-{kind}", replace(check_target, label=f"`check`, {kind}"), None, plain_read, 6)
    narrow = replace(narrow, input=Input(kind, rows, columns // 10, ".parquet"))
    return [narrow, Row(f"shape-{kind}-x10", narrow.program, Input(kind, rows, columns, ".parquet"), narrow, 15)]


GOALS = [
    Row("check-small", check_target, SMALL, skrub, 1 / 6),
    Row("check-medium", check_target, MEDIUM, skrub, 1 / 8),
    Row("report-small", html, SMALL, skrub, 1 / 2),
    Row("report-medium", html, MEDIUM, skrub, 1 / 3),
    MILLION,
    Row("check-ten-million", check_target, replace(MEDIUM, rows=10_000_000), MILLION, 11, 1),
    Row("check-streamed-csv", check_target, Input("plain", 2_000_000, 100, ".csv"), streamed_read, 2.5),
    Row("check-streamed-text", check_text, Input("text", 1_000_000, 40, ".csv"), streamed_read, 2.5),
    Row("check-widest", check_target, Input("plain", 200, 20_000, ".parquet"), plain_read, 3),
    Row("check-wide", check_target, Input("plain", 5_000, 2_000, ".parquet"), plain_read, 6),
    *(row for kind, size in SHAPES.items() for row in shape(kind, *size)),
    Row("help", command("`--help`", "--help"), None, import_pandas, 1),
    Row("script", replace(check, label="`check`, script"), SCRIPT, import_pandas, 1),
    Row("no-data", no_data, PLAN, import_pandas, 1),
]


def feature(name: str, program: Program, usual: Input, against: Program, detail: str = "") -> list[Row]:
    """A row at the usual size, and one at ten times as many rows."""
    program = replace(program, label=f"{program.label}, {detail}") if detail else program
    larger = replace(usual, rows=10 * usual.rows)
    return [Row(name, program, usual, against), Row(f"{name}-x10", program, larger, against)]


FEATURES = [
    *feature("csv", check_target, replace(SMALL, rows=20_000), skrub, "CSV"),
    *feature("excel", check_target, replace(SMALL, suffix=".xlsx"), skrub, "Excel"),
    *feature("missing", check_target, replace(SMALL, kind="gaps"), skrub, "many missing values"),
    *feature("levels", check_target, Input("levels", 20_000, 40, ".csv"), skrub, "many-level categories"),
    *feature("text", check_target, replace(SMALL, kind="text"), skrub, "free text"),
    *feature("redundant", check_target, Input("redundant", 5_000, 450, ".parquet"), plain_read, "2 in 3 redundant"),
    *feature("api", script("`check(frame)`", READ + API), SMALL, skrub),
    *feature("transformer", script("`DropRedundant`", READ + TRANSFORMER), SMALL, skrub),
    *feature("measures", script("`measures.pairs`", READ + MEASURES), SMALL, skrub),
    *feature("experiments", measure, PLAN, replace(check, label="`check` alone")),
    *feature("report-target", html_target, SMALL, skrub),
    *feature("formula", replace(check, arguments=(*check.arguments, "--formula", FORMULA)), SMALL, skrub, "formula"),
    *feature("fit", script("`check(fit)`", READ + FIT + CHECK_FIT), SMALL, script("the fit alone", READ + FIT)),
    *feature("estimator", check_estimator, SMALL, script("`cross_val_score`", READ + PIPELINE + CROSS_VALIDATION)),
    *feature("plots", script("`finding.plot()`", READ + PLOTS), SMALL, skrub),
    *feature("figures", command("`report --figures`", "report", "--figures", "plots"), SMALL, skrub),
    *feature("pdf", pdf, SMALL, skrub),
    *feature("code", check, replace(SCRIPT, rows=1_000), import_pandas, "script"),
    *feature("notebook", check, replace(SCRIPT, suffix=".ipynb"), import_pandas, "notebook"),
    Row("vif-loop", check_target, SMALL, script("pandas and a statsmodels VIF loop", READ + VIF_LOOP, peer=True)),
]


def real_tables(folder: Path) -> list[Row]:
    paths = sorted(path for path in folder.resolve().iterdir() if path.suffix in {".csv", ".parquet", ".xlsx"})
    return [Row(f"table-{path.stem}", check, path, skrub, 1 / 4) for path in paths]
