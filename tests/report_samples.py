"""Records for the report's tests, with one figure of every kind."""

import random
from dataclasses import replace

from colsel_lint import figures
from colsel_lint.figures import Series
from colsel_lint.result import (
    ColumnSummary,
    Drop,
    Experiment,
    Finding,
    Input,
    Location,
    Record,
    RuleOutcome,
    Subject,
    TableSummary,
    Waived,
)

PLAIN = ["distance_km", "distance_m", "route_km", "fuel_l", "cost", "stops"]
ODD = [
    '<img src="x" onerror="alert(1)">',
    "</style></svg><script>alert(2)</script>",
    "total_amount_outstanding_on_all_revolving_accounts_in_the_last_24_months_before_application",
    "配送距離（キロメートル）",
    "المسافة \u202e{{ 7 * 7 }}",
    "a$_$b &amp; \x00\x1b",
]


def every_figure(names):
    rng = random.Random(0)
    x = [rng.uniform(1, 40) for _ in range(300)]
    marked = [index % 40 == 0 for index in range(300)]
    y = [value * (0.5 if off else 1) for value, off in zip(x, marked, strict=True)]
    swing = [rng.gauss(1, 1) for _ in range(200)]
    a, b, size = names[0], names[1], len(names)
    matrix = [
        [1 if i == j else (-1) ** (i + j) * (0.93 if i % 3 == j % 3 else 0.2) for j in range(size)] for i in range(size)
    ]
    vifs = [300 / (index + 1) ** 1.5 for index in range(size)]
    naive = [rng.gauss(0, 1) for _ in names]

    def around(label, width):
        return Series(label=label, values=naive, low=[v - width for v in naive], high=[v + width for v in naive])

    say = {"caption": "What to see in it, in a sentence or two of the usual length"}
    return [
        figures.Scatter(**say, x_label=a, y_label=b, x=x, y=y, marked=marked, diagonal=True),
        figures.TradeOff(**say, x_label=a, y_label=b, x=swing, y=[2 - v + rng.gauss(0, 0.1) for v in swing]),
        figures.Heatmap(**say, names=names, matrix=matrix, measure="Spearman"),
        figures.Intervals(
            **say,
            names=names,
            series=[Series(label="VIF", values=vifs, low=[v * 0.8 for v in vifs], high=[v * 1.3 for v in vifs])],
            axis_label="VIF",
            log=True,
            reference=10,
            reference_label="threshold",
        ),
        figures.Intervals(
            **say, names=names, series=[around("naive", 0.5), around("selective", 1.4)], axis_label="slope", reference=0
        ),
        figures.Bars(
            **say,
            names=names,
            series=[Series(label="by column", values=naive), Series(label="by group", values=[abs(v) for v in naive])],
            axis_label="importance",
        ),
        figures.Boxes(
            **say,
            number_label=a,
            category_label=b,
            levels=names[:12],
            quantiles=[[i, i + 1, i + 2, i + 2.5, i + 4] for i in range(len(names[:12]))],
        ),
        figures.Mosaic(
            **say,
            x_label=a,
            y_label=b,
            x_levels=names[:3],
            y_levels=names[3:6],
            counts=[[500, 3, 0], [0, 200, 90], [1, 0, 20]],
        ),
        figures.Scores(
            **say,
            metric="R²",
            declared=[0.21, 0.25, 0.17, 0.3, 0.12],
            corrected=[0.04, -0.05, 0.1, 0.08, 0.03],
            shuffled=[rng.gauss(0.12, 0.05) for _ in range(200)],
            interval=[-0.04, 0.12],
            chance=0,
            claimed=0.22,
        ),
        figures.KeptByFold(
            **say,
            names=names,
            kept=[[rng.random() < 0.6 for _ in range(5)] for _ in names],
            groups=[index // 2 if index < 4 else None for index in range(size)],
        ),
        figures.RowsSeen(
            **say,
            parts=["train", "validation", "test"],
            steps=names[:3],
            declared=[["train"], ["train", "validation", "test"], ["train"]],
            corrected=[["train"], ["train"], ["train"]],
        ),
        figures.EqualFits(**say, original=a, copy=b),
        figures.Window(**say, column=a, target=b, first=-6, last=0),
        figures.Derivations(**say, names=names[1:6:2], sources=[names[:1], names[0:4:2], names]),
        figures.CustomPlot(**say, draw=lambda axes: axes.hist(x)),
    ]


def finding(index=0, **changes):
    made = Finding(
        rule="duplicate-column",
        severity="error",
        basis="measured",
        message=f"copy{index} = 1000 × source{index} on all 4,812 rows",
        fix=f"Drop copy{index}.",
        why="A copy adds nothing, and makes both coefficients arbitrary.",
        subject="colsel.toml",
        locations=(Location("colsel.toml", 3),),
        fingerprint=f"{index:016x}",
    )
    return replace(made, **changes)


def record(*findings, **changes):
    subjects = (Subject(path="colsel.toml", kind="plan", target="minutes", model="ridge"),)
    return replace(Record(version="0.1.0", verdict="fail", subjects=subjects, findings=findings), **changes)


def full_record(names=PLAIN):
    """Uses every section, and puts a name wherever users' text can go."""
    a, b, c = names[:3]
    scores = {"metric": "R²", "declared_score": 0.21, "honest_score": 0.04, "shuffled_score": 0.12}
    tests = {"coefficients": [{"column": name, "naive_p": 1e-5, "selective_p": 0.31} for name in names]}
    findings = [
        finding(
            index,
            rule=f"rule-{index}",
            severity=("error", "warning", "note")[min(index // 4, 2)],
            message=f"{b} follows from {a} and {c}",
            fix=f"Drop {b}.",
            columns=(b, a),
            locations=(Location(f"{c}.ipynb", 2, 4, "fitted here", f"X[{a!r}]"),) if index == 1 else (),
            evidence=tests if index == 4 else {"expression": f"1000 * `{a}`", "share": 0.99996, "partners": names},
            status="new" if index else "known",
            figures=(figure,),
        )
        for index, figure in enumerate(every_figure(names))
    ]
    experiment = Experiment(name="scores", title="Scores", summary=f"The leak through {a} adds 0.17", evidence=scores)
    columns = tuple(
        ColumnSummary(name=name, kind="numeric", role="feature", missing=0, vif=2.0, vif_df=1) for name in names
    )
    return record(
        *findings,
        subjects=(Subject(path=f"{a}.toml", kind="plan", target=c, declared=(a, b), experiments=(experiment,)),),
        inputs=(Input(f"{c}.csv", "ab" * 32), Input("frame", None)),
        waived=(Waived(finding(message=a), b, "2030-06-30", Location("colsel.toml", 9)),),
        resolved=(finding(message=c),),
        rules=(
            RuleOutcome(rule="high-vif", subject=a, outcome="failed", quantity="highest VIF", value=300, threshold=10),
            RuleOutcome(rule="target-leak", subject=a, outcome="passed"),
            RuleOutcome(rule="broken-relation", subject=a, outcome="skipped", reason=f"no serving data for {c}"),
        ),
        tables=(
            TableSummary(
                path=f"{c}.csv",
                subject=a,
                rows=1000,
                total_rows=4812,
                vif_rows=900,
                columns=columns,
                drops=(Drop(b, (a, c), f"a copy of {a}"),),
                assumptions=(b,),
            ),
        ),
        baseline="old.json",
        measured=True,
        command=f"colsel-lint report --target {c}",
    )
