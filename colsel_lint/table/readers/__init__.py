"""One reader for each format. Each returns a RawTable: the names of the columns, and their cells as Arrow arrays."""
