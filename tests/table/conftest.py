import pytest

from colsel_lint.table import limits
from colsel_lint.table.readers import columnar, delimited, delimited_blocks, parquet


@pytest.fixture
def stream(monkeypatch):
    """Call it, and from then on small tables are streamed in many parts, blocks and batches."""

    def begin(kept_bytes=0):
        monkeypatch.setattr(limits, "KEPT_BYTES", kept_bytes)
        monkeypatch.setattr(limits, "BATCH_ROWS", 173)
        monkeypatch.setattr(parquet, "_ROWS_FOR_DICTIONARIES", 0)
        monkeypatch.setattr(columnar, "PART_ROWS", 400)
        monkeypatch.setattr(delimited_blocks, "BLOCK_BYTES", 30_000)
        monkeypatch.setattr(delimited, "BLOCKS_IN_PART", 2)

    monkeypatch.setattr(limits, "SAMPLE_ROWS", 300)
    return begin
