"""Tables of coefficients, with p-values and intervals that stay valid after selection."""
