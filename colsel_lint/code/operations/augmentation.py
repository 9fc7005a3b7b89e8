"""Copies of rows that are made by hand, as in `np.vstack([X, X + noise])`."""

from dataclasses import replace
from itertools import product

from colsel_lint.code.state.combine import flat
from colsel_lint.code.state.fit_sets import untagged
from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.rows import RowSet, includes, is_traced, was_read
from colsel_lint.code.state.traced_values import Fits, Items, Noise, Site, TracedStep, Value, tick
from colsel_lint.plan.workflow import Copies

_NAMES: dict[Copies, str] = {"noisy": "augmentation with noisy copies", "exact": "repetition"}
_RANDOM_PACKAGES = frozenset({"numpy", "torch", "tensorflow", "jax", "scipy", "random"})
_DRAWS = frozenset(
    {"normal", "standard_normal", "randn", "randn_like", "multivariate_normal", "gauss", "laplace", "lognormal"}
    | {"uniform", "rand", "rand_like", "random", "random_sample", "rvs"}
)


def draws_noise(call: Call) -> bool:
    return call.name in _DRAWS and call.package in _RANDOM_PACKAGES


def as_noise(drawn: Value) -> Value:
    return replace(drawn.plain(), noise=Noise(tick()))


def repeated(table: Value, site: Site) -> Value:
    """`np.repeat(table, 5, axis=0)` and its like. Simulations repeat drawn values too, so the table must be read."""
    if not was_read(table.rows):
        return table.plain()
    return table.with_fits(table.fits | untagged([TracedStep(_NAMES["exact"], "repeat", False, table.rows, site)]))


def with_noise(result: Value, table: Value, drawn: Noise, site: Site, journal: Journal) -> Value:
    """Completes the result of `table + noise`, or of another operator."""
    if not table.rows:  # it only scales the noisy table
        return result
    loop = journal.counting_loop
    is_drawn_again = loop is not None and table.created < loop.start < drawn.time
    result.noise = drawn._replace(is_added=True, on_each_pass=is_drawn_again and is_traced(table.rows))
    if repetitions := _repetitions(table.fits):
        result.fits = (result.fits - repetitions) | _copies("noisy", table, site, journal, inferred=True)
    return result


def stacked(fits: Fits, pieces: Items, site: Site, journal: Journal) -> Fits:
    """The fits of these tables once they are one below the other."""
    copies = _copies_among(pieces, site, journal)
    return (fits - _repetitions(fits)) | copies if copies else fits


def _copies_among(pieces: Items, site: Site, journal: Journal) -> Fits:
    """The step, if these tables that are being stacked hold some of the same rows."""
    tables = [table for table in map(flat, pieces.items) if _may_be_copy(table)]
    noisy = [table for table in tables if table.noise]
    for copy, original in product(noisy, tables):
        if _is_noisy_copy(copy, original):
            return _copies("noisy", copy, site, journal, inferred=False)
    for copy in noisy:
        # One item stands for all the passes of a loop. That each pass took the same table is a guess.
        if copy.noise and copy.noise.on_each_pass and not pieces.exact:
            return _copies("noisy", copy, site, journal, inferred=True)
    for copy in tables:
        is_listed_twice = pieces.exact and tables.count(copy) > 1
        if was_read(copy.rows) and (is_listed_twice or _repetitions(copy.fits) or _is_class_of_another(copy, tables)):
            return _copies("exact", copy, site, journal, inferred=True)
    return frozenset()


def without_exact_copies(fits: Fits) -> Fits:
    """After `drop_duplicates`."""
    return frozenset(fit for fit in fits if fit[0].copies != "exact")


def _repetitions(fits: Fits) -> Fits:
    return frozenset(fit for fit in fits if fit[0].role == "repeat")


def _is_noisy_copy(copy: Value, original: Value) -> bool:
    if copy.noise == original.noise or not includes(original.rows, copy.rows):
        return False
    # Rows with missing values are set apart, filled and put back beside `dropna()`, which leaves no cut.
    further_cuts = set(copy.rows[0].cuts).difference(*(part.cuts for part in original.rows))
    if any(isinstance(each.key, Value) and each.key.finds_missing for each in further_cuts):
        return False
    # A simulation adds noise to one centre several times, and does not keep the centre.
    return is_traced(original.rows) or not (original.noise and original.noise.is_added)


def _is_class_of_another(part: Value, tables: list[Value]) -> bool:
    """As in `pd.concat([frame, frame[frame.y == 1]])`."""
    if len(part.rows) != 1:
        return False
    source, cuts = part.rows[0]
    for position, each in enumerate(cuts):
        is_class = isinstance(each.key, Value) and bool(each.key.groups) and not each.key.finds_missing
        if is_class and any(table.rows == (RowSet(source, cuts[:position]),) for table in tables):
            return True
    return False


def _may_be_copy(table: Value) -> bool:
    """Single columns are stacked to be put side by side, and oversampled rows are a step already."""
    is_column = len(table.columns or ()) == 1
    is_oversampled = any(step.method == "oversample" and step.rows == table.rows for step, _ in table.fits)
    return bool(table.rows) and not is_column and not is_oversampled


def _copies(kind: Copies, table: Value, site: Site, journal: Journal, inferred: bool) -> Fits:
    step = TracedStep(_NAMES[kind], "resample", True, table.rows, site, "oversample", inferred, copies=kind)
    return untagged([journal.learn(step)])
