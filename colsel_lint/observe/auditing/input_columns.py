"""The columns of a matrix as the program had them, before a library scaled, imputed or encoded them.

Judged in that form, an equation has the user's own units, and the dummies or powers of one column are not taken for
redundant columns.
"""

import numpy as np

from colsel_lint.observe.following.gathering import column_names
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.numbering import ColumnIds
from colsel_lint.observe.recording.recorded_calls import FitCall, TransformCall
from colsel_lint.observe.recording.snapshot import Snapshot

# These modules make features as the program's own code would, so their output is judged.
_FEATURE_ENGINEERING = (
    "sklearn.preprocessing._function_transformer",
    "feature_engine.creation",
    "feature_engine.timeseries",
)


def columns_before_encoding(lineage: Lineage, snapshot: Snapshot) -> ColumnIds:
    ids = lineage.ids
    found: dict[int, None] = {}
    expanded: set[TransformCall] = set()

    def add(column: int) -> None:
        origin, position = ids.origin(column)
        transform = ids[origin].made_by
        if transform is None or not _only_encodes(transform.fit):
            found[column] = None
            return
        if transform in expanded:
            return
        inputs = ids[transform.X]
        sources = inputs.columns[inputs.variables == ids[origin].variables[position]]
        if not len(sources):  # such as a dummy, which no single input resembles. All the inputs stand for it.
            expanded.add(transform)
            used = transform.fit.used_columns
            sources = inputs.columns if used is None else inputs.columns[used]
        for source in sources.tolist():
            add(source)

    for column in ids[snapshot].columns.tolist():
        add(column)
    return np.array(list(found), dtype=np.int64)


def input_names(lineage: Lineage, model: FitCall) -> list[str]:
    """The names of the columns that the steps upstream of a model start from."""
    ids = lineage.ids
    matrices = [model.X, *(fit.X for fit in lineage.upstream(model.X))]
    columns = np.unique(np.concatenate([columns_before_encoding(lineage, matrix) for matrix in matrices]))
    is_input = [ids[ids.origin(column)[0]].made_by is None for column in columns.tolist()]
    return column_names(lineage, columns[is_input])


def _only_encodes(fit: FitCall) -> bool:
    if fit.spec is None or fit.entry.method == "pca":
        return False
    return not getattr(fit.spec.constructor, "__module__", "").startswith(_FEATURE_ENGINEERING)
