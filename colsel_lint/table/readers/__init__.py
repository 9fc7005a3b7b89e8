"""One reader for each format. Each gives a Source: the names of the columns, and their cells as Arrow arrays."""
