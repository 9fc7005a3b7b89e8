"""Row batches as pandas frames."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from colsel_lint.stats.arrays import Floats
from colsel_lint.table.columns import Batch, Column
from colsel_lint.table.parsing.dates import SECONDS_PER_DAY

if TYPE_CHECKING:
    import pandas as pd


def to_pandas(batch: Batch, columns: Mapping[str, Column]) -> "pd.DataFrame":
    """Categories and dates get pandas' types for them. Booleans stay 0 and 1, and text stays hashed."""
    import pandas as pd

    def series(column: Column, values: Floats) -> Any:
        if column.kind == "categorical":
            return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(np.int64), pd.Index(column.levels))
        if column.kind == "date":
            return np.rint(values * SECONDS_PER_DAY * 1e3).astype("datetime64[ms]")
        return values

    data = {name: series(columns[name], values) for name, values in batch.values.items()}
    return pd.DataFrame(data, index=pd.Index(batch.rows, name="row"))
