"""What a plan may name as a step or a model: a short name, or an estimator class with its parameters."""
