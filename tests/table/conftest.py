import pytest

from colsel_lint.table import limits
from colsel_lint.table.readers import columnar, parquet
from colsel_lint.table.readers.delimited import block_parser, reader, text_blocks


@pytest.fixture
def stream(monkeypatch):
    """Call it, and from then on small tables are streamed in many parts, blocks and batches."""

    def begin(kept_bytes=0):
        monkeypatch.setattr(limits, "KEPT_BYTES", kept_bytes)
        monkeypatch.setattr(limits, "BATCH_ROWS", 173)
        monkeypatch.setattr(parquet, "_LONG_COLUMN_ROWS", 0)
        monkeypatch.setattr(columnar, "PART_ROWS", 400)
        monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 30_000)
        monkeypatch.setattr(block_parser, "_PIECE_BYTES", 4_000)
        monkeypatch.setattr(block_parser, "_PIECE_BYTES_PER_COLUMN", 1)
        monkeypatch.setattr(reader, "BLOCKS_IN_PART", 2)

    monkeypatch.setattr(limits, "SAMPLE_ROWS", 300)
    return begin
