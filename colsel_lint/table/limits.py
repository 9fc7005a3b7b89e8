"""The limits that the manual states, and the sizes of batches and samples."""

# Input past these limits is refused. They lie well above what users bring, and bound time and memory.
MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 1 << 20
MAX_LINE_BYTES = 16 << 20
MAX_UNPACKED_BYTES = 1 << 30  # for the formats that cannot be streamed
MAX_WHOLE_CELLS = 50_000_000  # for those formats too, and for a table that is transposed or joined in

MAX_LEVELS = 50_000  # a column with more labels is read as text
KEPT_BYTES = 512 << 20  # a table whose values take more is streamed

# A column of a batch fits in the processor's cache, and a few batches together in some 200 MB.
BATCH_ROWS = 65_536
BATCH_CELLS = 7_000_000

# Relations are sought on a random sample and some rare rows, and then confirmed on all rows.
SAMPLE_ROWS = 8_192
SAMPLE_CELLS = 20_000_000
RARE_ROWS = 2_048
