"""Files and frames become typed columns, served in row batches."""
