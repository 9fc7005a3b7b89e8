"""The experiments themselves. Each takes a `Study` and returns a sentence, evidence and figures."""
