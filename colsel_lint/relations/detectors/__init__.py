"""One module for each kind of relation. Each nominates on the pool; the search confirms on all rows."""
