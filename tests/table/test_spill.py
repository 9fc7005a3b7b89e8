import tempfile

import pytest
from table_support import assert_same, findings, opened, planted, saved

from colsel_lint.table import spill
from colsel_lint.table.readers.delimited.block_parser import BlockParser

TEXT = planted().to_csv(index=False)


@pytest.fixture
def parsed(monkeypatch):
    """Where each block begins, once for each time that it is parsed."""
    starts, parse = [], BlockParser.parse

    def counted(parser, block, *others):
        starts.append(block.start)
        return parse(parser, block, *others)

    monkeypatch.setattr(BlockParser, "parse", counted)
    return starts


@pytest.mark.parametrize("kept_bytes", [0, 80_000])
def test_large_text_is_parsed_once_and_leaves_no_file(tmp_path, stream, parsed, monkeypatch, kept_bytes):
    path = saved(tmp_path, TEXT)
    expected = findings(path)
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    stream(kept_bytes)
    parsed.clear()
    assert findings(path) == expected
    assert len(parsed) == len(set(parsed)) > 3
    assert not list(temporary.iterdir())


def test_without_room_on_disk_the_text_is_parsed_again(tmp_path, stream, parsed, monkeypatch):
    path = saved(tmp_path, TEXT)
    expected = opened(path)
    stream()
    monkeypatch.setattr(spill, "RESERVED_DISK_BYTES", 1 << 62)
    parsed.clear()
    assert_same(opened(path), expected)
    assert len(parsed) > len(set(parsed))


def test_values_that_fit_in_memory_are_copied_out_of_the_temporary_file(tmp_path, stream):
    path = saved(tmp_path, planted().assign(note="a long remark " * 20).to_csv(index=False))
    expected = opened(path)
    stream(kept_bytes=300_000)
    table = opened(path)
    assert table.passes.raw.is_spilled and not table.streamed
    assert table.held[0]["weight"].flags.owndata
    assert_same(table, expected)
