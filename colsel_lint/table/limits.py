"""The stated limits, and the sizes at which a table is streamed."""

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 1 << 20
MAX_LINE_BYTES = 16 << 20
MAX_UNPACKED_BYTES = 1 << 30  # for the formats that cannot be streamed
MAX_WHOLE_CELLS = 50_000_000  # likewise
MAX_LEVELS = 50_000  # a column with more labels is text

KEPT_BYTES = 512 << 20  # converted values stay in memory up to this size

BATCH_ROWS = 65_536
BATCH_CELLS = 7_000_000
SAMPLE_ROWS = 8_192
SAMPLE_CELLS = 20_000_000
RARE_ROWS = 2_048
