"""Delimited text, such as CSV. Arrow parses the cells; these modules handle what people put around them."""
