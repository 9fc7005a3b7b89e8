import json

import numpy as np
import pytest
from table_support import assert_same, opened, orders, saved

from colsel_lint.errors import InputError

FRAME = orders()


def test_json_records_may_differ(tmp_path):
    records = [{"a": 1, "at": {"x": 2}, "id": 2**63 + 1}, {"at": None, "id": 2**63, "a": "2.5"}, {"late": True}]
    table = opened(saved(tmp_path, "\n\n".join(map(json.dumps, records)), "table.ndjson"))
    assert list(table.columns) == ["a", "at.x", "id", "late"]
    np.testing.assert_array_equal(
        table.sample.matrix(["a", "id"])[np.argsort(table.sample.rows)], [[1, 1], [2.5, 0], [np.nan] * 2]
    )
    for text, message in (('{"a": 1}\n[1]', ":2: each record must be"), ("[" * 100_000, "nested too deeply")):
        with pytest.raises(InputError, match=message):
            opened(saved(tmp_path, text, "bad.jsonl"))


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
@pytest.mark.parametrize("numbers_only", [False, True])
def test_the_layouts_of_pandas(tmp_path, orient, numbers_only):
    frame = FRAME[["price", "weight", "units"]] if numbers_only else FRAME
    frame.to_json(path := tmp_path / "table.json", orient=orient, date_format="iso", indent=1)
    assert_same(opened(path), opened(frame))


def test_other_layouts(tmp_path):
    frame = FRAME[["order", "weight"]]
    for document in (frame.to_dict("list"), {"count": 60, "results": frame.to_dict("records")}):
        assert_same(opened(saved(tmp_path, json.dumps(document), "t.json")), opened(frame))
    table = opened(saved(tmp_path, frame.to_json(orient="values"), "t.json"))
    assert_same(table, opened(frame.set_axis(["column_1", "column_2"], axis=1)))


def test_named_rows_are_told_by_their_types_or_else_refused(tmp_path):
    frame = FRAME.set_index("order")
    text = frame[["city", "weight"]].to_json(orient="index")
    assert_same(opened(saved(tmp_path, text, "t.json")), opened(FRAME[["city", "weight"]]))
    with pytest.raises(InputError, match="could be the rows or the columns"):
        opened(saved(tmp_path, frame[["units", "weight"]].to_json(orient="index"), "t.json"))
    with pytest.raises(InputError, match="not laid out as one table"):
        opened(saved(tmp_path, '{"name": "x", "tags": [1]}', "t.json"))
