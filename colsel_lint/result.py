"""The record that feeds every output."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from colsel_lint.figures import Figure
from colsel_lint.words import count

if TYPE_CHECKING:
    import matplotlib.figure

FORMAT = 1

Severity = Literal["error", "warning", "note"]
Basis = Literal["measured", "declared", "code", "inferred", "observed"]
Outcome = Literal["passed", "failed", "skipped", "crashed"]
Purpose = Literal["predict", "interpret"]
SubjectKind = Literal["plan", "table", "code", "estimator", "fit", "run", "project"]  # project: pyproject.toml
FailOn = Literal["error", "warning", "never"]

# "unchecked": no finding fails, but the rules could not judge some input.
Verdict = Literal["pass", "fail", "incomplete", "unchecked"]

REVIEWS_WAIVERS = "unused-waiver"  # the one rule that is bookkeeping, and no check of the model
# These rules find what makes a reported number wrong, the most serious first. They are shown before redundancy.
LEAK_RULES = (
    "target-leak",
    "selection-leak",
    "resampling-leak",
    "train-test-overlap",
    "split-ignores-groups",
    "split-ignores-time",
    "test-set-reuse",
    "unnested-search",
    "post-selection-pvalues",
    "preprocessing-leak",
)
# How the reason for a skipped rule begins, where the user chose to skip it. An option or a file's name follows.
LEFT_OUT_BY = "left out by"
TURNED_OFF_IN = "turned off in"

WEIGHT: dict[Severity, int] = {"note": 0, "warning": 1, "error": 2}


@dataclass(frozen=True)
class Location:
    path: str  # as shown to users: never absolute
    line: int = 1  # in a notebook, within the cell
    cell: int | None = None
    label: str | None = None  # "fitted here", "scored here"
    excerpt: str | None = None  # the source line

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.cell is None else f"{self.path}:cell {self.cell}:{self.line}"


@dataclass(frozen=True, kw_only=True)
class Finding:
    rule: str
    severity: Severity
    basis: Basis
    message: str
    fix: str
    why: str  # why it matters for this model's purpose
    measured: str | None = None  # one line on what the experiments showed, or why they could not
    subject: str  # the path of the audit that it belongs to
    columns: tuple[str, ...] = ()
    locations: tuple[Location, ...] = ()
    fingerprint: str
    evidence: dict[str, Any] = field(default_factory=dict)
    status: Literal["new", "worse", "known"] | None = None  # against a baseline
    size: float | None = None  # orders the findings of one rule, the largest first
    figures: tuple[Figure, ...] = field(default=(), compare=False, repr=False)

    def fails(self, fail_on: FailOn) -> bool:
        """Whether this finding makes the check fail."""
        return fail_on != "never" and self.status != "known" and WEIGHT[self.severity] >= WEIGHT[fail_on]

    @property
    def is_leak(self) -> bool:
        return self.rule in LEAK_RULES

    @property
    def leak_rank(self) -> int:
        """Leaks in the order of `LEAK_RULES`, and then all other findings."""
        return LEAK_RULES.index(self.rule) if self.is_leak else len(LEAK_RULES)

    def plot(self, index: int = 0) -> "matplotlib.figure.Figure":
        """One of its `figures`, drawn. Raises IndexError if it has no such figure."""
        from colsel_lint.plots.drawing import draw

        if index >= len(self.figures):
            raise IndexError(f"this {self.rule} finding has {count(len(self.figures), 'plot')}")
        return draw(self.figures[index]).plot


@dataclass(frozen=True)
class Waived:
    finding: Finding
    reason: str
    expires: str | None
    location: Location  # where the waiver is written


@dataclass(frozen=True, kw_only=True)
class RuleOutcome:
    rule: str
    subject: str
    outcome: Outcome
    reason: str | None = None  # why it was skipped or crashed; for a pass, what it found all the same
    inapplicable: bool = False  # skipped because what the rule judges is not there
    findings: int = 0  # a rule whose findings are all notes has passed
    waived: int = 0
    quantity: str | None = None  # what `value` and `threshold` measure: "highest VIF"
    value: float | None = None
    threshold: float | None = None

    @property
    def conclusive(self) -> bool:
        """Whether a finding that the rule did not make is really not there."""
        return self.outcome in ("passed", "failed") or self.inapplicable

    @property
    def is_check(self) -> bool:
        """Whether the rule judged something about the model or its data."""
        return self.outcome in ("passed", "failed") and self.rule != REVIEWS_WAIVERS

    @property
    def left_out(self) -> bool:
        """Whether an option or a setting of the user's kept the rule from running."""
        return self.outcome == "skipped" and (self.reason or "").startswith((LEFT_OUT_BY, TURNED_OFF_IN))


@dataclass(frozen=True)
class Input:
    path: str
    sha256: str | None  # None for a frame in memory
    role: Literal["data", "plan", "code", "baseline", "matrix"] = "data"  # a matrix is a run's, and in no file


@dataclass(frozen=True)
class Search:
    """A folder that was searched for plans or code. A sign-off ends when the same search finds more."""

    folder: str
    patterns: tuple[str, ...]
    found: tuple[str, ...]  # relative to the folder


@dataclass(frozen=True)
class Drop:
    """A column that a finding advises dropping, and the kept columns that carry its information."""

    column: str
    kept: tuple[str, ...]
    reason: str
    rule: str = ""


@dataclass(frozen=True, kw_only=True)
class ColumnSummary:
    name: str
    kind: str
    role: str  # feature, target, group, time or excluded
    missing: int
    vif: float | None = None
    vif_df: int | None = None
    vif_reason: str | None = None  # why a feature has no VIF
    strength: float | None = None  # its association with the target, alone. Exploratory: no advice rests on it
    strength_measure: str | None = None
    sign: int | None = None  # of that association, if it has one
    model_sign: int | None = None  # of its coefficient in the declared model
    shift: float | None = None  # the population stability index in the serving or test rows
    selected: float | None = None  # the share of folds in which the selection kept it


@dataclass(frozen=True)
class Undecided:
    """A column that may leak. Only someone who knows when it is recorded can say whether it stays."""

    column: str
    reason: str
    rule: str


@dataclass(frozen=True, kw_only=True)
class TermSummary:
    """A term of a formula or of a fitted model."""

    term: str  # as the formula spells it
    vif: float | None  # the generalised VIF, as R's car::vif gives it
    df: int
    reason: str | None = None  # why it has no VIF


@dataclass(frozen=True, kw_only=True)
class TableSummary:
    path: str
    subject: str
    rows: int  # that were checked
    total_rows: int  # more than `rows` under --max-rows
    vif_rows: int | None
    columns: tuple[ColumnSummary, ...]
    terms: tuple[TermSummary, ...] = ()
    drops: tuple[Drop, ...] = ()
    undecided: tuple[Undecided, ...] = ()
    assumptions: tuple[str, ...] = ()  # what the reader decided: separator, header row, …
    limits: tuple[str, ...] = ()  # what the search for relations left out, and why
    figures: tuple[Figure, ...] = field(default=(), compare=False, repr=False)  # of the table as a whole

    @property
    def is_sampled(self) -> bool:
        return self.rows < self.total_rows


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """A measurement that belongs to the audit as a whole, not to one finding."""

    name: str  # "scores", "subsets", …
    title: str
    summary: str  # in plain words; for one that did not run, the reason
    evidence: dict[str, Any] = field(default_factory=dict)
    figures: tuple[Figure, ...] = field(default=(), compare=False, repr=False)


class Unchecked(NamedTuple):
    """Why the rules that matter could not judge an input, and what the user can do about it."""

    reason: str
    remedy: str | None = None


@dataclass(frozen=True, kw_only=True)
class Subject:
    """One thing audited: a plan with its table and code, a bare table, or one script."""

    path: str
    kind: SubjectKind
    purpose: Purpose = "predict"
    target: str | None = None
    model: str | None = None
    declared: tuple[str, ...] = ()  # the procedure as the plan or estimator gives it, a line for each step
    traced: tuple[str, ...] = ()  # what was followed in the code
    not_checked: tuple[str, ...] = ()  # cells that do not parse, what a live estimator cannot show, …
    unchecked: str | None = None  # why the rules that matter could not judge it
    remedy: str | None = None  # what the user can do about that
    experiments: tuple[Experiment, ...] = ()


@dataclass(frozen=True)
class Problem:
    """An input that could not be checked."""

    message: str  # complete: it begins with the place
    location: Location | None
    cause: Any = field(default=None, compare=False, repr=False)  # the InputError, for the API to raise


@dataclass(frozen=True, kw_only=True)
class Record:
    version: str
    verdict: Verdict
    fail_on: FailOn = "error"
    subjects: tuple[Subject, ...] = ()
    inputs: tuple[Input, ...] = ()
    searches: tuple[Search, ...] = ()
    findings: tuple[Finding, ...] = ()  # the most severe first
    waived: tuple[Waived, ...] = ()
    resolved: tuple[Finding, ...] = ()  # in the baseline, and now gone
    rules: tuple[RuleOutcome, ...] = ()
    tables: tuple[TableSummary, ...] = ()
    problems: tuple[Problem, ...] = ()
    baseline: str | None = None
    redacted: bool = False
    measured: bool = False
    seed: int = 0
    command: str | None = None  # that repeats this audit
    libraries: dict[str, str] = field(default_factory=dict)  # versions
    # Where each shown path is on this machine. It stays out of the JSON.
    files: dict[str, Path] = field(default_factory=dict, compare=False, repr=False)
