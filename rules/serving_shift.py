"""A feature is distributed differently in the serving or test rows.

It fires when a feature of `serving_data` or `test_data` has a population stability index (PSI) above `psi`, and a χ²
test shows that chance does not explain it. If a common change of unit explains the shift, the finding says so. Dates,
identifiers and free text are left alone.

## Fails

```python frame
frame = pd.DataFrame({"km": rng.uniform(1, 40, 400).round(2), "load": rng.normal(size=400)})
serving = frame.tail(200).assign(km=1000 * frame.km)
```

```toml
data = "data.csv"
serving_data = "serving.csv"
```

## Passes

```python frame
frame = pd.DataFrame({"km": rng.uniform(1, 40, 400).round(2), "load": rng.normal(size=400)})
serving = frame.tail(200)
```

```toml
data = "data.csv"
serving_data = "serving.csv"
```

## Fix

Find where the two pipelines differ: a unit, a default or a spelling. If the population has really changed, train on
rows that are like the new ones.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByColumn, ByPurpose, Inapplicable, Observation, Reading, Rule, Settings, Skipped
from colsel_lint.figures import Bars, Series
from colsel_lint.words import fixed, listing

if TYPE_CHECKING:
    from colsel_lint.leaks.shift import Conversion, Shift
    from colsel_lint.table.table import Table

MOST_SEPARATE = 3  # more features that move without a cause of their own are one change of population
MOST_DRAWN = 15
NOTABLE_SHARE = 0.1  # a change in the share of missing values or new levels that is worth naming


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading | ByColumn]:
    data = audit.data
    others = {key: table for key, table in (("serving", audit.serving), ("test", audit.test)) if table}
    if not others:
        raise Inapplicable("no serving_data or test_data was given")
    from colsel_lint.leaks.shift import measure_shifts

    training, threshold = _training(audit), settings["psi"]
    indices: dict[str, float] = {}
    highest = 0.0
    for key, other in others.items():
        names = sorted(name for name in data.usable if _is_comparable(training, other, name))
        shifts = measure_shifts(training, other, names, audit.roles.group) if names else []
        indices |= {shift.column: max(shift.psi, indices.get(shift.column, 0)) for shift in shifts}
        certain = [shift for shift in shifts if shift.is_beyond_chance]
        highest = max([highest, *(shift.psi for shift in certain)])
        yield from _findings(audit, other, key, [one for one in certain if one.psi > threshold], threshold)
    if not indices:
        raise Skipped("the tables have no feature in common")
    yield ByColumn("shift", indices)
    yield Reading("highest PSI beyond chance", highest, threshold)


def _training(audit: Audit) -> Table:
    return audit.train or audit.data.table


def _is_comparable(training: Table, other: Table, name: str) -> bool:
    kind, column = training.columns[name].kind, other.columns.get(name)
    return column is not None and kind != "date" and (column.kind == kind or column.missing == other.rows)


def _findings(audit: Audit, other: Table, key: str, shifts: list[Shift], threshold: float) -> Iterator[Observation]:
    from colsel_lint.leaks.shift import explaining_conversion

    shifts.sort(key=lambda shift: -shift.psi)
    conversions = {shift.column: explaining_conversion(_training(audit), other, shift) for shift in shifts}
    unexplained = [shift for shift in shifts if not conversions[shift.column] and not _missing_or_new(audit, shift)]
    together = {shift.column for shift in unexplained} if len(unexplained) > MOST_SEPARATE else set()
    for shift in shifts:
        if shift.column not in together:
            yield _one_shift(audit, other, key, shift, conversions[shift.column], threshold)
    if together:
        yield _many_shifts(other, key, unexplained, threshold)


def _one_shift(
    audit: Audit, other: Table, key: str, shift: Shift, conversion: Conversion | None, threshold: float
) -> Observation:
    name = shift.column
    evidence = {"psi": shift.psi, "threshold": threshold, "rows": other.rows}
    filled_bins = [int(rows) for rows in (*shift.training, *shift.other) if rows]
    if conversion:
        cause = f"{_unit_words(conversion)}, so a change of unit explains it"
        fix = f"Convert {name} to the unit of the training rows."
        evidence |= {"factor": conversion.factor, "offset": conversion.offset}
    else:
        cause = _missing_or_new(audit, shift) or _medians(audit, other, name)
        fix = f"Find out why {name} differs. If the population has changed, train on rows that are like the new ones."
    return Observation(
        message=f"{name} is distributed differently in {other.path}, with PSI {fixed(shift.psi)}"
        + (f": {cause}" if cause else ""),
        fix=fix,
        columns=(name,),
        key=key,
        evidence=evidence,
        figures=(_histogram(audit, key, shift),) if all(map(audit.labels.may_summarise, filled_bins)) else (),
        size=shift.psi,
    )


def _many_shifts(other: Table, key: str, shifts: Sequence[Shift], threshold: float) -> Observation:
    drawn = shifts[:MOST_DRAWN]
    figure = Bars(
        caption="The features whose distribution has moved most.",
        names=[shift.column for shift in drawn],
        series=[Series(label="", values=[shift.psi for shift in drawn])],
        axis_label="population stability index",
    )
    return Observation(
        message=f"{len(shifts):,} features are distributed differently in {other.path}: "
        + listing([f"{shift.column} (PSI {fixed(shift.psi)})" for shift in shifts]),
        fix="These rows seem to come from another population or period. Train on rows that are like them.",
        columns=tuple(shift.column for shift in shifts),
        key=key,
        evidence={
            "psi": shifts[0].psi,
            "threshold": threshold,
            "by_column": {one.column: one.psi for one in shifts},
        },
        figures=(figure,),
        size=shifts[0].psi,
    )


def _unit_words(conversion: Conversion) -> str:
    if conversion.offset:
        return "it looks like °F in place of °C" if conversion.factor > 1 else "it looks like °C in place of °F"
    if conversion.factor > 1:
        return f"its values are {conversion.factor:,.10g} times as large"
    return f"its values are 1/{1 / conversion.factor:,.10g} as large"


def _missing_or_new(audit: Audit, shift: Shift) -> str:
    """Words for missing values or new levels, if they have become much more or less common."""
    before, after = shift.training / shift.training.sum(), shift.other / shift.other.sum()
    if abs(after[-1] - before[-1]) >= NOTABLE_SHARE:
        return f"it is missing on {after[-1]:.0%} of the rows, against {before[-1]:.0%} in training"
    if _training(audit).columns[shift.column].levels and after[-2] - before[-2] >= NOTABLE_SHARE:
        return f"{after[-2]:.0%} of the rows have a level that training has once or never"
    return ""


def _medians(audit: Audit, other: Table, name: str) -> str:
    import numpy as np

    columns = [table.column(name) for table in (_training(audit), other)]
    present = [values[~np.isnan(values)] for values in columns]
    if other.columns[name].levels or not audit.labels.may_show(name) or not all(map(len, present)):
        return ""
    before, after = (audit.labels.value(name, float(np.median(values))) for values in present)
    return f"its median is {after}, against {before} in training" if before != after else ""


def _histogram(audit: Audit, key: str, shift: Shift) -> Bars:
    used = (shift.training + shift.other) > 0
    return Bars(
        caption=f"The share of rows in each bin of {shift.column}.",
        names=[label for label, is_used in zip(_bin_names(audit, shift), used, strict=True) if is_used],
        series=[
            Series(label=label, values=(100 * counts[used] / counts.sum()).tolist())
            for label, counts in (("training", shift.training), (key, shift.other))
        ],
        axis_label="% of rows",
    )


def _bin_names(audit: Audit, shift: Shift) -> list[str]:
    from colsel_lint.leaks.shift import LevelBins

    name, bins = shift.column, shift.bins
    if isinstance(bins, LevelBins):
        common = [audit.labels.label(name, code) or f"level {place}" for place, code in enumerate(bins.common, 1)]
        return [*common, "rare levels", "new, or seen once", "missing"]
    if not audit.labels.may_show(name):
        return [*(f"bin {place + 1}" for place in range(len(bins.edges) + 1)), "missing"]
    edges = [audit.labels.label(name, edge) for edge in bins.edges.tolist()]
    if not edges:
        return ["any value", "missing"]
    # A value with a bin of its own has two edges, which print alike.
    names = [f"below {edge}" if edge == following else f"up to {edge}" for edge, following in pairwise([*edges, None])]
    return [*names, f"above {edges[-1]}", "missing"]


RULE = Rule(
    name="serving-shift",
    check=check,
    severity=ByPurpose("warning"),
    settings={"psi": ByPurpose(0.25)},
    why=ByPurpose("The model has seen few rows like these, so its score says little about how it will do on them."),
)
