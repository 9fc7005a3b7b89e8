"""The design matrix, its rank, and variance inflation factors."""
