"""The numbers behind the plots of findings on a table."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.figures import Boxes, EqualFits, Figure, Heatmap, Mosaic, Scatter
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.pairs import Correlations
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Relation, columns_of
from colsel_lint.relations.smooth import Smooth
from colsel_lint.relations.wording import Wording
from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask
from colsel_lint.stats.contingency import count_cells, joint_codes
from colsel_lint.table.columns import Batch
from colsel_lint.table.table import Table
from colsel_lint.words import listing, number

# A plot with more than these cannot be read.
POINTS = 400
MOST_LEVELS = 12
FEWEST_COLUMNS, MOST_COLUMNS = 3, 30  # of a heatmap
BOX_QUANTILES = (0.01, 0.25, 0.5, 0.75, 0.99)  # so that the whiskers show no single row's value
Figures = tuple[Figure, ...]


class PlotData:
    def __init__(self, pool: Pool, wording: Wording) -> None:
        self.pool, self.wording = pool, wording

    def relation(self, relation: Relation, elsewhere: tuple[Table, Sequence[int]] | None = None) -> Figures:
        """On the pool, or on another table with the rows that fail there. Row labels and text are never drawn."""
        names = columns_of(relation)
        if any(name not in self.pool.index for name in names):
            return ()
        if isinstance(relation, Equation | Smooth) and self._identifies(names):
            return ()
        if isinstance(relation, Equation) and not self.pool.is_label(relation.left):
            if relation.shape == "copy" and not relation.support.failing and not elsewhere:
                caption = "Every pair of coefficients on the line fits equally well, so the data cannot choose one."
                opposite = relation.coefficients[0] < 0
                return (EqualFits(caption=caption, original=names[1], copy=relation.left, opposite=opposite),)
            table, failing = elsewhere or (self.pool.table, relation.support.first_failing)
            return self._equation(relation, self._rows(table, names, failing))
        if isinstance(relation, Smooth):
            return self._smooth(relation, self._rows(self.pool.table, names, ()))
        return self._mapping(relation, elsewhere[0].sample if elsewhere else self.pool.rows)

    def pair(self, x: str, y: str, caption: str, marked: Sequence[int] = (), marked_label: str = "") -> Figures:
        """Two columns against each other, in the form that suits their kinds."""
        pool = self.pool
        if pool.is_discrete(y) and pool.levels(y) <= MOST_LEVELS and not marked:
            if pool.is_discrete(x):
                return self._mosaic([pool.term(x)], y, pool.rows, caption)
            return self._boxes(pool.term(x), pool.term(y), pool.rows, caption)
        if pool.is_label(x) or pool.is_label(y):
            label, other = (x, y) if pool.is_label(x) else (y, x)
            return self._boxes(pool.term(other), pool.term(label), pool.rows, caption)
        if self._identifies([x, y]):
            return ()
        rows = self._rows(pool.table, [y, x], marked)
        return _scatter(caption, (x, rows[x]), (y, rows[y]), np.isin(rows.rows, marked), marked_label)

    def mosaic(self, x: str, y: str, caption: str) -> Figures:
        """Two categories, with their missing values as a level."""
        columns = self.pool.table.columns
        filled = {name: np.fmin(self.pool[name], len(columns[name].levels)) for name in (x, y)}
        return self._mosaic([self.pool.term(x)], y, Batch(self.pool.rows.rows, filled), caption)

    def heatmap(self, names: Sequence[str], correlations: Correlations, caption: str) -> Heatmap | None:
        if len(names) > MOST_COLUMNS:
            caption += f" The first {MOST_COLUMNS} of {len(names)} columns are shown."
        names = [name for name in names if not self.pool.is_label(name)][:MOST_COLUMNS]
        if len(names) < FEWEST_COLUMNS:
            return None
        matrix = np.eye(len(names))
        for one, other in zip(*np.triu_indices(len(names), 1), strict=True):
            matrix[one, other] = matrix[other, one] = correlations.between(names[one], names[other], True)[0]
        return Heatmap(caption=caption, names=names, matrix=matrix.tolist(), measure="Spearman correlation")

    def _identifies(self, names: Sequence[str]) -> bool:
        """An axis of client numbers would show them."""
        return any(self.wording.labels.identifies(name) for name in names if not self.pool.is_label(name))

    def _rows(self, table: Table, names: Sequence[str], wanted: Sequence[int]) -> Batch:
        """Some rows with the wanted ones among them, unless those would cost another pass over a large file."""
        if table is self.pool.table:
            chosen = self.pool.complete(names, POINTS)
            some = Batch(self.pool.rows.rows[chosen], self.pool.take(names, chosen))
        else:
            some = Batch(table.sample.rows[:POINTS], {name: table.sample[name][:POINTS] for name in names})
        more = np.setdiff1d(np.array(wanted, np.int64), some.rows)
        if not len(more) or table.streamed:
            return some
        extra = table.take(more, names)
        return Batch(np.append(some.rows, more), {name: np.append(some[name], extra[name]) for name in names})

    def _mapping(self, relation: Relation, rows: Batch) -> Figures:
        left = self.pool.term(relation.left)
        if isinstance(relation, Bins):
            caption = "The boxes do not overlap: the number determines the level."
            return self._boxes(relation.number, left, rows, caption)
        keys = relation.keys if isinstance(relation, Lookup) else (self.pool.term(relation.sources[0]),)
        if len(keys) == 1 and not self.pool.is_discrete(relation.left):
            return self._boxes(left, keys[0], rows, "Each box is a line: the number does not vary within a level.")
        return self._mosaic(keys, relation.left, rows, f"Each bar has one shade: its level determines {relation.left}.")

    def _equation(self, equation: Equation, rows: Batch) -> Figures:
        _, failing = equation.judge(rows)
        left = equation.left, rows[equation.left]
        marks = " Marked rows break it." if failing.any() else ""
        if len(equation.sources) == 1 and self.pool.table.columns[equation.sources[0]].kind != "date":
            source = equation.sources[0]
            shape = "line" if equation.is_linear else "curve"
            caption = f"The points lie on one {shape}: {source} determines {equation.left}.{marks}"
            return _scatter(caption, (source, rows[source]), left, failing, "does not hold")
        formula = self.wording.formula(equation.right), equation.right.compute(rows.values)
        caption = f"The formula against the column: on the diagonal they agree.{marks}"
        return _scatter(caption, formula, left, failing, "does not hold", diagonal=True)

    def _smooth(self, smooth: Smooth, rows: Batch) -> Figures:
        left, sources = (smooth.left, rows[smooth.left]), listing(smooth.sources)
        unmarked = np.zeros(len(rows), bool)
        if len(smooth.sources) == 1:
            caption = f"The points lie on one curve: {sources} determines {smooth.left}."
            return _scatter(caption, (sources, rows[sources]), left, unmarked, "")
        caption = "The prediction against the column: on the diagonal they agree."
        return _scatter(caption, (f"predicted from {sources}", smooth.predict(rows)), left, unmarked, "", diagonal=True)

    def _mosaic(self, keys: Sequence[Expr], left: str, rows: Batch, caption: str) -> Figures:
        cells = count_cells([*(key.compute(rows.values) for key in keys), rows[left]], rows.rows)
        across, down = joint_codes(cells.values[:-1])[0], joint_codes(cells.values[-1:])[0]
        bars = _commonest(across, cells.counts)
        shades = _commonest(down, cells.counts * np.isin(across, bars))
        if not len(bars):
            return ()
        counts = np.zeros((len(bars), len(shades)), int)
        shown = np.isin(across, bars) & np.isin(down, shades)
        counts[bars.searchsorted(across[shown]), shades.searchsorted(down[shown])] = cells.counts[shown]
        x_levels = []
        for place, bar in enumerate(bars):
            values = cells.values[:-1, np.argmax(across == bar)]
            x_levels.append(", ".join(self._level(key, value, place) for key, value in zip(keys, values, strict=True)))
        y_levels = []
        for place, shade in enumerate(shades):
            y_levels.append(self._level(self.pool.term(left), cells.values[-1, np.argmax(down == shade)], place))
        mosaic = Mosaic(
            caption=caption,
            x_label=", ".join(key.text() for key in keys),
            y_label=left,
            x_levels=x_levels,
            y_levels=y_levels,
            counts=counts.tolist(),
        )
        return (mosaic,)

    def _boxes(self, quantity: Expr, category: Expr, rows: Batch, caption: str) -> Figures:
        if self._identifies(quantity.columns):
            return ()
        values, categories = quantity.compute(rows.values), category.compute(rows.values)
        complete = np.isfinite(values + categories)
        values = values[complete]
        levels, codes = np.unique(categories[complete], return_inverse=True)
        chosen = _commonest(codes, np.ones(len(codes), np.int64))
        samples = [values[codes == code] for code in chosen]
        by_median = sorted(range(len(chosen)), key=lambda place: float(np.median(samples[place])))
        boxes = Boxes(
            caption=caption,
            number_label=self._axis(quantity),
            category_label=category.text(),
            levels=[self._level(category, levels[chosen[place]], place) for place in by_median],
            quantiles=[np.quantile(samples[place], BOX_QUANTILES).tolist() for place in by_median],
            sizes=[len(samples[place]) for place in by_median],
        )
        return (boxes,) if samples else ()

    def _axis(self, quantity: Expr) -> str:
        return f"{quantity.text()} (days since 1970)" if quantity.op == "days" else quantity.text()

    def _level(self, key: Expr, value: float, place: int) -> str:
        if not key.is_column:
            return number(value, 6)
        return self.wording.labels.label(key.columns[0], value) or f"level {place + 1}"


def _commonest(codes: Indices, weights: Integers) -> Indices:
    """The codes with the most weight, in their own order."""
    totals = np.bincount(codes, weights)
    heaviest = np.argsort(-totals, kind="stable")[:MOST_LEVELS]
    return np.sort(heaviest[totals[heaviest] > 0])


def _scatter(
    caption: str, x: tuple[str, Floats], y: tuple[str, Floats], marked: Mask, label: str, diagonal: bool = False
) -> Figures:
    finite = np.isfinite(x[1] + y[1])
    scatter = Scatter(
        caption=caption,
        x_label=x[0],
        y_label=y[0],
        x=x[1][finite].tolist(),
        y=y[1][finite].tolist(),
        marked=marked[finite].tolist() if marked.any() else (),
        marked_label=label,
        diagonal=diagonal,
    )
    return (scatter,) if finite.any() else ()
